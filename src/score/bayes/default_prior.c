#include "score/bayes/default_prior.h"

#include "numeric/integrate/triangle.h"
#include "numeric/summary.h"
#include "score/bayes/mode.h"
#include "score/gaussian_marginal.h"

/* The weighted residual sum of squares of the null model, by West's (1979) update. */
static double null_rss(const ms_target *target, bool intercept)
{
    double mean = 0;
    double total = 0;
    double rss = 0;
    for (size_t i = 0; i < target->rows.count; i++) {
        double weight = ms_weight(target->weights, i);
        double y = target->y[i] - (target->offset ? target->offset[i] : 0);
        double deviation = y - mean;
        total += weight;
        mean += intercept ? deviation * weight / total : 0;
        rss += weight * deviation * (y - mean);
    }
    return rss;
}

double ms_default_evidence_exact(const ms_scoring *scoring)
{
    const ms_target *target = &scoring->parametric->target;
    bool intercept = scoring->parametric->intercept;
    ms_gaussian_marginal marginal = ms_gaussian_marginal_of(target, intercept);
    return ms_g_prior_evidence(&marginal, scoring->fit->deviance, null_rss(target, intercept),
                               (size_t)scoring->fit->df - intercept);
}

/* The intercept of the model with no other coefficient; NaN where it has no finite optimum. */
static ms_status fit_intercept(ms_task *task, const ms_scoring *scoring,
                               const ms_bayes_model *model, double *intercept, ms_score *score)
{
    MS_SCRATCH(scratch);
    const ms_target *target = &model->target;
    double mean = ms_weighted_mean(target->rows.count, target->y, target->weights);
    double offset =
        target->offset ? ms_weighted_mean(target->rows.count, target->offset, target->weights) : 0;
    *intercept = NAN;
    ms_bayes_parameter parameter = model->parameters[0];
    parameter.estimate = model->target.data->likelihood.link->apply(mean) - offset;
    if (!isfinite(parameter.estimate))
        return MODSEL_OK;
    ms_bayes_model null_model = *model;
    null_model.count = 1;
    null_model.parameters = &parameter;
    ms_posterior posterior;
    ms_mode mode;
    MS_TRY(ms_posterior_make(task, scoring, &null_model, MS_PRIOR_UNIFORM, &scratch, &posterior,
                             score));
    MS_TRY(ms_mode_find(task, &posterior, &scratch, &mode));
    *intercept = mode.has_covariance ? mode.point[0] : NAN;
    return MODSEL_OK;
}

ms_status ms_default_prior_apply(ms_task *task, const ms_scoring *scoring, ms_bayes_model *model,
                                 ms_score *score)
{
    MS_SCRATCH(scratch);
    size_t count = model->count;
    size_t flat = scoring->parametric->intercept;
    double null_values[MS_MAX_DIMENSIONS] = {0};
    if (flat)
        MS_TRY(fit_intercept(task, scoring, model, &null_values[0], score));
    ms_pass *pass;
    ms_matrix root;
    MS_TRY(ms_pass_new(task, model, 0, model->target.rows.count, &scratch, &pass));
    MS_TRY(ms_matrix_new(task, &scratch, count + 1, count + 1, &root));
    if (ms_pass_factor(pass, null_values, root) != MS_MEANS_POSSIBLE ||
        !isfinite(ms_root_log_determinant(root, count)))
        return ms_score_refuse(task, scoring, score,
                               "the default prior rests on the model with no terms, which has no "
                               "finite fit here; give each coefficient a prior in `where`");

    /* Orthogonalises the columns by Gram-Schmidt, with coefficients from the triangular factor. The
     * intercept's column is unchanged, so its flat prior keeps its scale. */
    ms_matrix design;
    MS_TRY(ms_matrix_new(task, scoring->scratch, model->target.rows.count, count, &design));
    MS_TRY(ms_design_copy(task, &model->design, ms_rows_all(design.rows), 0, design));
    model->design = ms_design_of_matrix(design);
    double scales[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < count; j++) {
        double *column = ms_matrix_column(design, j);
        for (size_t i = 0; i < j; i++)
            ms_axpy(design.rows, -*ms_matrix_at(root, i, j) / scales[i],
                    ms_matrix_column(design, i), column);
        scales[j] = *ms_matrix_at(root, j, j);
        model->parameters[j].estimate = null_values[j];
        if (j >= flat)
            model->parameters[j].declaration.prior =
                (ms_prior){MS_PRIOR_NORMAL, 0, sqrt((double)design.rows) / scales[j]};
    }
    return MODSEL_OK;
}
