/* Penalised Fisher scoring. The smoothing is chosen by REML on the weighted least-squares problem
 * of each step, as in Wood, Goude & Shaw (2015). With Gaussian errors there is one such problem. */
#include "fit/smooth/additive.h"

#include "numeric/summary.h"

#include <math.h>
#include <string.h>

enum { MAX_SWEEPS = 40, UNDAMPED_STEPS = 5, MAX_STEPS = 200, MAX_HALVINGS = 30 };

/* In -2 ln likelihood: the gain of a sweep for each block, which leaves degrees of freedom right to
 * about 0.01; that of a step within which the smoothing may be fixed; and that of a last step. */
static const double SWEEP_GAIN = 1e-4, SETTLED_GAIN = 0.1, STEP_GAIN = 1e-6;

static const double LINE_ROUGHNESS = 1;

typedef struct solver {
    ms_additive_fit *f;
    const double *prior;   /* weights, never NULL */
    double *residuals;     /* for each row */
    double *splines;       /* a vector in the columns of the bands */
    ms_matrix spline_gram; /* and a matrix */
    ms_matrix half, flipped;
    size_t sweeps_left;
} solver;

static ms_matrix as_matrix(double *vector, size_t count)
{
    return (ms_matrix){vector, count, 1, count};
}

static bool has_classes(const ms_additive_fit *f)
{
    return f->likelihood.family->is_categorical;
}

/* Each smooth has two blocks, so that its straight line can be shrunk away too (Marra & Wood 2011).
 */
static ms_status make_blocks(solver *s)
{
    ms_additive_fit *f = s->f;
    ms_reml *reml = &f->reml;
    MS_ALLOC(f->task, f->arena, reml->blocks, 2 * f->predictors * f->smooths.count);
    for (size_t k = 0; k < f->predictors; k++)
        for (size_t j = 0; j < f->smooths.count; j++) {
            const ms_smooth *smooth = &f->smooths.items[j];
            const size_t first = k * f->columns + smooth->first_column;
            reml->blocks[reml->block_count++] =
                (ms_penalty_block){first, 1, .roughness = &LINE_ROUGHNESS};
            reml->blocks[reml->block_count++] = (ms_penalty_block){
                first + 1, smooth->knot_count - 2, .roughness = smooth->roughness};
        }
    const ms_fit *warm = f->request->keep_choices ? f->request->warm : NULL;
    const ms_additive_state *kept = warm ? warm->state : NULL;
    s->sweeps_left = kept && kept->block_count == reml->block_count ? 0 : MAX_SWEEPS;
    for (size_t b = 0; kept && s->sweeps_left == 0 && b < reml->block_count; b++)
        reml->blocks[b].lambda = kept->blocks[b].lambda;
    return MODSEL_OK;
}

static void predict(const solver *s, double *coefficients)
{
    const ms_additive_fit *f = s->f;
    for (size_t k = 0; k < f->predictors; k++) {
        double *eta = ms_matrix_column(f->eta, k);
        for (size_t i = 0; i < f->eta.rows; i++)
            eta[i] = f->target.offset && !has_classes(f) ? f->target.offset[i] : 0;
        memset(s->splines, 0, s->spline_gram.rows * sizeof(double));
        ms_additive_expand(f, as_matrix(coefficients + k * f->columns, f->columns),
                           as_matrix(s->splines, s->spline_gram.rows));
        ms_bands_apply(&f->bands, s->splines, eta);
    }
}

/* Gives the probabilities of all the classes, with 0 for those that do not occur. */
static ms_status class_probabilities(const ms_additive_fit *f, ms_arena *arena, ms_matrix *p,
                                     double *deviance)
{
    MS_TRY(ms_matrix_new(f->task, arena, f->eta.rows, f->classes[f->predictors] + 1, p));
    for (size_t place = 0, k = 0; place < p->columns; place++) {
        double *column = ms_matrix_column(*p, place);
        const bool occurs = f->classes[k] == place;
        for (size_t i = 0; i < p->rows; i++)
            column[i] = !occurs ? -INFINITY : k > 0 ? ms_matrix_column(f->eta, k - 1)[i] : 0;
        k += occurs;
    }
    *deviance = ms_softmax_deviance(*p, f->target.y, f->target.weights);
    return MODSEL_OK;
}

