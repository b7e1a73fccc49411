#include "fit/gls/alternate.h"

#include "likelihood/variance_function.h"
#include "numeric/sort.h"

#include <math.h>
#include <string.h>

enum {
    MAX_ROUNDS = 60,    /* after which Newton's method is quicker */
    MAX_UNFINISHED = 4, /* rounds in which the variances do not converge; they are running away */
    MAX_REWEIGHTINGS = 12
};

static const double NLL_TOLERANCE = 1e-11; /* a round that gains less, for 100 rows, is the last */
static const double DISTINCT_NLL = 1e-6;   /* optima that are closer than this are the same */
static const double REWEIGHTING_FACTOR = 4;
/* A row has collapsed if its standard deviation is this small beside its response and also beside
 * those of the rows that the means cannot all pass through. */
static const double COLLAPSED = 1e-6;

ms_status ms_gls_find_collapsed_row(const ms_gls_means *m, const double *error_values,
                                    size_t *position)
{
    MS_SCRATCH(scratch);
    const ms_target *target = m->problem->target;
    const ms_error_rows at = {target->data, target->rows, target->weights, m->point.means};
    const size_t rows = at.rows.count;
    ms_likelihood likelihood = target->data->likelihood;
    likelihood.error_values = error_values;
    double *variances, *sorted;
    MS_ALLOC(m->task, &scratch, variances, rows);
    MS_TRY(ms_errors_variances(m->task, &likelihood, &at, variances));
    MS_NEED(m->task, sorted = ms_arena_copy(&scratch, variances, rows, sizeof *sorted));
    ms_sort_doubles(rows, sorted);
    const double ordinary = sqrt(sorted[m->problem->count < rows ? m->problem->count : rows - 1]);
    const double rounding = sqrt(MS_RELATIVE_VARIANCE_FLOOR);
    *position = SIZE_MAX;
    for (size_t i = rows; i-- > 0;) {
        const double sigma = sqrt(variances[i]), size = fabs(target->y[i]);
        if (sigma <= rounding * size ||
            (sigma <= COLLAPSED * ordinary && (size == 0 || sigma <= COLLAPSED * size)))
            *position = i;
    }
    return MODSEL_OK;
}

typedef struct optimum {
    double *error_values;
    double *values, *means;
    double nll;
    size_t rank;
    bool converged;
    bool collapsed;
} optimum;

static ms_status descend(ms_gls_means *m, ms_arena *arena, optimum *found)
{
    const size_t rows = m->problem->target->rows.count;
    const double tolerance = NLL_TOLERANCE * fmax(1, (double)rows / 100);
    *found = (optimum){.nll = INFINITY};
    MS_ALLOC(m->task, arena, found->error_values, m->errors->count);
    for (int round = 0, unfinished = 0; round < MAX_ROUNDS && unfinished < MAX_UNFINISHED;
         round++) {
        const double before = found->nll;
        size_t rank;
        ms_gls_means_residuals(m, m->residuals);
        MS_TRY(m->errors->structure->estimate_at_means(
            m->task, m->state, m->residuals, m->point.means, round > 0, found->error_values, &rank,
            &found->converged));
        unfinished += !found->converged;
        found->rank = rank > found->rank ? rank : found->rank;
        MS_TRY(ms_gls_means_are_linear(m) ? ms_gls_means_finish(m, found->error_values)
                                          : ms_gls_means_profile(m, found->error_values));
        found->nll = m->point.nll;
        if (!(before - found->nll > tolerance))
            break;
        found->converged = false;
    }
    size_t collapsed;
    MS_TRY(ms_gls_find_collapsed_row(m, found->error_values, &collapsed));
    found->collapsed = collapsed != SIZE_MAX || found->nll == INFINITY;
    MS_NEED(m->task, found->values =
                         ms_arena_copy(arena, m->point.values, m->problem->count, sizeof(double)));
    MS_NEED(m->task, found->means = ms_arena_copy(arena, m->point.means, rows, sizeof(double)));
    return MODSEL_OK;
}

static void move_means(ms_gls_means *m, const double *values, const double *means)
{
    memcpy(m->point.values, values, m->problem->count * sizeof *values);
    memcpy(m->point.means, means, m->problem->target->rows.count * sizeof *means);
}

/* Least squares may leave a small mean at or beyond 0, where a variance function of it has a
 * barrier. This fits relative errors instead, with more weight on any mean of the wrong sign. If
 * `must_be_positive`, it fits the responses' absolute values. */
static ms_status fit_relative_errors(ms_gls_means *m, bool must_be_positive)
{
    MS_SCRATCH(scratch);
    ms_gls_problem problem = *m->problem;
    ms_target target = *problem.target;
    ms_data data = *target.data;
    const size_t rows = target.rows.count;
    if (must_be_positive) {
        double *absolute;
        MS_ALLOC(m->task, &scratch, absolute, rows);
        for (size_t i = 0; i < rows; i++)
            absolute[i] = fabs(target.y[i]);
        target.y = absolute;
    }
    const ms_node one = {MS_OP_NUMBER, 0, 1};
    const ms_errors *unit;
    MS_TRY(ms_variance_function_new(m->task, "", (ms_expr){&one, 1}, 0, NULL, &scratch, &unit));
    data.likelihood = ms_likelihood_with_errors(data.likelihood, unit);
    data.sigma_column = MS_NO_COLUMN;
    target.data = &data;
    problem.target = &target;
    ms_gls_means relative;
    const char *failure;
    MS_TRY(ms_gls_means_new(m->task, &problem, &scratch, &relative, &failure));
    double *sizes = relative.residuals;
    for (size_t i = 0; i < rows; i++)
        sizes[i] = target.y[i] != 0 ? fabs(target.y[i]) : INFINITY;
    ms_sort_doubles(rows, sizes);
    /* The lowest decile is a floor, so that a response near 0 does not take all the weight. */
    const double floor = sizes[rows / 10];
    for (size_t i = 0; i < rows; i++)
        relative.root_weights[i] = 1 / fmax(fabs(target.y[i]), floor);
    bool is_positive = true;
    for (size_t i = 0; i < rows; i++)
        is_positive &= target.y[i] > -floor;
    for (int round = 0, wrong = 1; wrong && round < MAX_REWEIGHTINGS; round++) {
        MS_TRY(ms_gls_means_finish(&relative, NULL));
        wrong = 0;
        for (size_t i = 0; is_positive && i < rows; i++)
            if (relative.point.means[i] <= 0 && target.y[i] > 0) {
                relative.root_weights[i] *= REWEIGHTING_FACTOR;
                wrong = 1;
            }
    }
    move_means(m, relative.point.values, relative.point.means);
    return MODSEL_OK;
}

ms_status ms_gls_alternate(ms_gls_means *m, ms_gls_solution *solution)
{
    MS_SCRATCH(scratch);
    optimum best, other;
    MS_TRY(descend(m, &scratch, &best));
    const bool has_barriers = m->errors->reads_means && !m->problem->holds_means;
    for (int again = 0; has_barriers && again <= (best.nll == INFINITY); again++) {
        MS_TRY(fit_relative_errors(m, again));
        MS_TRY(descend(m, &scratch, &other));
        if (other.collapsed == best.collapsed ? other.nll < best.nll - DISTINCT_NLL
                                              : best.collapsed)
            best = other;
        move_means(m, best.values, best.means);
    }
    memcpy(solution->error_values, best.error_values, m->errors->count * sizeof(double));
    solution->redundant_count = m->errors->count - best.rank;
    solution->converged = best.converged || best.collapsed;
    return MODSEL_OK;
}
