/* Parses `where` clauses: starting values, bounds, priors and fixed values. */
#pragma once

#include "language/formula.h"
#include "language/outline.h"

typedef struct ms_where_item {
    ms_declaration declaration;
    size_t position; /* of the name's first mention */
} ms_where_item;

typedef MS_LIST(ms_where_item) ms_where; /* one for each name, however many clauses it has */

/* The result is empty if the statement has no `where`. */
ms_status ms_where_parse(ms_task *task, const ms_outline *outline, ms_arena *scratch,
                         ms_where *where);

/* Reads a distribution, such as uniform(-pi, pi), from `text[first..last)`. */
ms_status ms_prior_parse(ms_task *task, const char *text, size_t first, size_t last,
                         ms_prior *prior);

/* Returns NULL for a name that no clause mentions. */
ms_where_item *ms_where_find(const ms_where *where, const char *name);

/* Declares a parameter with no starting value, bounds or prior. */
ms_declaration ms_declaration_default(const char *name);