ms_status ms_additive_deviance(const ms_additive_fit *f, double *deviance)
{
    MS_SCRATCH(scratch);
    ms_matrix p;
    if (has_classes(f))
        return class_probabilities(f, &scratch, &p, deviance);
    *deviance = ms_deviance(&f->likelihood, f->eta.rows, f->target.y, f->target.weights,
                            f->eta.values, NULL);
    return MODSEL_OK;
}

/* Sets the block of the Gram matrix for two linear predictors, from the weights. */
static ms_status set_gram(const solver *s, size_t k, size_t l)
{
    const ms_additive_fit *f = s->f;
    const size_t p = f->columns;
    MS_TRY(ms_bands_gram(f->task, &f->bands, f->weights, s->spline_gram));
    ms_additive_project(f, s->spline_gram, s->half);
    for (size_t j = 0; j < s->half.columns; j++)
        for (size_t i = 0; i < p; i++)
            ms_matrix_column(s->flipped, i)[j] = ms_matrix_column(s->half, j)[i];
    ms_additive_project(f, s->flipped, ms_matrix_part(f->reml.gram, k * p, p, l * p, p));
    return MODSEL_OK;
}

/* Sets the score of one linear predictor, from the rows' scores in `residuals`. */
static void set_score(const solver *s, size_t k)
{
    const ms_additive_fit *f = s->f;
    ms_bands_dots(&f->bands, s->residuals, s->splines);
    ms_additive_project(f, as_matrix(s->splines, s->spline_gram.rows),
                        as_matrix(f->reml.score + k * f->columns, f->columns));
}

static ms_status linearise_classes(const solver *s, double *deviance)
{
    MS_SCRATCH(scratch);
    ms_additive_fit *f = s->f;
    ms_matrix p;
    MS_TRY(class_probabilities(f, &scratch, &p, deviance));
    for (size_t l = 0; l < f->predictors; l++) {
        const size_t place = f->classes[l + 1];
        const double *own = ms_matrix_column(p, place);
        for (size_t i = 0; i < p.rows; i++)
            s->residuals[i] = s->prior[i] * ((f->target.y[i] == (double)place) - own[i]);
        set_score(s, l);
        for (size_t k = 0; k <= l; k++) {
            const double *other = ms_matrix_column(p, f->classes[k + 1]);
            for (size_t i = 0; i < p.rows; i++)
                f->weights[i] = s->prior[i] * own[i] * ((k == l) - other[i]);
            MS_TRY(set_gram(s, k, l));
        }
    }
    f->reml.dispersion = 1;
    return MODSEL_OK;
}

/* Sets the weights and the working residuals at `eta`, and returns the deviance there. */
static double set_working_terms(const solver *s)
{
    ms_additive_fit *f = s->f;
    const ms_likelihood *likelihood = &f->likelihood;
    const ms_family *family = likelihood->family;
    const ms_working_terms terms = {f->weights, .residuals = s->residuals};
    double deviance;
    ms_working_terms_at(likelihood, f->eta.rows, f->target.y, s->prior, f->eta.values, &terms,
                        &deviance);
    f->weight_scale = family->dispersion ? family->dispersion(likelihood->noise) : 1;
    for (size_t i = 0; family->dispersion && i < f->eta.rows; i++)
        f->weights[i] *= f->weight_scale;
    f->reml.dispersion = family->is_quadratic                          ? likelihood->known_variance
                         : family->dispersion && !likelihood->fixed[0] ? 0
                                                                       : f->weight_scale;
    return deviance * f->weight_scale;
}

