/* Evaluates an expression once. For repeated evaluation, compile it with expr/tape.h. */
#pragma once

#include "expr/expr.h"

/* Writes a value for each of `rows`. An undefined value is NaN or infinite. */
ms_status ms_expr_evaluate(ms_task *task, ms_expr expr, const double *parameters,
                           const ms_table *table, ms_rows rows, double *values);

/* Also writes the derivative with respect to parameter j at the i-th of `rows` to `jacobian[j *
 * stride + i]`. */
ms_status ms_expr_differentiate(ms_task *task, ms_expr expr, const double *parameters,
                                size_t parameter_count, const ms_table *table, ms_rows rows,
                                double *values, double *jacobian, size_t stride);

/* Names the kernels that this processor runs: "avx512", "avx2" or "portable". */
const char *ms_kernels_name(void);

/* Evaluates a constant that a statement holds, such as 2*pi or log(10). Returns NaN for a tree with
 * a variable or a parameter, or of over 64 nodes. */
double ms_expr_constant(ms_expr expr);

/* Finds the operator whose overflow keeps the value in a row from being finite, or MS_OP_COUNT. */
ms_status ms_expr_find_overflow(ms_task *task, ms_expr expr, const double *parameters,
                                const ms_table *table, size_t row, ms_op *overflowed);
