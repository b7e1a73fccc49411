/* Runs a tape over blocks of rows. */
#include "expr/program.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    CACHE_DOUBLES = 4096, /* a first-level cache of 32 kB */
    FEWEST_BLOCK_ROWS = 128,
    MOST_BLOCK_ROWS = 256,
    MOST_KEPT_DOUBLES = 1 << 20
};

/* A step on variables alone whose slot may move from block to block. */
typedef struct source {
    uint32_t slot;
    const double *column; /* of a variable; else NULL */
    double *buffer;       /* one block, or all the rows where `spans` */
    bool spans;
    bool streams; /* is read from its column at every pass */
} source;

struct ms_evaluator {
    const ms_tape *tape;
    ms_rows rows;
    size_t block_rows;
    size_t count; /* of rows in the current block */
    double **slots;
    double *ones;
    double *same; /* the block's values, where the tree has no variable */
    source *sources;
    size_t source_count;
    uint32_t *parameter_steps;
    size_t parameter_step_count;
    bool *ready; /* for each block: its kept steps are known; NULL where nothing is kept */
    bool slopes_ready;
    double (*errors)[MS_LANES]; /* for each step */
};

static void fill(double *values, size_t count, double value)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static void run(ms_instructions sweep, double *const *slots, size_t count)
{
    for (const ms_instruction *at = sweep.items; at < sweep.items + sweep.count; at++)
        at->kernel(at, slots, count);
}

static size_t choose_block_rows(size_t buffers, size_t rows)
{
    if (rows <= MOST_BLOCK_ROWS)
        return ms_round_up(rows + !rows, MS_LANES);
    return buffers * MOST_BLOCK_ROWS <= CACHE_DOUBLES ? MOST_BLOCK_ROWS : FEWEST_BLOCK_ROWS;
}

static bool slot_has_rows(const ms_tape *tape, size_t slot)
{
    if (slot < tape->step_count)
        return tape->steps[slot].depends & MS_ON_VARIABLES;
    return slot != tape->ones_slot && (slot < tape->slope_slot || slot >= tape->adjoint_slot);
}

/* A copy of many adjacent rows of a column would be no quicker to read than the column. */
static bool streams(const ms_step *step, ms_rows rows)
{
    return step->code == MS_OP_VARIABLE && step->kept && !rows.index &&
           rows.count > MOST_BLOCK_ROWS;
}

static ms_status bind_steps(ms_task *task, const ms_table *table, ms_arena *arena, ms_evaluator *e)
{
    size_t span = ms_round_up(e->rows.count, e->block_rows);
    for (uint32_t index = 0; index < e->tape->step_count; index++) {
        const ms_step *step = &e->tape->steps[index];
        if (step->code == MS_OP_NUMBER)
            fill(e->slots[index], MS_LANES, step->number);
        if (step->code == MS_OP_PARAMETER)
            e->parameter_steps[e->parameter_step_count++] = index;
        if (step->code != MS_OP_VARIABLE && !step->kept)
            continue;
        source *from = &e->sources[e->source_count++];
        *from =
            (source){.slot = index, .buffer = e->slots[index], .streams = streams(step, e->rows)};
        if (step->code == MS_OP_VARIABLE)
            from->column = table->columns[step->operands[0]].values;
        from->spans = e->ready && step->kept && !from->streams && span > e->block_rows;
        if (from->spans)
            MS_ALLOC(task, arena, from->buffer, span);
    }
    return MODSEL_OK;
}