static ms_status set_least_squares(const solver *s)
{
    ms_additive_fit *f = s->f;
    double squares = 0;
    for (size_t i = 0; i < f->eta.rows; i++) {
        const double score = f->weights[i] * s->residuals[i];
        squares += score * s->residuals[i];
        s->residuals[i] = score;
    }
    f->reml.squares = squares;
    set_score(s, 0);
    return set_gram(s, 0, 0);
}

/* Makes the least-squares problem at `eta`, and gives the deviance on the scale of its weights. */
static ms_status linearise(const solver *s, double *deviance)
{
    if (has_classes(s->f))
        return linearise_classes(s, deviance);
    *deviance = set_working_terms(s);
    return set_least_squares(s);
}

/* Does the same for the first step. That is linearised at the responses themselves, as for any GLM,
 * and starts from the constant model. */
static ms_status linearise_first(const solver *s, double *deviance)
{
    ms_additive_fit *f = s->f;
    double *eta = f->eta.values;
    if (has_classes(f))
        return linearise(s, deviance);
    if (ms_noise_is_free(&f->likelihood))
        ms_noise_start(&f->target, eta, &f->likelihood);
    for (size_t i = 0; i < f->eta.rows; i++)
        eta[i] = ms_target_starting_predictor(&f->target, i);
    set_working_terms(s);
    for (size_t i = 0; i < f->eta.rows; i++)
        if (f->weights[i] > 0)
            s->residuals[i] += eta[i] - (f->target.offset ? f->target.offset[i] : 0);
    if (f->terms->intercept)
        f->reml.origin[0] = ms_weighted_mean(f->eta.rows, s->residuals, f->weights);
    for (size_t i = 0; f->terms->intercept && i < f->eta.rows; i++)
        s->residuals[i] -= f->reml.origin[0];
    predict(s, f->reml.origin);
    MS_TRY(ms_additive_deviance(f, deviance));
    *deviance *= f->weight_scale;
    return set_least_squares(s);
}

/* Solves the least-squares problem after at most `sweeps` updates of the smoothing. */
static ms_status smooth(solver *s, size_t sweeps, bool *solved, bool *settled)
{
    ms_reml *reml = &s->f->reml;
    *settled = false;
    while ((*solved = ms_reml_solve(reml)) && !*settled && sweeps-- > 0 && s->sweeps_left > 0) {
        double gain;
        s->sweeps_left--;
        MS_TRY(ms_reml_sweep(s->f->task, reml, &gain));
        *settled = !(gain > SWEEP_GAIN * (double)reml->block_count);
    }
    return MODSEL_OK;
}

static double penalty_at(const ms_reml *reml, const double *coefficients)
{
    double sum = 0;
    for (size_t j = 0; j < reml->gram.rows; j++)
        sum += reml->penalties[j] * coefficients[j] * coefficients[j];
    return sum;
}

/* Moves towards the solution until the penalised deviance falls, and gives that fall in -2 ln
 * likelihood; NaN if no mean is possible. A penalty that has just grown makes any step look good,
 * so the deviance itself may not grow wildly either. */
static ms_status take_step(const solver *s, double deviance, double *gain)
{
    ms_additive_fit *f = s->f;
    ms_reml *reml = &f->reml;
    const size_t size = reml->gram.rows;
    const double dispersion = ms_reml_dispersion(reml);
    const double before = deviance + penalty_at(reml, reml->origin);
    const double ceiling = 2 * deviance + (double)f->eta.rows * dispersion;
    for (size_t j = 0; j < size; j++)
        f->last_step[j] = reml->coefficients[j] - reml->origin[j];
    for (int halvings = 0; halvings < MAX_HALVINGS; halvings++) {
        double reached;
        predict(s, reml->coefficients);
        MS_TRY(ms_additive_deviance(f, &reached));
        reached *= f->weight_scale;
        *gain = isfinite(before)
                    ? (before - reached - penalty_at(reml, reml->coefficients)) / dispersion
                    : INFINITY;
        if (isfinite(reached) && *gain > -STEP_GAIN && !(reached > ceiling)) {
            memcpy(reml->origin, reml->coefficients, size * sizeof(double));
            return MODSEL_OK;
        }
        for (size_t j = 0; j < size; j++)
            reml->coefficients[j] = (reml->coefficients[j] + reml->origin[j]) / 2;
    }
    predict(s, reml->origin);
    *gain = isfinite(before) ? 0 : NAN;
    return MODSEL_OK;
}

