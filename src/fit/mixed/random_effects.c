/* Connects the linear mixed model to the interface of structured errors. The working parameters are
 * in the effects' own units, so that they apply to any rows; a fit standardises them for its own.
 */
#include "fit/mixed/random_effects.h"

#include "fit/mixed/newton.h"
#include "numeric/givens_qr.h"

#include <string.h>

static const double DIFFERENCE_STEP = 1e-3; /* in standard errors, for the delta method */
static const double NULL_LENGTH = 1e-7;     /* of an axis, relative to the first: rounding error */

typedef struct random_effects {
    ms_errors errors;
    size_t group;
    ms_basis basis;
} random_effects;

typedef struct prepared {
    const random_effects *model;
    const ms_target *target;
    ms_mixed_groups mixed;
} prepared;

static const double *factor_row(const double *values, size_t row)
{
    return values + row * (row + 1) / 2;
}

/* Makes the weighted Z. */
static ms_status effect_columns(ms_task *task, const random_effects *model, const ms_table *table,
                                ms_rows rows, const double *weights, ms_arena *arena, ms_matrix *z)
{
    MS_TRY(ms_matrix_new(task, arena, rows.count, model->basis.count, z));
    MS_TRY(ms_basis_fill(task, &model->basis, 0, table, rows, *z));
    for (size_t j = 0; weights && j < z->columns; j++)
        for (size_t i = 0; i < z->rows; i++)
            ms_matrix_column(*z, j)[i] *= sqrt(weights[i]);
    return MODSEL_OK;
}

static ms_status find_failure(ms_task *task, const prepared *p, ms_matrix z, ms_arena *arena,
                              const char **failure)
{
    const ms_data *data = p->target->data;
    const char *group = data->table->columns[p->model->group].name;
    for (size_t j = 0; j < z.columns; j++) {
        const char *name = p->model->basis.columns[j].name;
        const double *column = ms_matrix_column(z, j);
        for (size_t i = 0; i < z.rows; i++)
            if (!isfinite(column[i])) {
                MS_NEED(task,
                        *failure = ms_arena_printf(
                            arena, "the random effect %s is not finite in row %zu", name,
                            ms_table_row_number(data->table, ms_rows_at(p->target->rows, i))));
                return MODSEL_OK;
            }
        /* A fold may lack a level, whose effect then has no variance. */
        if (p->mixed.standardiser[j + j * z.columns] == 0 && z.rows == data->count) {
            MS_NEED(task,
                    *failure = ms_arena_printf(
                        arena, "the random effect %s is collinear with those before it", name));
            return MODSEL_OK;
        }
    }
    if (p->mixed.groups.count < 2)
        MS_NEED(task,
                *failure = ms_arena_printf(
                    arena, "a random effect needs two groups or more, but %s has one", group));
    else if (p->mixed.within_dof == 0 && ms_data_estimates_variance(data))
        MS_NEED(task, *failure = ms_arena_printf(
                          arena,
                          "no group of %s has more rows than random effects, so their variance "
                          "cannot be told from that of the errors",
                          group));
    return MODSEL_OK;
}

static ms_status find_groups(ms_task *task, const random_effects *model, const ms_table *table,
                             ms_rows rows, ms_arena *arena, ms_groups *groups)
{
    ms_column labels = table->columns[model->group];
    MS_TRY(ms_column_make_dense(task, table->row_count, arena, &labels));
    return ms_groups_find(task, labels.values, rows, arena, groups);
}

static ms_status prepare(ms_task *task, const ms_errors *errors, const ms_target *target,
                         ms_arena *arena, void **state, const char **failure)
{
    MS_SCRATCH(scratch);
    const random_effects *model = (const random_effects *)errors;
    const ms_table *table = target->data->table;
    prepared *p;
    ms_groups groups;
    ms_matrix z;
    MS_ALLOC(task, arena, p, 1);
    *p = (prepared){.model = model, .target = target};
    *state = p;
    MS_TRY(find_groups(task, model, table, target->rows, arena, &groups));
    MS_TRY(effect_columns(task, model, table, target->rows, target->weights, &scratch, &z));
    MS_TRY(ms_mixed_groups_new(task, &groups, z, arena, &p->mixed));
    return find_failure(task, p, z, arena, failure);
}

static size_t group_count(const void *state)
{
    return ((const prepared *)state)->mixed.groups.count;
}