static ms_status make(ms_task *task, const ms_tape *tape, const ms_table *table, ms_rows rows,
                      bool keep, ms_arena *arena, ms_evaluator **evaluator)
{
    size_t buffers = 0, kept = 0;
    for (size_t slot = 0; slot < tape->slot_count; slot++) {
        buffers += slot_has_rows(tape, slot);
        kept +=
            slot < tape->step_count && tape->steps[slot].kept && !streams(&tape->steps[slot], rows);
    }
    ms_evaluator *e;
    MS_ALLOC(task, arena, e, 1);
    *e = (ms_evaluator){
        .tape = tape, .rows = rows, .block_rows = choose_block_rows(buffers, rows.count)};
    double *space;
    MS_ALLOC(task, arena, space, buffers * e->block_rows + (tape->slot_count - buffers) * MS_LANES);
    MS_ALLOC(task, arena, e->slots, tape->slot_count);
    MS_ALLOC(task, arena, e->errors, tape->step_count);
    MS_ALLOC(task, arena, e->sources, tape->step_count);
    MS_ALLOC(task, arena, e->parameter_steps, tape->parameter_count);
    if (keep && kept * rows.count <= MOST_KEPT_DOUBLES)
        MS_ALLOC(task, arena, e->ready, rows.count / e->block_rows + 1);
    for (size_t slot = 0; slot < tape->slot_count; slot++) {
        e->slots[slot] = space;
        space += slot_has_rows(tape, slot) ? e->block_rows : MS_LANES;
    }
    if (!slot_has_rows(tape, tape->root))
        MS_ALLOC(task, arena, e->same, e->block_rows);
    e->ones = e->slots[tape->scale_slot];
    fill(e->ones, e->block_rows, 1);
    fill(e->slots[tape->ones_slot], MS_LANES, 1);
    *evaluator = e;
    return bind_steps(task, table, arena, e);
}

ms_status ms_evaluator_new(ms_task *task, const ms_tape *tape, const ms_table *table, ms_rows rows,
                           ms_arena *arena, ms_evaluator **evaluator)
{
    return make(task, tape, table, rows, true, arena, evaluator);
}

ms_status ms_evaluator_new_once(ms_task *task, const ms_tape *tape, const ms_table *table,
                                ms_rows rows, ms_arena *arena, ms_evaluator **evaluator)
{
    return make(task, tape, table, rows, false, arena, evaluator);
}

size_t ms_evaluator_block_rows(const ms_evaluator *evaluator)
{
    return evaluator->block_rows;
}

void ms_evaluator_set(ms_evaluator *evaluator, const double *parameters)
{
    const ms_tape *tape = evaluator->tape;
    for (size_t i = 0; i < evaluator->parameter_step_count; i++) {
        uint32_t step = evaluator->parameter_steps[i];
        fill(evaluator->slots[step], MS_LANES, parameters[tape->steps[step].operands[0]]);
    }
    run(tape->forward[MS_ON_PARAMETERS], evaluator->slots, 1);
    evaluator->slopes_ready = false;
}

static void load_column(ms_evaluator *e, const source *from, size_t first)
{
    double *buffer = e->slots[from->slot];
    const double *values =
        ms_rows_gather(ms_rows_slice(e->rows, first, e->count), from->column, buffer);
    if ((!e->ready || from->streams) && e->count % MS_LANES == 0) {
        e->slots[from->slot] = (double *)values; /* no kernel writes to a variable's slot */
        return;
    }
    if (values != buffer)
        memcpy(buffer, values, e->count * sizeof *buffer);
    fill(buffer + e->count, ms_round_up(e->count, MS_LANES) - e->count, buffer[e->count - 1]);
}

static const double *values_of_root(const ms_evaluator *e)
{
    const ms_tape *tape = e->tape;
    if (tape->steps[tape->root].depends & MS_ON_VARIABLES)
        return e->slots[tape->root];
    fill(e->same, ms_round_up(e->count, MS_LANES), e->slots[tape->root][0]);
    return e->same;
}

const double *ms_evaluator_forward(ms_evaluator *evaluator, size_t first)
{
    ms_evaluator *e = evaluator;
    const ms_tape *tape = e->tape;
    size_t left = e->rows.count - first;
    e->count = left < e->block_rows ? left : e->block_rows;
    bool *ready = e->ready ? &e->ready[first ? first / e->block_rows : 0] : NULL;
    bool known = ready && *ready;
    for (const source *from = e->sources; from < e->sources + e->source_count; from++) {
        e->slots[from->slot] = from->buffer + (from->spans ? first : 0);
        if (from->column && (!known || from->streams))
            load_column(e, from, first);
    }
    if (!known)
        run(tape->forward[MS_ON_VARIABLES], e->slots, e->count);
    if (ready)
        *ready = true;
    run(tape->forward[MS_ON_BOTH], e->slots, e->count);
    return values_of_root(e);
}

