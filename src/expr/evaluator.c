/* Runs a tape's forward and reverse sweeps over blocks of rows. */
#include "expr/program.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    CACHE_DOUBLES = 4096,        /* a first-level cache of 32 kB */
    MIN_BLOCK_ROWS = 128,        /* amortises the call of each kernel */
    MAX_BLOCK_ROWS = 256,        /* used if all the buffers then fit in that cache */
    MAX_CACHED_DOUBLES = 1 << 20 /* 8 MB for each evaluator */
};

/* A variable or a cached step, whose slot is repointed for each block. */
typedef struct input {
    uint32_t slot;
    const double *column;    /* of a variable that is stored in full; else NULL */
    const ms_sparse *sparse; /* of any other variable */
    double *buffer;          /* one block, or all the rows where `all_rows` */
    bool all_rows;
    bool in_place; /* is read from its column at every pass */
} input;

struct ms_evaluator {
    const ms_tape *tape;
    ms_rows rows;
    size_t block_rows;
    size_t count; /* of rows in the current block */
    double **slots;
    double *ones;
    double *broadcast; /* the block's values, where the tree has no variable */
    input *inputs;
    size_t input_count;
    uint32_t *parameter_steps;
    size_t parameter_step_count;
    bool *is_cached; /* for each block; NULL if caching is off */
    bool partials_ready;
    double (*errors)[MS_LANES]; /* the rounding bound of each step */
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
    if (rows <= MAX_BLOCK_ROWS)
        return ms_round_up(rows + !rows, MS_LANES);
    return buffers * MAX_BLOCK_ROWS <= CACHE_DOUBLES ? MAX_BLOCK_ROWS : MIN_BLOCK_ROWS;
}

static bool slot_has_rows(const ms_tape *tape, size_t slot)
{
    if (slot < tape->step_count)
        return tape->steps[slot].depends & MS_ON_VARIABLES;
    return slot != tape->ones_slot && (slot < tape->partial_slot || slot >= tape->adjoint_slot);
}

/* A long contiguous range of a column is read in place, since a copy would be no faster. */
static bool in_place(const ms_step *step, ms_rows rows)
{
    return step->code == MS_OP_VARIABLE && step->cached && !rows.index &&
           rows.count > MAX_BLOCK_ROWS;
}

static ms_status bind_steps(ms_task *task, const ms_table *table, ms_arena *arena, ms_evaluator *e)
{
    size_t padded_rows = ms_round_up(e->rows.count, e->block_rows);
    for (uint32_t index = 0; index < e->tape->step_count; index++) {
        const ms_step *step = &e->tape->steps[index];
        if (step->code == MS_OP_NUMBER)
            fill(e->slots[index], MS_LANES, step->number);
        if (step->code == MS_OP_PARAMETER)
            e->parameter_steps[e->parameter_step_count++] = index;
        if (step->code != MS_OP_VARIABLE && !step->cached)
            continue;
        input *from = &e->inputs[e->input_count++];
        *from =
            (input){.slot = index, .buffer = e->slots[index], .in_place = in_place(step, e->rows)};
        if (step->code == MS_OP_VARIABLE) {
            from->column = table->columns[step->operands[0]].values;
            from->sparse = from->column ? NULL : table->columns[step->operands[0]].sparse;
        }
        from->all_rows =
            e->is_cached && step->cached && !from->in_place && padded_rows > e->block_rows;
        if (from->all_rows)
            MS_ALLOC(task, arena, from->buffer, padded_rows);
    }
    return MODSEL_OK;
}

static ms_status create(ms_task *task, const ms_tape *tape, const ms_table *table, ms_rows rows,
                        bool use_cache, ms_arena *arena, ms_evaluator **evaluator)
{
    size_t buffers = 0, cached = 0;
    for (size_t slot = 0; slot < tape->slot_count; slot++) {
        buffers += slot_has_rows(tape, slot);
        cached += slot < tape->step_count && tape->steps[slot].cached &&
                  !in_place(&tape->steps[slot], rows);
    }
    ms_evaluator *e;
    MS_ALLOC(task, arena, e, 1);
    *e = (ms_evaluator){
        .tape = tape, .rows = rows, .block_rows = choose_block_rows(buffers, rows.count)};
    double *space;
    MS_ALLOC(task, arena, space, buffers * e->block_rows + (tape->slot_count - buffers) * MS_LANES);
    MS_ALLOC(task, arena, e->slots, tape->slot_count);
    MS_ALLOC(task, arena, e->errors, tape->step_count);
    MS_ALLOC(task, arena, e->inputs, tape->step_count);
    MS_ALLOC(task, arena, e->parameter_steps, tape->parameter_count);
    if (use_cache && cached * rows.count <= MAX_CACHED_DOUBLES)
        MS_ALLOC(task, arena, e->is_cached, rows.count / e->block_rows + 1);
    for (size_t slot = 0; slot < tape->slot_count; slot++) {
        e->slots[slot] = space;
        space += slot_has_rows(tape, slot) ? e->block_rows : MS_LANES;
    }
    if (!slot_has_rows(tape, tape->root))
        MS_ALLOC(task, arena, e->broadcast, e->block_rows);
    e->ones = e->slots[tape->scale_slot];
    fill(e->ones, e->block_rows, 1);
    fill(e->slots[tape->ones_slot], MS_LANES, 1);
    *evaluator = e;
    return bind_steps(task, table, arena, e);
}

