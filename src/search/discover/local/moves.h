/* The neighbours of a tree in local search. */
#pragma once

#include "numeric/matrix.h"
#include "search/discover/local/fitter.h"

enum { MS_MAX_NEIGHBOURS = 160 };

typedef struct ms_neighbourhood {
    const ms_proposer_input *input;
    ms_random random;
    ms_draft parent;
    ms_draft donor;                         /* another good tree, whose subtrees may be grafted */
    ms_draft_fitter nodes;                  /* holds the parent's values and adjoints */
    ms_draft_fitter scratch;                /* evaluates new subtrees */
    ms_draft neighbours[MS_MAX_NEIGHBOURS]; /* with starting values */
    size_t count;
} ms_neighbourhood;

/* Small expressions, evaluated on the sample. */
typedef struct ms_bank ms_bank;

ms_status ms_bank_new(ms_task *task, ms_neighbourhood *hood, ms_arena *arena, ms_bank **made);

/* Adds the insertions of the bank's expressions that a score test finds most promising. */
void ms_add_insertions(ms_neighbourhood *hood, ms_bank *bank);

/* Adds the trees that have a constant in place of one subtree. */
void ms_add_deletions(ms_neighbourhood *hood);

/* Returns the parent with one subtree wrapped, hoisted, replaced or combined with another. */
ms_draft ms_random_edit(ms_neighbourhood *hood);

static inline void ms_add_neighbour(ms_neighbourhood *hood, ms_draft draft)
{
    if (draft.size && hood->count < MS_MAX_NEIGHBOURS)
        hood->neighbours[hood->count++] = draft;
}

static inline size_t ms_draw(ms_neighbourhood *hood, size_t bound)
{
    return (size_t)ms_random_below(&hood->random, bound);
}

static inline ms_draft ms_draft_subtree(const ms_draft *draft, size_t root)
{
    return ms_draft_of(ms_expr_subtree(ms_draft_expr(draft), root), NULL);
}

static inline ms_draft ms_draft_scaled(double scale, ms_draft draft)
{
    return ms_draft_binary(MS_OP_MUL, ms_draft_parameter(scale), draft);
}

static inline ms_draft ms_draft_shifted(double shift, ms_draft draft)
{
    return ms_draft_binary(MS_OP_ADD, ms_draft_parameter(shift), draft);
}

/* Returns a variable, or a subtree that is not a constant. */
ms_draft ms_random_variable(ms_neighbourhood *hood);
ms_draft ms_random_subtree(ms_neighbourhood *hood, const ms_draft *draft);

/* Applies an allowed function or power, with constants that suit the operand's range. */
ms_draft ms_random_function(ms_neighbourhood *hood, ms_draft operand);