static void standardise(const ms_mixed_groups *mixed, const double *values, double *factor)
{
    const size_t q = mixed->effects;
    memset(factor, 0, q * q * sizeof *factor);
    for (size_t k = 0; k < q; k++)
        for (size_t j = 0; j <= k; j++)
            ms_axpy(k + 1, factor_row(values, k)[j], mixed->standardiser + k * q, factor + j * q);
}

/* Returns each column to the effects' units, and rotates it into a triangle. Destroys `factor`. */
static void unstandardise(const ms_mixed_groups *mixed, double *factor, double *values)
{
    const size_t q = mixed->effects;
    double triangle[MS_MAX_EFFECTS_SQUARED] = {0};
    for (double *column = factor; column < factor + q * q; column += q) {
        for (size_t k = q; k-- > 0;) {
            const double *scales = mixed->standardiser + k * q;
            column[k] = scales[k] > 0 ? column[k] / scales[k] : 0;
            ms_axpy(k, -column[k], scales, column);
        }
        for (size_t k = 0; k < q; k++)
            ms_givens_rotate(q - k, triangle + k + k * q, column + k);
    }
    for (size_t k = 0; k < q; k++)
        for (size_t j = 0; j <= k; j++)
            *values++ = triangle[k + j * q];
}

static ms_status whiten(ms_task *task, void *state, const double *values, const double *means,
                        ms_matrix columns, double *log_determinant)
{
    (void)task, (void)means;
    const prepared *p = state;
    double factor[MS_MAX_EFFECTS_SQUARED];
    standardise(&p->mixed, values, factor);
    *log_determinant = ms_mixed_whiten(&p->mixed, factor, columns);
    return MODSEL_OK;
}

static ms_status deviance_of(ms_task *task, const prepared *p, ms_matrix columns, ms_arena *arena,
                             ms_mixed_deviance *deviance)
{
    return ms_mixed_deviance_new(task, &p->mixed, columns,
                                 p->target->data->likelihood.known_variance, arena, deviance);
}

static ms_status estimate(ms_task *task, void *state, ms_matrix columns, bool warm, double *values,
                          bool *converged)
{
    MS_SCRATCH(scratch);
    const prepared *p = state;
    const double rss_floor = ms_data_estimates_variance(p->target->data)
                                 ? (double)columns.rows * p->target->variance_floor
                                 : 0;
    ms_mixed_deviance deviance;
    ms_mixed_outcome outcome;
    double factor[MS_MAX_EFFECTS_SQUARED];
    warm &= !isnan(values[0]);
    if (warm)
        standardise(&p->mixed, values, factor);
    MS_TRY(deviance_of(task, p, columns, &scratch, &deviance));
    MS_TRY(ms_mixed_minimise(task, &deviance, rss_floor, warm, factor, &outcome));
    unstandardise(&p->mixed, factor, values);
    if (outcome == MS_MIXED_UNBOUNDED)
        values[0] = NAN;
    *converged = outcome == MS_MIXED_CONVERGED;
    return MODSEL_OK;
}

static void report(const ms_errors *errors, const double *values, double dispersion,
                   double *reported)
{
    const size_t q = ((const random_effects *)errors)->basis.count;
    double lengths[MS_MAX_EFFECTS];
    *reported++ = sqrt(dispersion);
    for (size_t k = 0; k < q; k++) {
        lengths[k] = sqrt(ms_dot(k + 1, factor_row(values, k), factor_row(values, k)));
        *reported++ = sqrt(dispersion) * lengths[k];
    }
    for (size_t j = 0; j < q; j++)
        for (size_t k = j + 1; k < q; k++) {
            const double cosine = ms_dot(j + 1, factor_row(values, j), factor_row(values, k)) /
                                  lengths[j] / lengths[k];
            *reported++ = fabs(cosine) > 1 ? copysign(1, cosine) : cosine;
        }
}

/* The Cholesky factor of the correlations, with its rows scaled by sd/sigma. */
static bool from_reported(const ms_errors *errors, const double *reported, double *values)
{
    const size_t q = ((const random_effects *)errors)->basis.count;
    const double *deviations = reported + 1, *correlation = deviations + q;
    double entries[MS_MAX_EFFECTS_SQUARED];
    for (size_t j = 0; j < q; j++)
        for (size_t k = j; k < q; k++)
            entries[j + k * q] = k == j ? 1 : *correlation++;
    bool possible = ms_matrix_cholesky((ms_matrix){entries, q, q, q});
    for (size_t k = 0; k < q; k++) {
        possible &= deviations[k] >= 0;
        for (size_t j = 0; j <= k; j++)
            *values++ = entries[j + k * q] * deviations[k] / reported[0];
    }
    return possible;
}

