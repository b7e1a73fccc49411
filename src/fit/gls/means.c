/* Fisher scoring with Levenberg-Marquardt damping, which is the Gauss-Newton method unless the
 * variances depend on the means. */
#include "fit/gls/means.h"

#include "expr/evaluate.h"
#include "fit/linear/solve.h"

#include <math.h>
#include <string.h>

enum { MAX_ITERATIONS = 300, MAX_DAMPINGS = 24 };

/* The profile is differenced, so a step is the last only if it promises less than this in nll. */
static const double NLL_TOLERANCE = 1e-13;
/* The damping is relative to the columns' norms. It changes by DAMPING_FACTOR, and is 0 below
 * MIN_DAMPING. */
static const double MIN_DAMPING = 1e-8, DAMPING_FACTOR = 4;
static const double RELATIVE_STEP = 1e-6; /* for central differences of the variance function */

static ms_status find_means(const ms_gls_means *m, const ms_gls_point *point)
{
    const ms_gls_problem *problem = m->problem;
    const ms_target *target = problem->target;
    if (problem->expr.count > 0)
        MS_TRY(ms_expr_evaluate(m->task, problem->expr, point->values, target->data->table,
                                target->rows, point->means));
    else if (problem->count > 0)
        ms_matrix_apply(1, problem->design, MS_PLAIN, point->values, 0, point->means);
    else
        memset(point->means, 0, target->rows.count * sizeof *point->means);
    if (target->offset)
        ms_axpy(target->rows.count, 1, target->offset, point->means);
    return MODSEL_OK;
}

static void weigh_residuals(const ms_gls_means *m, const double *means, double *residuals)
{
    const ms_target *target = m->problem->target;
    for (size_t i = 0; i < target->rows.count; i++)
        residuals[i] = m->root_weights[i] * (target->y[i] - means[i]);
}

void ms_gls_means_residuals(const ms_gls_means *m, double *residuals)
{
    weigh_residuals(m, m->point.means, residuals);
}

static void set_deviance(const ms_gls_means *m, double deviance, ms_gls_point *point)
{
    point->deviance = deviance;
    point->nll = ms_target_nll(m->problem->target, deviance) + point->log_determinant / 2;
    if (!isfinite(point->nll))
        point->nll = INFINITY;
}

static ms_status score_point(const ms_gls_means *m, const double *error_values, ms_gls_point *point)
{
    const size_t rows = m->problem->target->rows.count;
    weigh_residuals(m, point->means, m->residuals);
    MS_TRY(m->errors->structure->whiten(m->task, m->state, error_values, point->means,
                                        (ms_matrix){m->residuals, rows, 1, rows},
                                        &point->log_determinant));
    set_deviance(m, ms_dot(rows, m->residuals, m->residuals), point);
    return MODSEL_OK;
}

ms_status ms_gls_means_linearise(ms_gls_means *m)
{
    const ms_gls_problem *problem = m->problem;
    const ms_target *target = problem->target;
    const ms_matrix a = m->qr.a, source = problem->expr.count > 0 ? a : problem->design;
    if (problem->expr.count > 0)
        MS_TRY(ms_expr_differentiate(m->task, problem->expr, m->point.values, problem->count,
                                     target->data->table, target->rows, m->residuals, a.values,
                                     a.stride));
    for (size_t j = 0; j < problem->count; j++) {
        double *column = ms_matrix_column(a, j);
        const double *slopes = ms_matrix_column(source, j);
        for (size_t i = 0; i < a.rows; i++)
            column[i] = m->root_weights[i] * slopes[i];
        if (problem->allowed ? !problem->allowed[j] : !isfinite(ms_dot(a.rows, column, column)))
            memset(column, 0, a.rows * sizeof *column);
    }
    ms_gls_means_residuals(m, ms_matrix_column(a, problem->count));
    return MODSEL_OK;
}

/* With a = d ln V/d mean and a whitened residual z, a row adds dispersion a^2/2 to the information
 * for its mean, and a (z^2 - dispersion)/2 to the score (Carroll & Ruppert 1988, section 2.4). */
