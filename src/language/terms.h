/* An R-style model formula (a terms model), bound to a table's columns but not to their values. */
#pragma once

#include "language/formula.h"
#include "language/scope.h"

enum {
    MS_MAX_TERMS = 500000,
    MS_MAX_TERM_ATOMS = 20, /* in one interaction */
    MS_MAX_POLY_DEGREE = 100,
    MS_MAX_SPLINE_DF = 200,
    MS_MAX_LEGENDRE_DEGREE = 2000
};

typedef enum ms_atom_kind {
    MS_ATOM_NUMERIC,
    MS_ATOM_FACTOR,
    MS_ATOM_POLY,
    MS_ATOM_NATURAL_SPLINE, /* its `degree` is its degrees of freedom */
    MS_ATOM_LEGENDRE,
    MS_ATOM_SMOOTH /* its `degree` is its number of knots, or 0 for the default */
} ms_atom_kind;

/* An atom is one variable of a term: `x`, `log(x)`, `factor(site)` or `poly(x, 3)`. */
typedef struct ms_atom {
    ms_atom_kind kind;
    uint32_t id;       /* the same wherever it occurs in the model; from 0, by first appearance */
    const char *text;  /* valid in the model language */
    const char *label; /* of `value`, for parameters' names: no back-ticks round a lone column */
    ms_expr value;
    int degree;
    double lower; /* legendre's fixed range; NaN where the training rows give it */
    double upper;
} ms_atom;

/* One atom, or an interaction of several. */
typedef struct ms_term {
    const char *text;
    size_t atom_count;
    const ms_atom *atoms; /* by ascending id */
} ms_term;

typedef struct ms_terms {
    ms_transform transform;
    bool intercept;
    size_t count;
    const ms_term *items;    /* main effects, then pairs, and so on; ties as typed */
    const char *not_removed; /* the first text after a `-` that matched no term; or NULL */
    /* What `where` says, by parameter name; `sigma2` may be among them. */
    size_t declaration_count;
    const ms_declaration *declarations;
    const struct ms_random_term *random; /* written among the terms, but not one of `items` */
    size_t offset; /* the column that sums its offset() terms; 0, never a derived one, for none */
} ms_terms;

/* The effects vary at random between the groups that a column's values define. */
typedef struct ms_random_term {
    const char *text; /* as a setting of a `with` clause */
    size_t group;
    ms_terms effects;
} ms_random_term;

/* Parses `text[first..last)`, the part after the `~`, and leaves the response transform and the
 * declarations empty. An error shows all of `text`, with a caret. */
ms_status ms_terms_parse(ms_task *task, const char *text, size_t first, size_t last,
                         const ms_scope *scope, ms_arena *arena, ms_terms *terms);

/* Returns the term called `name`, in any letter case and spacing, or SIZE_MAX. */
size_t ms_terms_find(const ms_terms *terms, const char *name);

/* Returns the first term that has an s(), or NULL. */
const ms_term *ms_terms_find_smooth(const ms_terms *terms);

void ms_terms_mark_columns(const ms_terms *terms, bool *used);

/* Whether every atom of `part`, its `skipped`-th aside (SIZE_MAX skips none), is in `whole`. */
bool ms_term_within(const ms_term *part, size_t skipped, const ms_term *whole);
