/* Each trial is a pilot fit: least squares of low rank, on a sample of the rows, scored by
 * leave-one-out at its best penalty. Relevances follow the root mean square of the fit's gradient
 * in each term, which is the diagonal form of a recursive feature machine (Radhakrishnan,
 * Beaglehole, Pandit & Belkin 2024). */
#include "tune/bandwidth.h"

#include "fit/spectral/leave_one_out.h"
#include "fit/spectral/nystrom.h"

#include <math.h>

/* A pilot's rank grows with the rows, which keeps all the trials near the cost of the last fit. */
enum { PILOT_ROWS = 4000, MIN_PILOT_RANK = 150, MAX_PILOT_RANK = 300, ROWS_PER_LANDMARK = 10 };
enum { PILOT_LAMBDAS = 20, MAX_GAMMA_STEPS = 5, RELEVANCE_ROUNDS = 4 };

static const double LAMBDA_RATIO = 3; /* the error is flat near its minimum over such a step */
static const double GAMMA_RATIO = 2.5;
/* The first gamma, times the total variance. Typical pairs of rows then have a kernel of 0.45. */
static const double FIRST_GAMMA = 0.4;
static const double MIN_GAIN = 0.002;     /* a search stops at a smaller relative gain */
static const double MIN_RELEVANCE = 1e-3; /* a term that is scaled down stays in the model */

typedef struct trial {
    double gamma;
    bool compresses;
    double *relevances;  /* for each term, with a mean square of 1; or NULL */
    double *importances; /* for each term, the mean squared gradient in its standardised columns */
    double error;        /* infinite if there is none */
} trial;

typedef struct pilot {
    ms_task *task;
    ms_arena *arena;
    const ms_tuned_plan *plan;
    ms_problem problem;
    const ms_groups *groups;
    size_t rank;
} pilot;

static ms_status find_importances(const pilot *self, const ms_smoother *smoother, double lambda,
                                  trial *t)
{
    MS_SCRATCH(scratch);
    const ms_problem *problem = smoother->spectrum.problem;
    ms_path_fit fit;
    double *sums;
    MS_ALLOC(self->task, &scratch, sums, problem->kept);
    MS_ALLOC(self->task, self->arena, t->importances, self->plan->learner.terms->count);
    MS_TRY(ms_smoother_solve(self->task, smoother, (ms_lambdas){1, &lambda, true}, &scratch, &fit));
    MS_TRY(
        ms_rbf_squared_gradients(self->task, problem, smoother->spectrum.kernel, fit.values, sums));
    for (size_t j = 0, k = 0; j < problem->regression->count; j++) {
        if (problem->scales[j] == 0)
            continue;
        double spread = self->problem.factors[j] / problem->factors[j];
        t->importances[problem->regression->labels[j].term] += sums[k++] * spread * spread;
    }
    return MODSEL_OK;
}

/* `t->gamma` is relative to the default, which follows the relevances. */
static ms_status scale_trial(const pilot *self, const trial *t, ms_arena *arena,
                             ms_problem *problem, double *gamma)
{
    *problem = self->problem;
    MS_TRY(ms_kernel_scale(self->task, t->relevances, arena, problem));
    MS_TRY(ms_kernel_default_gamma(self->task, problem, gamma));
    *gamma *= t->gamma;
    return MODSEL_OK;
}

static ms_status run_trial(const pilot *self, trial *t)
{
    MS_SCRATCH(scratch);
    ms_problem problem;
    ms_smoother smoother = {.filter = MS_FILTER_RIDGE};
    double gamma, lambdas[PILOT_LAMBDAS], errors[PILOT_LAMBDAS], unused[PILOT_LAMBDAS];
    MS_TRY(scale_trial(self, t, &scratch, &problem, &gamma));
    const ms_rbf_form form = {gamma, self->plan->is_matern, t->compresses};
    MS_TRY(ms_spectrum_of_kernel(self->task, &problem, form, self->rank, &scratch,
                                 &smoother.spectrum));
    for (size_t k = 0; k < PILOT_LAMBDAS; k++)
        lambdas[k] = pow(LAMBDA_RATIO, -(double)k);
    MS_TRY(ms_smoother_press(self->task, &smoother, (ms_lambdas){PILOT_LAMBDAS, lambdas, true},
                             self->groups, NULL, NULL, errors, unused));
    size_t best = 0;
    t->error = INFINITY;
    for (size_t k = 0; k < PILOT_LAMBDAS; k++) {
        if (errors[k] < t->error) {
            t->error = errors[k];
            best = k;
        }
    }
    return find_importances(self, &smoother, lambdas[best], t);
}

static bool improves(const trial *next, const trial *best)
{
    return next->error < (1 - MIN_GAIN) * best->error;
}

/* Walks towards narrower kernels while that helps, or else towards wider ones. */
static ms_status search_gamma(const pilot *self, trial *best)
{
    const double start = best->gamma, ratios[] = {GAMMA_RATIO, 1 / GAMMA_RATIO};
    for (size_t way = 0; way < 2 && best->gamma == start; way++) {
        for (int step = 0; step < MAX_GAMMA_STEPS; step++) {
            trial next = *best;
            next.gamma *= ratios[way];
            MS_TRY(run_trial(self, &next));
            if (!improves(&next, best))
                break;
            *best = next;
        }
    }
    return MODSEL_OK;
}

