/* Fisher scoring (IRLS) with step halving; see McCullagh & Nelder (1989), section 2.5. */
#include "fit/linear/solve.h"

#include "fit/linear/information.h"
#include "fit/linear/subsample.h"
#include "numeric/step_halving.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Non-canonical links converge only linearly, and 40 halvings leave 1e-12 of a step. */
enum { MAX_ITERATIONS = 500 };

/* The Newton decrement is a step's predicted decrease in deviance, in units of the dispersion. */
static const double NEAR_DECREMENT = 1e-6; /* below this, rounding may hide the decrease */
static const double CONVERGED_DECREMENT = 1e-10;
static const double PRECISE_DECREMENT = 1e-19;
/* Above this, a family with heavy tails takes EM steps, since its scoring steps may be short. */
static const double FAR_DECREMENT = 1;

/* A sample is unlike the other rows if their mean deviance at its fit is this many times its own.
 */
static const double MAX_SAMPLE_OPTIMISM = 1.5;

/* An information matrix is used again while each step cuts the decrement by this ratio. */
static const double FAST_CONVERGENCE = 1e-3;
enum { MIN_COLUMNS_TO_REUSE = 16 }; /* with fewer, a new one costs less than an extra step */

enum { SCORE_ROWS = 1024 }; /* this many rows of a design stay in the L2 cache between two uses */

/* The data are separated if, at convergence, a row's linear predictor still changes by
 * DIVERGENT_STEP while its mean is within BOUNDARY_DISTANCE of the end of its range. */
static const double DIVERGENT_STEP = 0.01;
static const double BOUNDARY_DISTANCE = 1e-7;

/* Bounds on the rounding error of the deviance, relative to itself and to the sum of w y^2. */
static const double DEVIANCE_ROUNDING = 1e-14, EXACT_FIT_ROUNDING = 1e-18;

typedef struct point {
    double *coefficients;
    double *eta;
    double deviance;
} point;

typedef struct irls {
    ms_task *task;
    const ms_linear_problem *problem;
    const ms_target *target;
    size_t rows;
    size_t columns;
    ms_information *information;
    /* Unless this is NULL, the next step takes the information to be `reused_scale` times R'R. */
    const ms_qr *reused;
    double reused_scale;
    bool may_reuse;
    bool *allowed;
    point current;
    point trial;
    double *step;
    double *step_bounds[2]; /* from the coefficients to their bounds */
    double *weights;
    double *residuals;
    double *score;
    const double *scored_eta; /* the linear predictor of the score and working terms; or NULL */
    bool majorises;
    ms_likelihood *noise; /* the target's, where its noise parameters are fitted; else NULL */
} irls;

static void find_working_terms(irls *s, const double *eta, size_t first, size_t count)
{
    const ms_target *target = s->target;
    const ms_working_terms terms = {s->weights + first, s->residuals + first,
                                    .drops_saturated = true, .majorises = s->majorises};
    ms_working_terms_at(&target->data->likelihood, count, target->y + first,
                        target->weights ? target->weights + first : NULL, eta + first, &terms,
                        NULL);
}

/* A trial point is nearly always accepted, so its score is found while the rows are in the cache.
 */
static void predict_and_score_trial(irls *s)
{
    memset(s->score, 0, s->columns * sizeof *s->score);
    for (size_t first = 0; first < s->rows; first += SCORE_ROWS) {
        const size_t count = ms_min_size(s->rows - first, SCORE_ROWS);
        const ms_matrix block =
            ms_matrix_part(s->problem->design->held, first, count, 0, s->columns);
        double weighted[SCORE_ROWS];
        ms_matrix_apply(1, block, MS_PLAIN, s->trial.coefficients, 1, s->trial.eta + first);
        find_working_terms(s, s->trial.eta, first, count);
        for (size_t i = 0; i < count; i++)
            weighted[i] = s->weights[first + i] * s->residuals[first + i];
        ms_matrix_apply(1, block, MS_TRANSPOSED, weighted, 1, s->score);
    }
    s->scored_eta = s->trial.eta;
}