ms_status ms_evaluator_new(ms_task *task, const ms_tape *tape, const ms_table *table, ms_rows rows,
                           ms_arena *arena, ms_evaluator **evaluator)
{
    return create(task, tape, table, rows, true, arena, evaluator);
}

ms_status ms_evaluator_new_once(ms_task *task, const ms_tape *tape, const ms_table *table,
                                ms_rows rows, ms_arena *arena, ms_evaluator **evaluator)
{
    return create(task, tape, table, rows, false, arena, evaluator);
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
    evaluator->partials_ready = false;
}

static void load_column(ms_evaluator *e, const input *from, size_t first)
{
    double *buffer = e->slots[from->slot];
    const ms_rows rows = ms_rows_slice(e->rows, first, e->count);
    if (from->sparse)
        ms_sparse_gather(from->sparse, rows, buffer);
    const double *values = from->sparse ? buffer : ms_rows_gather(rows, from->column, buffer);
    if ((!e->is_cached || from->in_place) && e->count % MS_LANES == 0) {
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
    fill(e->broadcast, ms_round_up(e->count, MS_LANES), e->slots[tape->root][0]);
    return e->broadcast;
}

const double *ms_evaluator_forward(ms_evaluator *evaluator, size_t first)
{
    ms_evaluator *e = evaluator;
    const ms_tape *tape = e->tape;
    size_t left = e->rows.count - first;
    e->count = left < e->block_rows ? left : e->block_rows;
    bool *is_cached = e->is_cached ? &e->is_cached[first ? first / e->block_rows : 0] : NULL;
    bool cache_hit = is_cached && *is_cached;
    for (const input *from = e->inputs; from < e->inputs + e->input_count; from++) {
        e->slots[from->slot] = from->buffer + (from->all_rows ? first : 0);
        if ((from->column || from->sparse) && (!cache_hit || from->in_place))
            load_column(e, from, first);
    }
    if (!cache_hit)
        run(tape->forward[MS_ON_VARIABLES], e->slots, e->count);
    if (is_cached)
        *is_cached = true;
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
    if (!e->partials_ready)
        run(tape->partials, e->slots, 1);
    e->partials_ready = true;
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

/* This is Wilkinson's running error bound, to first order. Rounding in a step that depends only on
 * variables, or only on parameters, is equivalent to perturbing those, and so is left out. */
double ms_evaluator_rounding_bound(ms_evaluator *evaluator, const double *scales)
{
    enum { A, B, C, VALUE, OPERAND_ERROR, PROPAGATED, SLOTS };
    ms_evaluator *e = evaluator;
    ms_instructions sweep = e->tape->forward[MS_ON_BOTH];
    size_t rows[MS_LANES];
    double lanes[SLOTS][MS_LANES], *slots[SLOTS], squares = 0;
    for (size_t i = 0; i < MS_LANES; i++)
        rows[i] = i * (e->count - 1) / (MS_LANES - 1);
    for (size_t slot = 0; slot < SLOTS; slot++)
        slots[slot] = lanes[slot];
    const ms_instruction propagate = {.a = {A, -1},
                                      .b = {B, -1},
                                      .c = {C, -1},
                                      .value = VALUE,
                                      .adjoint = OPERAND_ERROR,
                                      .out = PROPAGATED};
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
            ms_kernel by =
                e->tape->options.kernels->ops[e->tape->steps[at->out].code].reverse[side];
            if (!by || e->tape->steps[operands[side].slot].depends != MS_ON_BOTH)
                continue;
            slots[OPERAND_ERROR] = e->errors[operands[side].slot];
            by(&propagate, slots, MS_LANES);
            for (size_t i = 0; i < MS_LANES; i++)
                error[i] += fabs(lanes[PROPAGATED][i]);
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