/* Reports the values at a step from `from`, with the dispersion profiled there. */
static ms_status report_step(ms_task *task, const prepared *p, ms_mixed_deviance *deviance,
                             const ms_mixed_factor *from, double size, const double *step,
                             double *reported)
{
    const size_t q = p->mixed.effects;
    double matrix[MS_MAX_EFFECTS_SQUARED], values[MS_MAX_FACTOR_ENTRIES];
    ms_mixed_factor moved;
    ms_mixed_factor_matrix(q, from, size, step, matrix);
    unstandardise(&p->mixed, matrix, values);
    ms_mixed_factor_matrix(q, from, size, step, matrix);
    MS_TRY(ms_mixed_factor_of(task, q, matrix, &moved));
    ms_mixed_deviance_at(deviance, &moved);
    report(&p->model->errors, values, ms_target_dispersion(p->target, deviance->rss), reported);
    return MODSEL_OK;
}

/* The delta method along the columns of a root of the inverse Hessian. A singular factor is held to
 * its rank, and its correlations then have no standard errors. */
static ms_status profile_variances(ms_task *task, void *state, ms_matrix columns,
                                   const double *values, double *variances)
{
    MS_SCRATCH(scratch);
    const prepared *p = state;
    const size_t q = p->mixed.effects, count = p->model->errors.count;
    double matrix[MS_MAX_EFFECTS_SQUARED];
    bool held[MS_MAX_FACTOR_ENTRIES] = {0};
    ms_mixed_deviance deviance;
    ms_mixed_factor factor;
    ms_mixed_derivatives d;
    MS_TRY(deviance_of(task, p, columns, &scratch, &deviance));
    MS_TRY(ms_matrix_new(task, &scratch, count, count, &d.hessian));
    standardise(&p->mixed, values, matrix);
    MS_TRY(ms_mixed_factor_of(task, q, matrix, &factor));
    ms_mixed_deviance_at(&deviance, &factor);
    ms_mixed_deviance_derivatives(&deviance, &factor, &d);
    for (size_t i = 0, b = 0; i < q; i++)
        for (size_t j = 0; j <= i; j++, b++) {
            held[b] = factor.lengths[j] <= NULL_LENGTH * fmin(factor.lengths[0], 1);
            double *column = ms_matrix_column(d.hessian, b);
            for (size_t a = 0; a <= b; a++)
                column[a] = held[a] || held[b] ? a == b : column[a] / 2;
        }
    const bool definite = ms_matrix_cholesky(d.hessian);
    for (size_t r = 0; r <= count; r++)
        variances[r] = !definite || (r > q && held[count - 1]) ? NAN : 0;
    for (size_t b = 0; definite && b < count; b++) {
        double step[MS_MAX_FACTOR_ENTRIES] = {0};
        double below[MS_MAX_FACTOR_ENTRIES + 1], above[MS_MAX_FACTOR_ENTRIES + 1];
        step[b] = !held[b];
        ms_triangle_solve(d.hessian, MS_PLAIN, step);
        MS_TRY(report_step(task, p, &deviance, &factor, -DIFFERENCE_STEP, step, below));
        MS_TRY(report_step(task, p, &deviance, &factor, DIFFERENCE_STEP, step, above));
        for (size_t r = 0; r <= count; r++)
            variances[r] += pow((above[r] - below[r]) / (2 * DIFFERENCE_STEP), 2);
    }
    return MODSEL_OK;
}

/* Makes the weighted Z L, by which independent standard normal effects act on the rows. */
static ms_status loadings_of(ms_task *task, const random_effects *model, const double *values,
                             const ms_error_rows *at, ms_arena *arena, ms_matrix *z)
{
    MS_TRY(effect_columns(task, model, at->data->table, at->rows, at->weights, arena, z));
    for (size_t j = 0; j < z->columns; j++) {
        double *column = ms_matrix_column(*z, j);
        for (size_t i = 0; i < z->rows; i++)
            column[i] *= factor_row(values, j)[j];
        for (size_t k = j + 1; k < z->columns; k++)
            ms_axpy(z->rows, factor_row(values, k)[j], ms_matrix_column(*z, k), column);
    }
    return MODSEL_OK;
}