/* Projects the trial point onto the bounds, and computes its linear predictor and deviance. */
static ms_status evaluate_trial(irls *s)
{
    const ms_linear_problem *problem = s->problem;
    double *coefficients = s->trial.coefficients;
    for (size_t j = 0; problem->lower && j < s->columns; j++)
        if (s->allowed[j])
            coefficients[j] = fmin(fmax(coefficients[j], problem->lower[j]), problem->upper[j]);
    for (size_t i = 0; i < s->rows; i++)
        s->trial.eta[i] = s->target->offset ? s->target->offset[i] : 0;
    s->scored_eta = NULL;
    if (s->may_reuse && problem->design->held.values)
        predict_and_score_trial(s);
    else if (ms_design_is_stored(problem->design))
        ms_design_apply_rows(problem->design, coefficients, 0, s->rows, s->trial.eta);
    else
        MS_TRY(ms_design_apply(s->task, problem->design, coefficients, s->trial.eta));
    s->trial.deviance = ms_target_deviance(s->target, s->trial.eta);
    return MODSEL_OK;
}

static void accept_trial(irls *s)
{
    point old = s->current;
    s->current = s->trial;
    s->trial = old;
}

/* The starting linear predictors, in the order in which they are tried. */
typedef enum {
    START_GIVEN,
    START_RESPONSE,
    START_MEAN,
    START_MEAN_EXTREME_OFFSET,
    START_COUNT
} start_kind;

static void starting_predictor(const irls *s, start_kind kind, double *eta)
{
    const ms_target *target = s->target;
    const ms_data *data = target->data;
    if (kind == START_GIVEN) {
        for (size_t i = 0; i < s->rows; i++)
            eta[i] = s->problem->start[i] - (target->offset ? target->offset[i] : 0);
        return;
    }
    double total = 0, sum = 0, lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < s->rows; i++) {
        double weight = ms_weight(target->weights, i);
        total += weight;
        sum += weight * target->y[i];
        lowest = fmin(lowest, target->offset ? target->offset[i] : 0);
        highest = fmax(highest, target->offset ? target->offset[i] : 0);
    }
    double pooled =
        data->likelihood.link->apply(data->likelihood.family->starting_mean(sum / total, total));
    pooled = isfinite(pooled) ? pooled : 0;
    for (size_t i = 0; i < s->rows; i++) {
        double row_eta = NAN, offset = target->offset ? target->offset[i] : 0;
        if (kind == START_RESPONSE)
            row_eta = ms_target_starting_predictor(target, i);
        if (kind == START_MEAN_EXTREME_OFFSET) /* keeps the sign of every linear predictor */
            offset = pooled > 0 ? lowest : highest;
        eta[i] = (isfinite(row_eta) ? row_eta : pooled) - offset;
    }
}

/* The first factorisation, at the prior weights, also determines which columns are kept. */
static ms_status try_start(irls *s, start_kind kind, ms_information *first)
{
    const ms_design_qr *factor = &first->factor;
    starting_predictor(s, kind, s->residuals);
    MS_TRY(ms_information_factor(s->task, first, s->target->weights, s->residuals, NULL,
                                 s->problem->inflations, NULL));
    for (size_t k = 0; k < factor->qr.rank; k++)
        s->allowed[factor->qr.kept[k]] = true;
    ms_qr_solve(&factor->qr, s->trial.coefficients);
    MS_TRY(evaluate_trial(s));
    if (s->trial.deviance < s->current.deviance)
        accept_trial(s);
    return MODSEL_OK;
}

/* Starts from a sample of the rows, and sets `*kept` unless the sample's fit is degenerate or fails
 * on the other rows. Columns that are independent in the sample are so in all the rows. */
static ms_status start_from_sample(irls *s, ms_arena *arena, const ms_qr **kept)
{
    ms_linear_problem sample;
    MS_TRY(ms_subsample_make(s->task, s->problem, arena, &sample));
    ms_linear_solution fit;
    if (sample.start) { /* which needs only to be expressed in the columns */
        ms_target linked = *sample.target;
        linked.y = sample.start;
        sample.target = &linked;
        MS_TRY(ms_least_squares(s->task, &sample, arena, &fit));
    } else {
        MS_TRY(ms_fisher_scoring(s->task, &sample, arena, &fit));
    }
    if (fit.failure || !fit.converged || fit.separated || fit.information->rank < s->columns)
        return MODSEL_OK;
    for (size_t j = 0; j < s->columns; j++)
        s->trial.coefficients[j] = (double)fit.coefficients[j];
    s->may_reuse = s->columns >= MIN_COLUMNS_TO_REUSE;
    MS_TRY(evaluate_trial(s));
    if (!isfinite(s->trial.deviance) ||
        (!sample.start &&
         s->trial.deviance > MAX_SAMPLE_OPTIMISM * MS_SUBSAMPLE_RATIO * fit.deviance)) {
        s->may_reuse = false;
        return MODSEL_OK;
    }
    accept_trial(s);
    memset(s->allowed, true, s->columns * sizeof *s->allowed);
    s->reused = s->may_reuse && !sample.start ? fit.information : NULL;
    s->reused_scale = MS_SUBSAMPLE_RATIO;
    *kept = fit.qr;
    return MODSEL_OK;
}

