/* The models of a `vary`: one for each subset of the parameters that may differ between groups. */
#pragma once

#include "language/formula.h"

/* Each further parameter doubles the number of nonlinear fits. */
enum { MS_MAX_VARIED = 8 };

typedef struct ms_varied_model {
    const char *name;
    const char *text; /* with its `where` clause, but not its `with` clause */
    const ms_formula *formula;
} ms_varied_model;

typedef struct ms_varied {
    size_t group; /* the column */
    size_t count;
    const char *names[MS_MAX_VARIED]; /* in the formula's order */
    /* Parameter j differs in the models whose index has bit j set, so the first is `shared`. */
    const ms_varied_model *models;
} ms_varied;

static inline size_t ms_varied_model_count(const ms_varied *varied)
{
    return (size_t)1 << varied->count;
}
