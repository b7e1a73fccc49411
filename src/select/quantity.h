/* The functions of a model's parameters that --derive names. */
#pragma once

#include "expr/parse.h"
#include "learner/fit.h"

typedef struct ms_quantity {
    const char *name;
    ms_parse_tree tree;
} ms_quantity;

/* Parses "NAME = FORMULA". */
ms_status ms_quantity_parse(ms_task *task, const char *text, ms_arena *arena,
                            ms_quantity *quantity);

/* Binds the names to the fit's parameters. `*missing` is the first name that the fit lacks, and
 * NULL if `*expr` has been set. */
ms_status ms_quantity_bind(ms_task *task, ms_quantity *quantity, const ms_fit *fit, ms_arena *arena,
                           ms_expr *expr, const char **missing);

/* Solves `expr` = c for a parameter, where c takes that parameter's index. `*inverse` is empty
 * unless the parameter appears once, under operators that can be undone. */
ms_status ms_quantity_invert(ms_task *task, ms_expr expr, size_t parameter, ms_arena *arena,
                             ms_expr *inverse);
