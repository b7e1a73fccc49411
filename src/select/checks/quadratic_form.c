#include "select/checks/quadratic_form.h"

#include "numeric/distributions.h"

#include <math.h>

/* A smaller spread of eigenvalues, which are at most 1, is rounding error. */
static const double MIN_EIGENVALUE_SPREAD = 1e-6;

ms_status ms_form_ratio_find(ms_task *task, const ms_checked_fit *checked,
                             const ms_quadratic_form *form, ms_form_ratio *ratio)
{
    ms_matrix q = checked->tangents;
    MS_SCRATCH(scratch);
    double *product, *coordinates;
    MS_ALLOC(task, &scratch, product, q.rows);
    MS_ALLOC(task, &scratch, coordinates, q.columns);
    /* The traces of MA and (MA)^2, where M = I - QQ'. */
    double trace = form->trace, trace_of_square = form->trace_of_square;
    for (size_t j = 0; j < q.columns; j++) {
        form->apply(form->state, ms_matrix_column(q, j), product);
        ms_matrix_apply(1, q, MS_TRANSPOSED, product, 0, coordinates);
        trace -= coordinates[j];
        trace_of_square +=
            ms_dot(q.columns, coordinates, coordinates) - 2 * ms_dot(q.rows, product, product);
    }
    double dof = q.columns ? (double)(q.rows - q.columns) : checked->dof;
    double spread = trace_of_square - trace * trace / dof;
    form->apply(form->state, checked->values, product);
    *ratio = (ms_form_ratio){
        .value = ms_dot(q.rows, checked->values, product) / checked->sum_of_squares,
        .mean = trace / dof,
        .variance = spread > MIN_EIGENVALUE_SPREAD ? 2 * spread / (dof * (dof + 2)) : 0,
        .lowest = form->lowest,
    };
    return MODSEL_OK;
}

double ms_form_ratio_upper_tail(ms_form_ratio ratio)
{
    double width = 1 - ratio.lowest, mean = (ratio.mean - ratio.lowest) / width;
    double size = mean * (1 - mean) * width * width / ratio.variance - 1;
    if (!(ratio.variance > 0 && size > 0))
        return NAN;
    double distance = fmin(fmax((1 - ratio.value) / width, 0), 1);
    return ms_beta_cdf(distance, (1 - mean) * size, mean * size);
}