static ms_status add_variance_terms(const ms_gls_means *m, const double *error_values)
{
    MS_SCRATCH(scratch);
    const ms_target *target = m->problem->target;
    const ms_matrix a = m->qr.a;
    const double *means = m->point.means;
    double *moved, *variances[2], *z = ms_matrix_column(a, a.columns - 1);
    MS_ALLOC(m->task, &scratch, moved, a.rows);
    for (int side = 0; side < 2; side++) {
        MS_ALLOC(m->task, &scratch, variances[side], a.rows);
        for (size_t i = 0; i < a.rows; i++)
            moved[i] = means[i] * (side ? 1 + RELATIVE_STEP : 1 - RELATIVE_STEP);
        const ms_error_rows at = {target->data, target->rows, target->weights, moved};
        MS_TRY(m->errors->structure->variances(m->task, m->errors, error_values, &at,
                                               variances[side]));
    }
    const double dispersion = ms_target_dispersion(target, m->point.deviance);
    for (size_t i = 0; i < a.rows; i++) {
        const double below = variances[0][i], above = variances[1][i];
        /* The slope a, in units of the row's standard deviation at unit dispersion. */
        const double slope = log(above / below) / (2 * RELATIVE_STEP * means[i]) *
                             sqrt((above + below) / 2) / m->root_weights[i];
        if (!isfinite(slope))
            continue;
        const double scale = sqrt(1 + dispersion * slope * slope / 2);
        z[i] = (z[i] + slope * (z[i] * z[i] - dispersion) / 2) / scale;
        for (size_t j = 0; j + 1 < a.columns; j++)
            ms_matrix_column(a, j)[i] *= scale;
    }
    return MODSEL_OK;
}

static ms_status factor(ms_gls_means *m, const double *error_values, bool with_variance_terms)
{
    const ms_matrix a = m->qr.a;
    MS_TRY(ms_gls_means_linearise(m));
    MS_TRY(m->errors->structure->whiten(m->task, m->state, error_values, m->point.means, a,
                                        &m->point.log_determinant));
    if (!isfinite(m->point.log_determinant))
        return MODSEL_OK;
    if (with_variance_terms)
        MS_TRY(add_variance_terms(m, error_values));
    for (size_t j = 0; j < m->problem->count; j++)
        m->norms[j] = sqrt(ms_dot(a.rows, ms_matrix_column(a, j), ms_matrix_column(a, j)));
    return ms_qr_factor(m->task, &m->qr, NULL, m->problem->allowed);
}

/* Solves the damped and bounded problem on the R factor. Gives the fall in deviance that the
 * linear model promises. */
static ms_status find_step(ms_gls_means *m, double damping, double *promised)
{
    const ms_gls_problem *problem = m->problem;
    const ms_qr *qr = &m->qr;
    const ms_matrix a = m->damped.a;
    ms_matrix_clear(a);
    for (size_t k = 0; k < qr->rank; k++) {
        double *column = ms_matrix_column(a, qr->kept[k]);
        memcpy(column, ms_matrix_column(qr->r, k), (k + 1) * sizeof *column);
        column[problem->count + k] = damping * m->norms[qr->kept[k]];
    }
    memcpy(ms_matrix_column(a, problem->count), qr->projected, qr->rank * sizeof(double));
    MS_TRY(ms_qr_factor(m->task, &m->damped, NULL, NULL));
    for (size_t j = 0; problem->lower && j < problem->count; j++) {
        m->lower[j] = problem->lower[j] - m->point.values[j];
        m->upper[j] = problem->upper[j] - m->point.values[j];
    }
    if (problem->lower)
        MS_TRY(ms_bounded_solve(m->task, &m->damped, m->lower, m->upper, m->step));
    else
        ms_qr_solve(&m->damped, m->step);
    *promised = 0;
    for (size_t i = 0; i < qr->rank; i++) {
        double change = 0;
        for (size_t k = i; k < qr->rank; k++)
            change += ms_matrix_column(qr->r, k)[i] * m->step[qr->kept[k]];
        *promised += change * (2 * qr->projected[i] - change);
    }
    return MODSEL_OK;
}