static ms_status find_start(irls *s, ms_arena *arena, const ms_qr **kept)
{
    const ms_data *data = s->target->data;
    if (ms_subsample_helps(s->problem))
        MS_TRY(start_from_sample(s, arena, kept));
    if (*kept)
        return MODSEL_OK;
    ms_information *first;
    MS_ALLOC(s->task, arena, first, 1);
    MS_TRY(ms_information_new(s->task, s->problem->design, arena, first));
    *kept = &first->factor.qr;
    /* With a canonical link the likelihood is concave, so any feasible start will do. */
    bool is_canonical =
        ms_likelihood_is_canonical(&data->likelihood) ||
        (s->noise && s->noise->family->is_discrete && ms_likelihood_is_convex(s->noise));
    s->current.deviance = INFINITY;
    for (start_kind kind = s->problem->start ? START_GIVEN : START_RESPONSE; kind < START_COUNT;
         kind++) {
        MS_TRY(try_start(s, kind, first));
        if (isfinite(s->current.deviance) && (is_canonical || kind != START_RESPONSE))
            break;
    }
    return MODSEL_OK;
}

/* Near a barrier the observed information far exceeds the expected, and scoring steps overshoot. */
static void use_observed_information(const irls *s)
{
    const ms_data *data = s->target->data;
    for (size_t i = 0; i < s->rows; i++) {
        double y = s->target->y[i], mean;
        data->likelihood.link->invert(1, &s->current.eta[i], &mean, NULL);
        double observed_to_expected = ms_boundary_information_ratio(&data->likelihood, y, mean);
        s->weights[i] *= fmax(observed_to_expected, 1);
        s->residuals[i] /= fmax(observed_to_expected, 1);
    }
}

/* Returns the decrement of a step that needs only the score. */
static double step_by_reused_information(irls *s, bool has_score)
{
    if (!has_score) {
        for (size_t i = 0; i < s->rows; i++)
            s->residuals[i] *= s->weights[i];
        ms_design_dots(s->problem->design, s->residuals, s->score);
    }
    for (size_t j = 0; j < s->columns; j++)
        s->step[j] = s->score[j] / s->reused_scale;
    ms_triangle_solve(s->reused->r, MS_TRANSPOSED, s->step);
    const double decrement = s->reused_scale * ms_dot(s->columns, s->step, s->step);
    ms_triangle_solve(s->reused->r, MS_PLAIN, s->step);
    return decrement;
}

/* Convergence is judged, and standard errors are found, only with a new information matrix. So one
 * is due when the next decrement is predicted to pass the test. */
static void choose_information(irls *s, double decrement, double previous_decrement)
{
    const ms_qr *latest = &s->information->factor.qr;
    const double ratio = decrement / previous_decrement;
    const bool is_fast = !s->reused || (s->reused == latest && ratio < FAST_CONVERGENCE);
    const bool reuses = s->may_reuse && is_fast && latest->rank == s->columns &&
                        decrement * (s->reused ? ratio : 1) > CONVERGED_DECREMENT;
    s->reused = reuses ? latest : NULL;
    s->reused_scale = 1;
}

static ms_status find_step(irls *s, double *decrement)
{
    const ms_qr *qr = &s->information->factor.qr;
    const bool has_score = s->scored_eta == s->current.eta;
    if (!has_score)
        find_working_terms(s, s->current.eta, 0, s->rows);
    if (s->problem->barrier)
        use_observed_information(s);
    if (s->reused) {
        *decrement = step_by_reused_information(s, has_score);
        return MODSEL_OK;
    }
    MS_TRY(ms_information_factor(s->task, s->information, s->weights, s->residuals,
                                 has_score ? s->score : NULL, NULL, s->allowed));
    if (!s->problem->lower) {
        ms_qr_solve(qr, s->step);
        *decrement = ms_dot(qr->rank, qr->projected, qr->projected);
        return MODSEL_OK;
    }
    for (size_t j = 0; j < s->columns; j++) {
        s->step_bounds[0][j] = s->problem->lower[j] - s->current.coefficients[j];
        s->step_bounds[1][j] = s->problem->upper[j] - s->current.coefficients[j];
    }
    MS_TRY(ms_bounded_solve(s->task, qr, s->step_bounds[0], s->step_bounds[1], s->step));
    *decrement = 0;
    for (size_t row = 0; row < qr->rank; row++) {
        double moved = 0;
        for (size_t k = row; k < qr->rank; k++)
            moved += ms_matrix_column(qr->r, k)[row] * s->step[qr->kept[k]];
        *decrement += moved * moved;
    }
    return MODSEL_OK;
}

