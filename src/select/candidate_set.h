/* The candidate set of a run: its models and searches, ready to be fitted. */
#pragma once

#include "search/search.h"

/* A candidate is exactly one of a learner, a search and a parse error. */
typedef struct ms_candidate {
    ms_statement statement;
    const ms_likelihood *likelihood;
    const ms_learner *learner;
    const ms_search *search;
    const char *error; /* why a line of a model file does not parse */
} ms_candidate;

typedef struct ms_candidate_set {
    size_t count;
    /* A set that `is_long` saves memory: its formulas are NULL here, and `build` makes them. */
    const ms_candidate *const *kept;
    bool is_long;
    ms_status (*build)(ms_task *task, const void *state, size_t index, ms_arena *arena,
                       ms_candidate *candidate);
    const void *state;
    const ms_likelihood *default_likelihood; /* that of every candidate that is not kept */

    bool is_line_up; /* the run named no model, so these are the default candidates */
    bool mixed_transforms;
    bool needs_split;        /* some candidate tunes itself on folds */
    bool goal_is_prediction; /* some candidate is penalised, or has only held-out predictions */
    bool needs_no_folds;     /* every candidate is a column of held-out predictions */
    bool shapes_searched;    /* some formula's structure was found by a search, here or elsewhere */
    bool has_imports;
    size_t searched_columns; /* the maximum number of columns in a search over terms */
} ms_candidate_set;

/* Returns whether an imported formula may have been selected using these same rows. */
static inline bool ms_imports_may_leak(const ms_candidate_set *candidates,
                                       const ms_options *options)
{
    return candidates->has_imports && !options->formulas_unseen;
}

static inline ms_status ms_candidate_at(const ms_candidate_set *candidates, ms_task *task,
                                        size_t index, ms_arena *arena,
                                        const ms_candidate **candidate)
{
    *candidate = candidates->kept[index];
    if (*candidate)
        return MODSEL_OK;
    ms_candidate *built;
    MS_ALLOC(task, arena, built, 1);
    *candidate = built;
    return candidates->build(task, candidates->state, index, arena, built);
}
