/* A formula bound to a table's columns, with what `where` says of its parameters. */
#pragma once

#include "base/memo.h"
#include "likelihood/transform.h"

typedef enum ms_prior_kind {
    MS_PRIOR_NONE,
    MS_PRIOR_NORMAL,     /* mean, sd */
    MS_PRIOR_UNIFORM,    /* lower, upper */
    MS_PRIOR_LOGUNIFORM, /* lower, upper */
    MS_PRIOR_GAMMA,      /* shape, rate */
    MS_PRIOR_INVGAMMA,   /* shape, scale */
    MS_PRIOR_BETA,       /* a, b */
    MS_PRIOR_CAUCHY      /* location, scale */
} ms_prior_kind;

typedef struct ms_prior {
    ms_prior_kind kind;
    double first;
    double second;
} ms_prior;

/* Where a parameter stands in a repeat(). All are 0 unless it belongs to one copy. */
typedef struct ms_copy_place {
    uint32_t repeat; /* from 1 */
    uint32_t copy;   /* as ms_node_copy() numbers it */
    uint32_t slot;   /* the same for A[1] and A[2] */
} ms_copy_place;

typedef struct ms_declaration {
    const char *name;
    double start; /* NaN for none */
    double lower; /* as typed, or infinite; a prior's support does not bound the fit */
    double upper;
    bool fixed; /* at `start`; only in a terms model, since a formula gets a number in its tree */
    ms_prior prior;
    bool is_grouped; /* as V[g], it has a value for each level of the column `group` */
    size_t group;
    ms_copy_place place;
} ms_declaration;

#define MS_NOISE_HAS_NO_START "`where` gives %s only bounds or a prior; fix it as in `with %s=2`"

typedef struct ms_formula {
    ms_transform transform;
    ms_expr right;
    size_t parameter_count;
    const ms_declaration *parameters; /* in order of first appearance */
    const ms_declaration *variance;   /* the `where` clauses on sigma2; or NULL */
    size_t noise_count;
    ms_declaration *noise; /* those on the family's noise parameters */
    bool imported;         /* from another tool, which chose its form using all the rows */
    /* A grouped formula written with indicators. Its parameters must keep their meaning, so it is
     * not centred. */
    bool is_expansion;
    ms_memo *memo; /* lets the counts of a repeat share their smaller fits; or NULL */
} ms_formula;

/* Appends the right side in modsel's language, and optionally a `where` clause of the starts. */
ms_status ms_formula_print_right(ms_task *task, const ms_formula *formula, const ms_table *table,
                                 bool with_starts, ms_text *text);

static inline bool ms_formula_is_grouped(const ms_formula *formula)
{
    for (size_t j = 0; j < formula->parameter_count; j++)
        if (formula->parameters[j].is_grouped)
            return true;
    return false;
}
