/* The columns and response of a penalised model, borrowed from the table where possible. Folds are
 * subsets of these rows, and share one design. */
#pragma once

#include "design/basis.h"
#include "likelihood/target.h"

typedef struct ms_regression {
    size_t rows;
    size_t count; /* excluding the intercept */
    /* `count` columns, and then one of ones. */
    const double *const *columns;
    const ms_basis_column *labels; /* only as ms_regression_make() leaves it */
    /* These were subtracted from the columns to avoid cancellation with a large mean. */
    const double *shifts;
    const bool *free; /* unpenalised; NULL for none */
    bool intercept;
    bool standardize;

    ms_likelihood likelihood;
    const double *response; /* on the scale of the transformed response */
    const double *y;        /* the same; but for least squares, less the offset and `y_shift` */
    double y_shift;
    const double *weights;         /* NULL for all 1 */
    const double *response_offset; /* NULL for all 0 */
    const double *offset;          /* the same; but NULL for least squares */

    const char *error; /* why nothing can be fitted; else NULL */
} ms_regression;

/* Builds the design on the target's rows. The target need have no `y`. `free_terms` flags each
 * unpenalised term, or is NULL. */
ms_status ms_regression_make(ms_task *task, const ms_basis *basis, const ms_target *target,
                             const bool *free_terms, bool standardize, ms_arena *arena,
                             ms_regression *design);

/* block[i] = (column[rows[i]] - centre) * multiplier */
void ms_gather_scaled(const double *column, ms_rows rows, double centre, double multiplier,
                      double *block);

static inline double ms_regression_weight(const ms_regression *design, size_t row)
{
    return ms_weight(design->weights, row);
}
