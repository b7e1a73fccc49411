/* The profile likelihood is differenced in coordinates u = R step, where R'R is the expected
 * information at fixed means: twice the cross-products of the slopes of ln sigma. */
#include "fit/gls/sigma_precision.h"

#include "likelihood/sigma_rows.h"

#include <math.h>
#include <string.h>

typedef struct coordinates {
    const ms_box_problem *profile;
    const double *centre;
    ms_qr qr; /* of the parameters that no bound holds */
    double scales[MS_MAX_SIGMA_PARAMETERS];
    bool is_logarithmic[MS_MAX_SIGMA_PARAMETERS]; /* its steps multiply it */
} coordinates;

static ms_status nll_at(ms_task *task, void *state, const double *u, double *nll)
{
    const coordinates *c = state;
    double steps[MS_MAX_SIGMA_PARAMETERS], values[MS_MAX_SIGMA_PARAMETERS];
    memcpy(steps, u, c->qr.rank * sizeof *u);
    memcpy(values, c->centre, c->profile->count * sizeof *values);
    ms_triangle_solve(c->qr.r, MS_PLAIN, steps);
    for (size_t k = 0; k < c->qr.rank; k++) {
        const size_t j = c->qr.kept[k];
        const double step = steps[k] / c->scales[j];
        values[j] = c->is_logarithmic[j] ? values[j] * exp(step / values[j]) : values[j] + step;
    }
    return c->profile->nll(task, c->profile->state, values, nll);
}

static ms_status find_coordinates(const ms_gls_means *m, ms_arena *arena, coordinates *c)
{
    ms_sigma_rows *at = m->state;
    bool is_free[MS_MAX_SIGMA_PARAMETERS];
    memcpy(at->means, m->point.means, at->count * sizeof *at->means);
    MS_TRY(ms_sigma_rows_evaluate(m->task, at, c->centre, true));
    MS_TRY(ms_qr_new(m->task, at->count, m->errors->count, arena, &c->qr));
    for (size_t j = 0; j < m->errors->count; j++) {
        double *column = ms_matrix_column(c->qr.a, j);
        c->scales[j] = M_SQRT2 * ms_sigma_rows_scaled_slopes(at, j, column);
        const double root_information = c->scales[j] * sqrt(ms_dot(at->count, column, column));
        c->is_logarithmic[j] =
            !at->function->is_exponent[j] && fabs(c->centre[j]) * root_information > 1;
        is_free[j] = !ms_box_is_at_bound(c->profile, c->centre, j);
    }
    return ms_qr_factor(m->task, &c->qr, NULL, is_free);
}

ms_status ms_gls_sigma_standard_errors(ms_gls_means *m, const ms_box_problem *profile,
                                       const ms_gls_solution *solution)
{
    MS_SCRATCH(scratch);
    coordinates c = {profile, .centre = solution->error_values};
    MS_TRY(find_coordinates(m, &scratch, &c));
    const size_t rank = c.qr.rank;
    if (rank == 0)
        return MODSEL_OK;
    const double origin[MS_MAX_SIGMA_PARAMETERS] = {0};
    double steps[MS_MAX_SIGMA_PARAMETERS];
    ms_matrix hessian;
    MS_TRY(ms_matrix_new(m->task, &scratch, rank, rank, &hessian));
    MS_TRY(ms_box_hessian(m->task, &(ms_box_problem){rank, .nll = nll_at, .state = &c}, origin,
                          hessian, steps));
    if (!ms_matrix_cholesky(hessian))
        return MODSEL_OK;
    for (size_t k = 0; k < rank; k++) {
        const size_t j = c.qr.kept[k];
        double row[MS_MAX_SIGMA_PARAMETERS] = {0};
        row[k] = 1;
        ms_triangle_solve(c.qr.r, MS_TRANSPOSED, row);
        ms_triangle_solve(hessian, MS_TRANSPOSED, row);
        const bool is_squared = ms_variance_function_of(m->errors)->is_squared[j];
        solution->noise[j].se =
            sqrt(ms_dot(rank, row, row)) / c.scales[j] / (is_squared ? 2 * sqrt(c.centre[j]) : 1);
    }
    return MODSEL_OK;
}