/* Halves the step until the deviance is below `ceiling` by `min_decrease` times the step length. */
static ms_status line_search(irls *s, double ceiling, double min_decrease, bool *found)
{
    *found = false;
    for (int halvings = 0; !*found && ms_halved_step(halvings, s->columns, s->current.coefficients,
                                                     s->step, s->trial.coefficients);
         halvings++) {
        MS_TRY(evaluate_trial(s));
        *found = s->trial.deviance <= ceiling - ldexp(min_decrease, -halvings);
    }
    return MODSEL_OK;
}

/* Tests whether some row's mean is at the boundary while its linear predictor differs from the
 * trial's by at least `min_change`. */
static bool reaches_boundary(const irls *s, double min_change)
{
    const ms_data *data = s->target->data;
    for (size_t i = 0; i < s->rows && data->likelihood.family->is_discrete; i++) {
        if (fabs(s->trial.eta[i] - s->current.eta[i]) < min_change)
            continue;
        double mean;
        data->likelihood.link->invert(1, &s->current.eta[i], &mean, NULL);
        if (ms_likelihood_is_saturated(&data->likelihood, s->target->y[i], mean, BOUNDARY_DISTANCE))
            return true;
    }
    return false;
}

/* Returns the unit of the decrement: the dispersion, but at least the deviance's rounding error. */
static double decrement_unit(const irls *s)
{
    const ms_target *target = s->target;
    if (!target->data->likelihood.family->is_quadratic)
        return fmax(1, DBL_EPSILON * ms_target_rounding(target) / NEAR_DECREMENT);
    double size = 0;
    for (size_t i = 0; i < s->rows; i++)
        size += ms_weight(target->weights, i) * (target->y[i] * target->y[i]);
    return s->current.deviance / (double)s->rows + EXACT_FIT_ROUNDING * size + DBL_MIN;
}

/* Writes the current means over the residuals. */
static const double *current_means(const irls *s)
{
    s->target->data->likelihood.link->invert(s->rows, s->current.eta, s->residuals, NULL);
    return s->residuals;
}

/* The noise parameters are at their optimum before every step, so a negligible step means that the
 * two have converged together. */
static void update_noise(irls *s, bool warm)
{
    const double *means = current_means(s);
    /* A robust start keeps its noise through the EM steps, or the outliers would regain their pull
     * before the means had settled. */
    if (!s->problem->robust_start || !s->majorises || !warm)
        ms_noise_update(s->target, means, warm, s->noise);
    if (s->problem->robust_start && !warm)
        ms_noise_make_robust(s->target, s->noise);
    s->current.deviance =
        ms_deviance_of_means(s->noise, s->rows, s->target->y, s->target->weights, means, NULL);
}

