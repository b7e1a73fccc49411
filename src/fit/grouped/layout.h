/* The levels of a grouped formula's factors in some rows, and the parameters that they give. */
#pragma once

#include "learner/by_group.h"
#include "learner/learner.h"

/* Starts a predictor with the factors of `rows`, and no values. */
ms_status ms_grouped_layout(ms_task *task, const ms_formula *formula, const ms_table *table,
                            ms_rows rows, ms_arena *arena, ms_predictor *layout);

/* Declares each of the layout's values, named as V[drug], with what `where` says of V. */
ms_status ms_grouped_declarations(ms_task *task, const ms_formula *formula,
                                  const ms_predictor *layout, const ms_table *table,
                                  ms_arena *arena, ms_declaration **declarations);