static ms_status try_step(ms_gls_means *m, const double *error_values)
{
    const ms_gls_problem *problem = m->problem;
    for (size_t j = 0; j < problem->count; j++)
        m->trial.values[j] = problem->lower && m->step[j] <= m->lower[j] ? problem->lower[j]
                             : problem->lower && m->step[j] >= m->upper[j]
                                 ? problem->upper[j]
                                 : m->point.values[j] + m->step[j];
    MS_TRY(find_means(m, &m->trial));
    return score_point(m, error_values, &m->trial);
}

static void accept_trial(ms_gls_means *m)
{
    const ms_gls_point old = m->point;
    m->point = m->trial;
    m->trial = old;
}

static ms_status descend(ms_gls_means *m, const double *error_values)
{
    double damping = 0;
    MS_TRY(score_point(m, error_values, &m->point));
    m->converged = m->problem->holds_means || m->problem->count == 0;
    for (int iteration = 0; iteration < MAX_ITERATIONS && m->point.nll < INFINITY && !m->converged;
         iteration++) {
        const double dispersion = ms_target_dispersion(m->problem->target, m->point.deviance);
        MS_TRY(factor(m, error_values, m->errors->reads_means));
        m->converged = true;
        for (int tries = 0; tries < MAX_DAMPINGS && m->converged; tries++) {
            double promised;
            MS_TRY(find_step(m, damping < MIN_DAMPING ? 0 : damping, &promised));
            promised /= 2 * dispersion;
            if (!(promised > NLL_TOLERANCE * fmax(1, fabs(m->point.nll) / 100)))
                break;
            MS_TRY(try_step(m, error_values));
            const double gain = m->point.nll - m->trial.nll;
            damping = gain > promised / 4 ? damping / DAMPING_FACTOR
                                          : fmax(damping, sqrt(MIN_DAMPING)) * DAMPING_FACTOR;
            if (gain > 0) {
                accept_trial(m);
                m->converged = false;
            }
        }
    }
    return ms_task_poll(m->task);
}

bool ms_gls_means_are_linear(const ms_gls_means *m)
{
    const ms_gls_problem *problem = m->problem;
    return problem->expr.count == 0 && !problem->lower && !problem->holds_means &&
           !m->errors->reads_means;
}

ms_status ms_gls_means_profile(ms_gls_means *m, const double *error_values)
{
    if (!ms_gls_means_are_linear(m))
        return descend(m, error_values);
    MS_TRY(factor(m, error_values, false));
    set_deviance(m, m->qr.residual, &m->point);
    m->converged = true;
    return MODSEL_OK;
}

ms_status ms_gls_means_finish(ms_gls_means *m, const double *error_values)
{
    MS_TRY(ms_gls_means_profile(m, error_values));
    if (m->point.nll == INFINITY)
        return MODSEL_OK;
    if (!ms_gls_means_are_linear(m))
        return factor(m, error_values, false);
    ms_qr_solve(&m->qr, m->step);
    ms_axpy(m->problem->count, 1, m->step, m->point.values);
    return find_means(m, &m->point);
}

ms_status ms_gls_means_new(ms_task *task, const ms_gls_problem *problem, ms_arena *arena,
                           ms_gls_means *m, const char **failure)
{
    const ms_target *target = problem->target;
    const size_t rows = target->rows.count, count = problem->count;
    *m = (ms_gls_means){task, problem, .errors = target->data->likelihood.errors};
    double **by_row[] = {&m->root_weights, &m->residuals, &m->point.means, &m->trial.means};
    double **by_column[] = {&m->point.values, &m->trial.values, &m->norms,
                            &m->step,         &m->lower,        &m->upper};
    for (size_t a = 0; a < MS_COUNT_OF(by_row); a++)
        MS_ALLOC(task, arena, *by_row[a], rows);
    for (size_t a = 0; a < MS_COUNT_OF(by_column); a++)
        MS_ALLOC(task, arena, *by_column[a], count);
    MS_TRY(ms_qr_new(task, rows, count, arena, &m->qr));
    MS_TRY(ms_qr_new(task, 2 * count, count, arena, &m->damped));
    for (size_t i = 0; i < rows; i++)
        m->root_weights[i] = sqrt(ms_weight(target->weights, i));
    for (size_t j = 0; j < count; j++)
        m->point.values[j] = problem->start[j];
    MS_TRY(find_means(m, &m->point));
    return m->errors->structure->prepare(task, m->errors, target, arena, &m->state, failure);
}