static ms_status iterate(irls *s, ms_linear_solution *solution)
{
    const ms_data *data = s->target->data;
    bool quadratic = ms_likelihood_is_canonical(&data->likelihood);
    /* The observed information of these far exceeds the expected at some rows, so steps oscillate
     * unless they must give a sufficient decrease (Armijo 1966). */
    bool oscillates =
        data->likelihood.link == &ms_link_probit || data->likelihood.family->noise_count > 0;
    double previous_decrement = INFINITY, unit = 0;
    s->majorises = ms_family_has_heavy_tails(data->likelihood.family);
    while (!solution->converged && solution->iterations++ < MAX_ITERATIONS) {
        if (s->noise)
            update_noise(s, solution->iterations > 1);
        if (solution->iterations == 1 || !data->likelihood.family->is_discrete)
            unit = decrement_unit(s); /* which for a discrete family depends only on the response */
        double decrement;
        bool found;
        MS_TRY(find_step(s, &decrement));
        decrement /= unit;
        /* Steps may overshoot with a non-canonical link, so only rounding is tolerated. */
        double slack = decrement > NEAR_DECREMENT ? 0
                       : quadratic                ? NEAR_DECREMENT * unit
                                                  : DEVIANCE_ROUNDING * s->current.deviance;
        double min_decrease = oscillates && decrement > NEAR_DECREMENT ? decrement * unit / 4 : 0;
        MS_TRY(line_search(s, s->current.deviance + slack, min_decrease, &found));
        if (s->majorises) {
            if (found)
                accept_trial(s);
            s->majorises = found && decrement > FAR_DECREMENT;
            MS_TRY(ms_task_poll(s->task));
            continue;
        }
        const bool was_reused = s->reused;
        choose_information(s, decrement, previous_decrement);
        if (was_reused) {
            if (found)
                accept_trial(s);
            else
                s->reused = NULL;
            previous_decrement = decrement;
            MS_TRY(ms_task_poll(s->task));
            continue;
        }
        if (!found) {
            solution->converged = decrement <= NEAR_DECREMENT;
            break;
        }
        accept_trial(s);
        if (decrement <= CONVERGED_DECREMENT) {
            solution->separated = s->information->factor.qr.rank < solution->qr->rank
                                      ? reaches_boundary(s, 0)
                                      : reaches_boundary(s, DIVERGENT_STEP);
            solution->converged = solution->separated || decrement <= PRECISE_DECREMENT ||
                                  ((quadratic || s->noise) && !s->problem->precise);
            /* This Newton step squares the error, and on so many rows it is too short to change
             * the information by more than about 1e-8. */
            solution->converged |= s->may_reuse;
            /* Convergence is then linear, so the last two decrements predict the next. */
            solution->converged |= s->noise && previous_decrement <= CONVERGED_DECREMENT &&
                                   decrement * decrement <= PRECISE_DECREMENT * previous_decrement;
        }
        solution->converged |= decrement <= CONVERGED_DECREMENT && decrement >= previous_decrement;
        previous_decrement = decrement;
        MS_TRY(ms_task_poll(s->task));
    }
    solution->converged |= previous_decrement <= NEAR_DECREMENT;
    bool has_boundary =
        isfinite(data->likelihood.link->apply(0)) ||
        (data->likelihood.family->is_binary && isfinite(data->likelihood.link->apply(1)));
    solution->on_boundary = has_boundary && !solution->separated && reaches_boundary(s, 0);
    return MODSEL_OK;
}

static ms_status allocate(irls *s, ms_arena *arena)
{
    double **by_row[] = {&s->current.eta, &s->trial.eta, &s->weights, &s->residuals};
    double **by_column[] = {&s->current.coefficients, &s->trial.coefficients, &s->step, &s->score,
                            &s->step_bounds[0],       &s->step_bounds[1]};
    for (size_t i = 0; i < MS_COUNT_OF(by_row); i++)
        MS_ALLOC(s->task, arena, *by_row[i], s->rows);
    for (size_t i = 0; i < MS_COUNT_OF(by_column); i++)
        MS_ALLOC(s->task, arena, *by_column[i], s->columns);
    MS_ALLOC(s->task, arena, s->allowed, s->columns);
    MS_ALLOC(s->task, arena, s->information, 1);
    return ms_information_new(s->task, s->problem->design, arena, s->information);
}

ms_status ms_fisher_scoring(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                            ms_linear_solution *solution)
{
    irls s = {.task = task,
              .problem = problem,
              .target = problem->target,
              .rows = problem->design->row_count,
              .columns = problem->design->column_count};
    MS_TRY(allocate(&s, arena));
    *solution = (ms_linear_solution){.information = &s.information->factor.qr};
    ms_data data = *problem->target->data;
    ms_target target = *problem->target;
    target.data = &data;
    s.target = &target;
    if (problem->fits_noise) {
        s.noise = &data.likelihood;
        ms_noise_start(&target, s.residuals, s.noise);
    }
    MS_TRY(find_start(&s, arena, &solution->qr));
    if (!isfinite(s.current.deviance)) {
        solution->failure = "no coefficients were found that give every row a possible mean; try "
                            "another --link, or give starts with `where`";
        return MODSEL_OK;
    }
    MS_TRY(iterate(&s, solution));
    if (s.noise) {
        solution->noise = ms_noise_describe(&target, current_means(&s), s.noise);
        solution->noise.converged = solution->converged;
        solution->failure = solution->noise.failure;
    }
    solution->deviance = fmax(s.current.deviance, 0);
    solution->eta = s.current.eta;
    MS_ALLOC(task, arena, solution->coefficients, s.columns);
    for (size_t j = 0; j < s.columns; j++)
        solution->coefficients[j] = s.current.coefficients[j];
    return MODSEL_OK;
}