static ms_status try_compression(const pilot *self, trial *best)
{
    trial next = *best;
    next.compresses = true;
    MS_TRY(run_trial(self, &next));
    /* As for a relevance, the choice must lower n ln(error) by more than it would on noise. */
    if (!improves(&next, best) ||
        !(next.error < best->error * exp(-1 / (double)self->problem.rows.count)))
        return MODSEL_OK;
    *best = next;
    return search_gamma(self, best);
}

/* Moves halfway, in logarithms, from the last relevances to the root of the importances. */
static ms_status reweight(const pilot *self, const trial *last, trial *next)
{
    const size_t terms = self->plan->learner.terms->count;
    double mean_square = 0;
    *next = (trial){.gamma = last->gamma, .compresses = last->compresses};
    MS_ALLOC(self->task, self->arena, next->relevances, terms);
    for (size_t t = 0; t < terms; t++) {
        next->relevances[t] = sqrt(last->relevances[t] * sqrt(last->importances[t]));
        mean_square += next->relevances[t] * next->relevances[t] / (double)terms;
    }
    for (size_t t = 0; t < terms; t++)
        next->relevances[t] = fmax(next->relevances[t] / sqrt(mean_square), MIN_RELEVANCE);
    return run_trial(self, next);
}

static ms_status search_relevances(const pilot *self, trial *best)
{
    trial found = *best;
    for (int round = 0; round < RELEVANCE_ROUNDS; round++) {
        trial next;
        MS_TRY(reweight(self, &found, &next));
        if (!improves(&next, &found))
            break;
        found = next;
    }
    /* The relevances have seen the rows that are left out. Even on noise each lowers n ln(error) by
     * about 1, so they must gain more than that. */
    double count = (double)self->plan->learner.terms->count - 1;
    if (!(found.error < best->error * exp(-count / (double)self->problem.rows.count)))
        return MODSEL_OK;
    *best = found;
    return search_gamma(self, best);
}

static ms_status find_groups(const ms_tuning_set *set, ms_rows sample, pilot *self)
{
    const double *labels = set->request->data->groups;
    if (!labels)
        return MODSEL_OK;
    uint32_t *rows;
    ms_groups *groups;
    MS_ALLOC(self->task, self->arena, rows, sample.count);
    MS_ALLOC(self->task, self->arena, groups, 1);
    for (size_t i = 0; i < sample.count; i++)
        rows[i] = (uint32_t)ms_rows_at(set->target->rows, ms_rows_at(sample, i));
    MS_TRY(
        ms_groups_find(self->task, labels, (ms_rows){rows, 0, sample.count}, self->arena, groups));
    self->groups = groups->count > 1 ? groups : NULL;
    return MODSEL_OK;
}

ms_status ms_bandwidth_fix(ms_task *task, double gamma, const double *relevances, bool compresses,
                           ms_arena *arena, ms_tuning_set *set)
{
    ms_tuned_plan *plan;
    MS_NEED(task, plan = ms_arena_copy(arena, set->plan, 1, sizeof *plan));
    plan->compresses = compresses;
    plan->gammas = (ms_numbers){0};
    MS_PUSH(task, arena, &plan->gammas, gamma);
    if (relevances)
        MS_NEED(task, plan->relevances = ms_arena_copy(arena, relevances,
                                                       plan->learner.terms->count, sizeof(double)));
    set->plan = plan;
    return MODSEL_OK;
}

ms_status ms_bandwidth_choose(ms_task *task, ms_arena *arena, ms_tuning_set *set)
{
    MS_SCRATCH(scratch);
    const ms_tuned_plan *plan = set->plan;
    const size_t terms = plan->learner.terms->count;
    size_t rank = ms_min_size(set->indices.count / ROWS_PER_LANDMARK, MAX_PILOT_RANK);
    rank = ms_min_size(rank < MIN_PILOT_RANK ? MIN_PILOT_RANK : rank, plan->rank);
    pilot self = {.task = task, .arena = &scratch, .plan = plan, .rank = rank};
    ms_rows sample;
    MS_TRY(ms_rows_sample(task, set->indices, PILOT_ROWS, &scratch, &sample));
    MS_TRY(ms_problem_make(task, set->regression, sample, NULL, &scratch, &self.problem));
    if (self.problem.overflow_column != SIZE_MAX || !isfinite(self.problem.y_square))
        return MODSEL_OK; /* the fit itself reports it */
    MS_TRY(find_groups(set, sample, &self));

    trial best = {.gamma = FIRST_GAMMA, .compresses = plan->compresses};
    if (plan->standardize || plan->relevances) {
        MS_ALLOC(task, &scratch, best.relevances, terms);
        for (size_t t = 0; t < terms; t++)
            best.relevances[t] = plan->relevances ? plan->relevances[t] : 1;
    }
    MS_TRY(run_trial(&self, &best));
    MS_TRY(search_gamma(&self, &best));
    if (plan->standardize && !plan->is_compression_given)
        MS_TRY(try_compression(&self, &best));
    if (plan->standardize && !plan->relevances && terms > 1)
        MS_TRY(search_relevances(&self, &best));
    ms_problem problem;
    double gamma;
    MS_TRY(scale_trial(&self, &best, &scratch, &problem, &gamma));
    return ms_bandwidth_fix(task, gamma, best.relevances, best.compresses, arena, set);
}