const double *ms_evaluator_forward_marked(ms_evaluator *evaluator)
{
    run(evaluator->tape->forward_marked, evaluator->slots, evaluator->count);
    return values_of_root(evaluator);
}

static double *run_backward(ms_evaluator *e, ms_instructions sweep, const double *scales)
{
    const ms_tape *tape = e->tape;
    if (!e->slopes_ready)
        run(tape->slopes, e->slots, 1);
    e->slopes_ready = true;
    e->slots[tape->scale_slot] = scales ? (double *)scales : e->ones;
    run(sweep, e->slots, e->count);
    for (size_t j = 0; j < tape->parameter_count; j++)
        if (!tape->reached[j])
            fill(e->slots[tape->jacobian_slot + j], e->block_rows, 0);
    return tape->parameter_count ? e->slots[tape->jacobian_slot] : e->ones;
}

double *ms_evaluator_backward(ms_evaluator *evaluator, const double *scales)
{
    return run_backward(evaluator, evaluator->tape->backward, scales);
}

double *ms_evaluator_backward_marked(ms_evaluator *evaluator, const double *scales)
{
    return run_backward(evaluator, evaluator->tape->backward_marked, scales);
}

/* Wilkinson's running bound, to first order. A step on variables or parameters alone errs as a
 * change in the data or in a parameter would, and so is left out. */
double ms_evaluator_rounding(ms_evaluator *evaluator, const double *scales)
{
    enum { A, B, C, VALUE, CARRIED, SHARE, SLOTS };
    ms_evaluator *e = evaluator;
    ms_instructions sweep = e->tape->forward[MS_ON_BOTH];
    size_t rows[MS_LANES];
    double lanes[SLOTS][MS_LANES], *slots[SLOTS], squares = 0;
    for (size_t i = 0; i < MS_LANES; i++)
        rows[i] = i * (e->count - 1) / (MS_LANES - 1);
    for (size_t slot = 0; slot < SLOTS; slot++)
        slots[slot] = lanes[slot];
    const ms_instruction carry = {
        .a = {A, -1}, .b = {B, -1}, .c = {C, -1}, .value = VALUE, .adjoint = CARRIED, .out = SHARE};
    for (const ms_instruction *at = sweep.items; at < sweep.items + sweep.count; at++) {
        const ms_operand operands[] = {at->a, at->b, at->c, {at->out, -1}};
        for (size_t slot = A; slot <= VALUE; slot++)
            for (size_t i = 0; i < MS_LANES; i++)
                lanes[slot][i] =
                    e->slots[operands[slot].slot][rows[i] & (size_t)operands[slot].mask];
        double *error = e->errors[at->out];
        for (size_t i = 0; i < MS_LANES; i++)
            error[i] = DBL_EPSILON / 2 * fabs(lanes[VALUE][i]);
        for (int side = 0; side < 2; side++) {
            ms_kernel by = e->tape->options.kernels->ops[e->tape->steps[at->out].code].by[side];
            if (!by || e->tape->steps[operands[side].slot].depends != MS_ON_BOTH)
                continue;
            slots[CARRIED] = e->errors[operands[side].slot];
            by(&carry, slots, MS_LANES);
            for (size_t i = 0; i < MS_LANES; i++)
                error[i] += fabs(lanes[SHARE][i]);
        }
    }
    for (size_t i = 0; i < MS_LANES; i++) {
        double error = e->errors[e->tape->root][i] * scales[rows[i]];
        squares += isfinite(error) ? error * error : 0;
    }
    return squares / MS_LANES;
}

void ms_evaluator_run(ms_evaluator *evaluator, const double *parameters, double *values,
                      double *jacobian, size_t stride)
{
    ms_evaluator *e = evaluator;
    ms_evaluator_set(e, parameters);
    for (size_t first = 0; first < e->rows.count; first += e->block_rows) {
        const double *block = ms_evaluator_forward(e, first);
        if (values)
            memcpy(values + first, block, e->count * sizeof *values);
        if (!jacobian)
            continue;
        block = ms_evaluator_backward(e, NULL);
        for (size_t j = 0; j < e->tape->parameter_count; j++)
            memcpy(jacobian + j * stride + first, block + j * e->block_rows,
                   e->count * sizeof *jacobian);
    }
}
