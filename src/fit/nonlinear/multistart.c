#include "fit/nonlinear/multistart.h"

#include <math.h>
#include <string.h>

#define SCREENING_TOLERANCE 1e-9 /* enough to rank optima; the best are refined later */
#define CONTINUE_RATIO                                                                             \
    1.02 /* an unfinished descent this near the best deviance may overtake it                      \
          */
#define MIN_IMPROVEMENT_NLL 0.01 /* a smaller gain does not prolong the search */
#define MAX_WORK 4e9 /* rows evaluated times the cost of a row; ends an open-ended search */
/* An optimum this near the best in nll confirms it, since descents on a ridge end apart. */
#define CONFIRMING_NLL 0.1
/* A frequency above the Nyquist limit must gain this much nll, plus the log of their ratio. On
 * nearly even rows an alias gains half a chi-square by chance, which exceeds 3 once in 70 times. */
#define ALIAS_NLL 3.0

enum { SCREENING_EVALUATIONS = 40 };

double ms_alias_penalty(const ms_multistart *h, const ms_fitter *fitter, const ms_point *point)
{
    const ms_solver *s = h->solver;
    double nll = 0;
    for (size_t k = 0; h->thorough && k < s->shape.waves.count; k++) {
        double excess =
            ms_sampler_count_cycles(s->sampler, s->shape.waves.items[k], point->values) /
            ms_sampler_nyquist(s->sampler);
        nll += excess > 1 ? ALIAS_NLL + log(excess) : 0;
    }
    if (nll == 0 || point->deviance == INFINITY)
        return 0;
    const ms_target *target = fitter->objective.target;
    double rows = (double)target->rows.count;
    return ms_target_dispersion(target, point->deviance) *
           (ms_data_estimates_variance(target->data) ? rows * expm1(2 * nll / rows) : 2 * nll);
}

static void count_hit(ms_multistart *h, bool independent)
{
    double best = h->optima[0].deviance, deviance = h->point.deviance;
    if (deviance == INFINITY)
        return;
    double gain = best == INFINITY ? INFINITY : ms_fitter_gain(h->fitter, best, deviance);
    if (fabs(gain) <= CONFIRMING_NLL || ms_optima_tie(h->fitter, best, deviance))
        h->hits += independent;
    else if (gain > 0) {
        h->hits = 1;
        h->lead = gain;
        h->misfit = NAN;
    }
}

static ms_status record_optimum(ms_multistart *h, bool *improved, bool *agrees)
{
    size_t count = h->solver->count, rank = 0;
    const ms_point *point = &h->point;
    *improved = *agrees = false;
    if (point->deviance == INFINITY)
        return MODSEL_OK;
    for (; rank < MS_KEPT_OPTIMA; rank++) {
        ms_point *kept = &h->optima[rank];
        if (ms_optima_tie(h->fitter, point->deviance, kept->deviance)) {
            bool prefers = false;
            *agrees = rank == 0;
            if (rank == 0)
                MS_TRY(ms_solver_prefers(h->solver, h->fitter, h->hint, point->values, kept->values,
                                         &prefers));
            if (prefers)
                ms_point_copy(kept, point, count);
            return MODSEL_OK;
        }
        if (point->deviance < kept->deviance)
            break;
    }
    if (rank == MS_KEPT_OPTIMA)
        return MODSEL_OK;
    *improved = rank == 0 && !(ms_fitter_gain(h->fitter, h->optima[0].deviance, point->deviance) <
                               MIN_IMPROVEMENT_NLL);
    *agrees = rank == 0;
    for (size_t later = MS_KEPT_OPTIMA - 1; later > rank; later--)
        ms_point_copy(&h->optima[later], &h->optima[later - 1], count);
    ms_point_copy(&h->optima[rank], point, count);
    return MODSEL_OK;
}

static void pick_start(ms_multistart *h, size_t draws)
{
    size_t bytes = h->solver->count * sizeof(double);
    h->point.deviance = INFINITY;
    for (size_t tried = 0, finite = 0; finite < draws && tried < 4 * draws + 8; tried++) {
        memcpy(h->draw, h->fixed, bytes);
        ms_sampler_draw(h->solver->sampler, &h->random, true, h->draw);
        double deviance = ms_fitter_solve_linear(h->fitter, h->draw);
        finite += deviance < INFINITY;
        h->failed_draws += deviance == INFINITY;
        if (deviance < h->point.deviance)
            deviance += ms_fitter_rounding_bound(h->fitter, h->draw, deviance);
        if (deviance < h->point.deviance || tried == 0) {
            h->point.deviance = deviance;
            memcpy(h->point.values, h->draw, bytes);
        }
    }
}

static ms_status descend_from_start(ms_multistart *h)
{
    ms_solver *s = h->solver;
    if (h->point.deviance == INFINITY)
        return ms_solver_status(s);
    ms_descent descent = {SCREENING_TOLERANCE, SCREENING_EVALUATIONS,
                          .project = s->shape.linear.count < s->count};
    ms_descend(h->fitter, &descent, &h->point);
    if (!h->point.converged && h->point.deviance < CONTINUE_RATIO * h->optima[0].deviance)
        ms_descend(h->fitter, &descent, &h->point);
    if (s->shape.jumps && h->point.deviance < h->optima[0].deviance)
        MS_TRY(ms_solver_move_breaks(s, h->fitter, true, &h->point));
    if (h->point.deviance < h->optima[MS_KEPT_OPTIMA - 1].deviance)
        h->point.deviance +=
            ms_fitter_rounding_bound(h->fitter, h->point.values, h->point.deviance);
    h->point.deviance += ms_alias_penalty(h, h->fitter, &h->point);
    return ms_solver_status(s);
}

ms_status ms_multistart_try(ms_multistart *h, size_t draws, bool independent, bool *improved,
                            bool *agrees)
{
    pick_start(h, draws);
    MS_TRY(descend_from_start(h));
    count_hit(h, independent);
    return record_optimum(h, improved, agrees);
}

bool ms_multistart_budget_exhausted(const ms_multistart *h)
{
    double count = (double)h->solver->count, nodes = (double)h->solver->shape.expr.count;
    return (double)h->fitter->objective.rows_swept * (nodes + count * count / 8) > MAX_WORK;
}
