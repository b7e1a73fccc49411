/* The internal layout of a tape, shared by its compiler, scheduler and evaluator. */
#pragma once

#include "expr/tape.h"

/* These flags say what a step depends on. Without variables, one vector serves all rows. */
enum { MS_ON_NOTHING = 0, MS_ON_PARAMETERS = 1, MS_ON_VARIABLES = 2, MS_ON_BOTH = 3 };

/* A step is a distinct subexpression. Its index is also that of the slot that holds its value. */
typedef struct ms_step {
    uint32_t code;        /* an ms_op, or one of the tape's own */
    uint32_t operands[3]; /* earlier steps; for a variable or parameter, the first is its index */
    double number;
    uint8_t depends;
    bool active; /* has a derivative with respect to some parameter */
    bool marked; /* depends on a marked parameter */
    bool cached; /* depends on variables alone, and is read by the rest of the tape */
} ms_step;

typedef struct ms_instructions {
    ms_instruction *items;
    size_t count;
} ms_instructions;

/* The steps' slots are followed by a vector of ones, the row scales, the Jacobian's columns, the
 * partial derivatives of steps that depend only on parameters, and the adjoints. */
struct ms_tape {
    ms_tape_options options;
    size_t parameter_count;
    ms_step *steps;
    size_t step_count;
    uint32_t root;

    uint32_t ones_slot;
    uint32_t scale_slot;
    uint32_t jacobian_slot;
    uint32_t partial_slot;
    uint32_t adjoint_slot;
    uint32_t slot_count;

    ms_instructions forward[4]; /* indexed by the MS_ON_ flags */
    ms_instructions partials;   /* run once for each set of parameters, before `backward` */
    ms_instructions backward;
    ms_instructions forward_marked, backward_marked;
    bool *reached; /* for each parameter: `backward` writes its column */
};

/* Fills in the slots and instructions of a tape whose steps are complete. */
ms_status ms_tape_schedule(ms_task *task, ms_arena *arena, ms_tape *tape);

static inline int ms_step_arity(const ms_step *step)
{
    return step->code == MS_CODE_POW_BY_LOG ? 3 : ms_op_arity((ms_op)step->code);
}
