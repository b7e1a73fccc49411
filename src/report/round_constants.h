/* Rounds the constants of a fitted expression for typesetting, without spoiling its fit. */
#pragma once

#include "learner/predictor.h"

/* `expr` predicts the response on `rows`, and has no parameters. Each of its numbers keeps four
 * digits, or as many more as keep the predictions within a hundredth of the residuals' size.
 * `names` is the table of ms_predictor_expr_with_dummies(). */
ms_status ms_round_constants(ms_task *task, ms_expr expr, const ms_table *names,
                             const ms_data *data, ms_rows rows, const ms_predictor *predictor,
                             ms_arena *arena, ms_expr *rounded);