static ms_status variances(ms_task *task, const ms_errors *errors, const double *values,
                           const ms_error_rows *at, double *diagonal)
{
    MS_SCRATCH(scratch);
    ms_matrix loadings;
    MS_TRY(loadings_of(task, (const random_effects *)errors, values, at, &scratch, &loadings));
    for (size_t i = 0; i < loadings.rows; i++) {
        diagonal[i] = 1;
        for (size_t j = 0; j < loadings.columns; j++)
            diagonal[i] += ms_matrix_column(loadings, j)[i] * ms_matrix_column(loadings, j)[i];
    }
    return MODSEL_OK;
}

static ms_status draw(ms_task *task, const ms_errors *errors, const double *values,
                      const ms_error_rows *at, ms_random *random, double *draws)
{
    MS_SCRATCH(scratch);
    const random_effects *model = (const random_effects *)errors;
    ms_matrix loadings;
    ms_groups groups;
    MS_TRY(loadings_of(task, model, values, at, &scratch, &loadings));
    MS_TRY(find_groups(task, model, at->data->table, at->rows, &scratch, &groups));
    for (size_t i = 0; i < loadings.rows; i++)
        draws[i] = ms_random_normal(random);
    for (size_t g = 0; g < groups.count; g++)
        for (size_t j = 0; j < loadings.columns; j++) {
            const double effect = ms_random_normal(random);
            for (size_t k = groups.starts[g]; k < groups.starts[g + 1]; k++)
                draws[groups.places[k]] += effect * ms_matrix_column(loadings, j)[groups.places[k]];
        }
    return MODSEL_OK;
}

static void mark_columns(const ms_errors *errors, bool *used)
{
    const ms_basis *basis = &((const random_effects *)errors)->basis;
    for (size_t j = 0; j < basis->count; j++)
        for (size_t k = 0; k < basis->columns[j].piece_count; k++)
            ms_expr_mark_columns(basis->columns[j].pieces[k].value, used);
}

static const ms_error_structure STRUCTURE = {
    .name = "random",
    .why_no_estimate = "the model fits exactly within every group, so the likelihood has no "
                       "maximum; if the response belongs to the group, keep one row of each",
    .prepare = prepare,
    .whiten = whiten,
    .estimate = estimate,
    .profile_variances = profile_variances,
    .group_count = group_count,
    .report = report,
    .from_reported = from_reported,
    .variances = variances,
    .draw = draw,
    .mark_columns = mark_columns,
};

ms_status ms_random_effects_new(ms_task *task, const char *text, size_t group,
                                const ms_basis *effects, ms_arena *arena, const ms_errors **errors)
{
    const size_t q = effects->count, count = q * (q + 1) / 2;
    if (q == 0 || q > MS_MAX_EFFECTS)
        return ms_fail(task, q ? MODSEL_ERROR_LIMIT : MODSEL_ERROR_MODEL,
                       "%s gives each group %zu random effects, and there may be from 1 to %d",
                       text, q, MS_MAX_EFFECTS);
    random_effects *model;
    const char **names;
    MS_ALLOC(task, arena, model, 1);
    MS_ALLOC(task, arena, names, count + 1);
    *model = (random_effects){
        {&STRUCTURE, text, count, .reported_count = count + 1, .names = names}, group, *effects};
    *names++ = "sigma";
    for (size_t k = 0; k < q; k++)
        MS_NEED(task, *names++ = ms_arena_printf(arena, "sd[%s]", effects->columns[k].name));
    for (size_t j = 0; j < q; j++)
        for (size_t k = j + 1; k < q; k++)
            MS_NEED(task, *names++ = ms_arena_printf(arena, "cor[%s,%s]", effects->columns[j].name,
                                                     effects->columns[k].name));
    *errors = &model->errors;
    return MODSEL_OK;
}

ms_status ms_random_effects_of_term(ms_task *task, const ms_random_term *term, const ms_data *data,
                                    ms_arena *arena, const ms_errors **errors)
{
    ms_basis effects;
    MS_TRY(ms_basis_learn(task, &term->effects, data->table, ms_rows_all(data->count), arena,
                          &effects));
    return ms_random_effects_new(task, term->text, term->group, &effects, arena, errors);
}

const ms_basis *ms_random_effects_basis(const ms_errors *errors)
{
    return errors->structure == &STRUCTURE ? &((const random_effects *)errors)->basis : NULL;
}
