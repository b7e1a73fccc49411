/* The candidates of a run, ready to be fitted. */
#pragma once

#include "search/search.h"

/* Just one of `learner`, `search` and `fault` is set. */
typedef struct ms_candidate {
    ms_statement statement;
    const ms_learner *learner;
    const ms_search *search;
    const char *fault; /* why a line of a file is no model */
} ms_candidate;

typedef struct ms_field {
    size_t count;
    /* In a long field, NULL for each plain formula: those are built when needed, and not kept. */
    const ms_candidate *const *kept;
    bool is_long;
    ms_status (*build)(ms_task *task, const void *state, size_t index, ms_arena *arena,
                       ms_candidate *candidate);
    const void *state;

    bool mixed_transforms;
    bool needs_split;     /* some candidate tunes itself on folds */
    bool aims_to_predict; /* some candidate is a tuned family, or has only held-out predictions */
    bool needs_no_folds;  /* every candidate is a column of held-out predictions */
    bool shapes_searched; /* some formula's shape was found by a search, here or elsewhere */
    bool has_imports;
    size_t searched_columns; /* the most that a search over terms is offered */
} ms_field;

/* Whether some formula may have been found on these rows, by a search that cannot be repeated. */
static inline bool ms_field_may_have_seen_rows(const ms_field *field, const ms_options *options)
{
    return field->has_imports && !options->formulas_unseen;
}

static inline ms_status ms_field_get(const ms_field *field, ms_task *task, size_t index,
                                     ms_arena *arena, const ms_candidate **candidate)
{
    *candidate = field->kept[index];
    if (*candidate)
        return MODSEL_OK;
    ms_candidate *built;
    MS_ALLOC(task, arena, built, 1);
    *candidate = built;
    return field->build(task, field->state, index, arena, built);
}
