/* Schedules a tape's steps as instructions: the forward sweeps, and the reverse sweep of
 * algorithmic differentiation (Griewank & Walther 2008, chapter 3). */
#include "expr/program.h"

typedef struct scheduler {
    ms_tape *tape;
    uint32_t *use_counts; /* for each step: the contributions to its adjoint */
    uint32_t *adjoints;   /* for each step: the slot of its adjoint; 0 before it has one */
    uint32_t *ref_counts; /* for each adjoint slot: the steps that still need it */
    uint32_t *free_slots; /* adjoint slots are reused to keep a block in the cache */
    size_t free_count;
} scheduler;

static ms_operand operand_of(const ms_tape *tape, uint32_t step)
{
    return (ms_operand){step, tape->steps[step].depends & MS_ON_VARIABLES ? -1 : 0};
}

static ms_instruction instruction_of(const ms_tape *tape, uint32_t index, ms_kernel kernel)
{
    const uint32_t *operands = tape->steps[index].operands;
    return (ms_instruction){.kernel = kernel,
                            .a = operand_of(tape, operands[0]),
                            .b = operand_of(tape, operands[1]),
                            .c = operand_of(tape, operands[2]),
                            .value = index,
                            .adjoint = index,
                            .out = index};
}

/* Returns the kernel that propagates a step's adjoint to one operand, or NULL. */
static ms_kernel reverse_kernel(const ms_tape *tape, const ms_step *step, int side)
{
    ms_kernel kernel = tape->options.kernels->ops[step->code].reverse[side];
    return kernel && tape->steps[step->operands[side]].active ? kernel : NULL;
}

static uint32_t allocate_adjoint(scheduler *s, uint32_t step)
{
    ms_tape *tape = s->tape;
    if (tape->steps[step].code == MS_OP_PARAMETER) {
        tape->reached[tape->steps[step].operands[0]] = true;
        return tape->jacobian_slot + tape->steps[step].operands[0];
    }
    uint32_t slot = s->free_count ? s->free_slots[--s->free_count] : tape->slot_count++;
    s->ref_counts[slot - tape->adjoint_slot] = 1;
    return slot;
}

static void append_backward(ms_tape *tape, uint32_t to, ms_instruction instruction)
{
    tape->backward.items[tape->backward.count++] = instruction;
    if (tape->steps[to].marked)
        tape->backward_marked.items[tape->backward_marked.count++] = instruction;
}

static void propagate_adjoint(scheduler *s, uint32_t index, int side, ms_kernel kernel)
{
    ms_tape *tape = s->tape;
    const ms_step *step = &tape->steps[index];
    uint32_t to = step->operands[side], from = s->adjoints[index];
    bool unchanged = step->code == MS_OP_ADD || (step->code == MS_OP_SUB && side == 0);
    if (unchanged && s->use_counts[to] == 1 && tape->steps[to].code != MS_OP_PARAMETER) {
        s->adjoints[to] = from;
        if (from >= tape->adjoint_slot)
            s->ref_counts[from - tape->adjoint_slot]++;
        return;
    }
    ms_instruction instruction = instruction_of(tape, index, kernel);
    if (step->depends == MS_ON_PARAMETERS) {
        /* The partial derivative is the same on every row, so it is computed only once. */
        instruction.adjoint = tape->ones_slot;
        instruction.out = tape->partial_slot + (uint32_t)tape->partials.count;
        tape->partials.items[tape->partials.count++] = instruction;
        instruction.kernel = tape->options.kernels->ops[MS_OP_MUL].reverse[0];
        instruction.b = (ms_operand){instruction.out, 0};
        instruction.value = from;
    }
    instruction.adjoint = from;
    instruction.adds = s->adjoints[to] != 0;
    if (!instruction.adds)
        s->adjoints[to] = allocate_adjoint(s, to);
    instruction.out = s->adjoints[to];
    append_backward(tape, to, instruction);
}

static void schedule_backward(scheduler *s)
{
    ms_tape *tape = s->tape;
    if (tape->steps[tape->root].code == MS_OP_PARAMETER) {
        ms_instruction copy = {.kernel = tape->options.kernels->ops[MS_OP_ADD].reverse[0],
                               .value = tape->scale_slot,
                               .adjoint = tape->scale_slot,
                               .out = allocate_adjoint(s, tape->root)};
        append_backward(tape, tape->root, copy);
        return;
    }
    s->adjoints[tape->root] = tape->scale_slot;
    for (uint32_t index = tape->root + 1; index-- > 0;) {
        uint32_t slot = s->adjoints[index];
        for (int side = 0; side < 2 && slot; side++) {
            ms_kernel kernel = reverse_kernel(tape, &tape->steps[index], side);
            if (kernel)
                propagate_adjoint(s, index, side, kernel);
        }
        if (slot >= tape->adjoint_slot && --s->ref_counts[slot - tape->adjoint_slot] == 0)
            s->free_slots[s->free_count++] = slot;
    }
}

ms_status ms_tape_schedule(ms_task *task, ms_arena *arena, ms_tape *tape)
{
    scheduler s = {.tape = tape};
    size_t steps = tape->step_count, counts[4] = {0}, edges = 0, partials = 0, marked = 0;
    MS_ALLOC(task, arena, s.use_counts, 4 * steps);
    s.adjoints = s.use_counts + steps;
    s.ref_counts = s.adjoints + steps;
    s.free_slots = s.ref_counts + steps;

    tape->steps[tape->root].cached = tape->steps[tape->root].depends == MS_ON_VARIABLES;
    for (const ms_step *step = tape->steps; step < tape->steps + steps; step++) {
        int arity = ms_step_arity(step);
        counts[step->depends] += arity > 0;
        marked += step->marked;
        for (int side = 0; side < arity; side++) {
            ms_step *operand = &tape->steps[step->operands[side]];
            operand->cached |= step->depends == MS_ON_BOTH && operand->depends == MS_ON_VARIABLES;
            if (side < 2 && reverse_kernel(tape, step, side)) {
                s.use_counts[step->operands[side]]++;
                edges++;
                partials += step->depends == MS_ON_PARAMETERS;
            }
        }
    }
    tape->ones_slot = (uint32_t)steps;
    tape->scale_slot = tape->ones_slot + 1;
    tape->jacobian_slot = tape->scale_slot + 1;
    tape->partial_slot = tape->jacobian_slot + (uint32_t)tape->parameter_count;
    tape->adjoint_slot = tape->slot_count = tape->partial_slot + (uint32_t)partials;

    for (int depends = MS_ON_PARAMETERS; depends <= MS_ON_BOTH; depends++)
        MS_ALLOC(task, arena, tape->forward[depends].items, counts[depends]);
    MS_ALLOC(task, arena, tape->partials.items, partials);
    MS_ALLOC(task, arena, tape->backward.items, edges + 1);
    MS_ALLOC(task, arena, tape->forward_marked.items, marked);
    MS_ALLOC(task, arena, tape->backward_marked.items, 2 * marked);
    MS_ALLOC(task, arena, tape->reached, tape->parameter_count);
    for (uint32_t index = 0; index < steps; index++) {
        const ms_step *step = &tape->steps[index];
        ms_instructions *sweep = &tape->forward[step->depends];
        if (ms_step_arity(step))
            sweep->items[sweep->count++] =
                instruction_of(tape, index, tape->options.kernels->ops[step->code].value);
        if (step->marked && step->depends == MS_ON_BOTH)
            tape->forward_marked.items[tape->forward_marked.count++] =
                sweep->items[sweep->count - 1];
    }
    schedule_backward(&s);
    return MODSEL_OK;
}