static double update_noise(const solver *s, bool warm)
{
    ms_additive_fit *f = s->f;
    if (!ms_noise_is_free(&f->likelihood))
        return 0;
    f->likelihood.link->invert(f->eta.rows, f->eta.values, s->residuals, NULL);
    const double gain = 2 * ms_noise_update(&f->target, s->residuals, warm, &f->likelihood);
    return warm ? gain : INFINITY;
}

static ms_status iterate(solver *s)
{
    ms_additive_fit *f = s->f;
    const bool is_direct = ms_likelihood_is_quadratic(&f->likelihood);
    for (int step = 0; step < MAX_STEPS && !f->converged; step++) {
        double deviance, gain;
        bool solved, settled;
        MS_TRY(step == 0 ? linearise_first(s, &deviance) : linearise(s, &deviance));
        ms_matrix_mirror(f->reml.gram);
        const bool is_fixed = s->sweeps_left == 0;
        /* Early steps are far from the optimum, so their reversals are no sign of a cycle. */
        f->reml.damps_reversals = step >= UNDAMPED_STEPS;
        MS_TRY(smooth(s, is_direct ? MAX_SWEEPS : 1, &solved, &settled));
        if (!solved)
            return ms_fit_fail(f->task, f->arena, f->fit,
                               "the terms that are not smooth are collinear at the fitted weights");
        if (is_direct) {
            memcpy(f->reml.origin, f->reml.coefficients, f->reml.gram.rows * sizeof(double));
            predict(s, f->reml.origin);
            f->converged = true;
            break;
        }
        MS_TRY(take_step(s, deviance, &gain));
        if (isnan(gain))
            return ms_fit_fail(f->task, f->arena, f->fit,
                               "no start gave means that the family allows; try another --link");
        gain += update_noise(s, step > 0);
        if (settled && step > 0 && gain < SETTLED_GAIN)
            s->sweeps_left = 0;
        f->converged = is_fixed && step > 0 && gain < STEP_GAIN;
    }
    return MODSEL_OK;
}

ms_status ms_additive_solve(ms_additive_fit *f)
{
    MS_SCRATCH(scratch);
    const size_t rows = f->bands.rows, padded = ms_bands_padded(&f->bands);
    solver s = {.f = f};
    double *prior;
    MS_ALLOC(f->task, &scratch, prior, rows);
    for (size_t i = 0; i < rows; i++)
        prior[i] = ms_weight(f->target.weights, i);
    s.prior = prior;
    MS_ALLOC(f->task, &scratch, s.residuals, rows);
    MS_ALLOC(f->task, &scratch, s.splines, padded);
    MS_TRY(ms_matrix_new(f->task, &scratch, padded, padded, &s.spline_gram));
    MS_TRY(ms_matrix_new(f->task, &scratch, f->columns, padded, &s.half));
    MS_TRY(ms_matrix_new(f->task, &scratch, padded, f->columns, &s.flipped));
    MS_TRY(ms_matrix_new(f->task, f->scratch, rows, f->predictors, &f->eta));
    MS_ALLOC(f->task, f->scratch, f->weights, rows);
    MS_ALLOC(f->task, f->scratch, f->last_step, f->predictors * f->columns);
    MS_TRY(ms_reml_new(f->task, f->predictors * f->columns, f->scratch, &f->reml));
    f->reml.contrasts = (double)(rows - f->ordinary.count);
    f->weight_scale = 1;
    MS_TRY(make_blocks(&s));
    return iterate(&s);
}
