#include "fit/nonlinear/multistart.h"

#include <math.h>
#include <string.h>

#define SCREENING_TOLERANCE 1e-9 /* enough to rank optima; the best are refined later */
/* An unfinished descent within this factor of the best deviance may overtake it. */
#define CONTINUE_RATIO 1.02
#define MIN_IMPROVEMENT_NLL 0.01 /* a smaller gain does not prolong the search */
#define MAX_WORK 4e9 /* rows evaluated times the cost of a row; ends an open-ended search */
/* An optimum this near the best in nll confirms it, since descents on a ridge end apart. */
#define CONFIRMING_NLL 0.1
/* A frequency above the Nyquist limit must gain this much nll, plus the log of their ratio. On
 * nearly even rows an alias gains half a chi-square by chance, which exceeds 3 once in 70 times. */
#define ALIAS_NLL 3.0

enum { SCREENING_EVALUATIONS = 40 }; /* enough to rank optima; promising ones continue */

double ms_alias_penalty(const ms_multistart *m, const ms_fitter *fitter, const ms_point *point)
{
    const ms_solver *s = m->solver;
    double nll = 0;
    for (size_t k = 0; m->thorough && k < s->shape.sinusoids.count; k++) {
        double excess =
            ms_sampler_count_cycles(s->sampler, s->shape.sinusoids.items[k], point->values) /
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

/* Counts the descents that reach the best optimum, from 1 again when a better one appears. */
static void count_hit(ms_multistart *m, bool independent)
{
    double best = m->optima[0].deviance, deviance = m->point.deviance;
    if (deviance == INFINITY)
        return;
    double gain = best == INFINITY ? INFINITY : ms_fitter_gain(m->fitter, best, deviance);
    if (fabs(gain) <= CONFIRMING_NLL || ms_optima_tie(m->fitter, best, deviance))
        m->hits += independent;
    else if (gain > 0) {
        m->hits = 1;
        m->lead = gain;
        m->misfit = NAN;
    }
}

/* Inserts the point among the distinct optima. It `agrees` if it is the best, or ties with it. */
static ms_status record_optimum(ms_multistart *m, bool *improved, bool *agrees)
{
    size_t count = m->solver->count, rank = 0;
    const ms_point *point = &m->point;
    *improved = *agrees = false;
    if (point->deviance == INFINITY)
        return MODSEL_OK;
    for (; rank < MS_KEPT_OPTIMA; rank++) {
        ms_point *kept = &m->optima[rank];
        if (ms_optima_tie(m->fitter, point->deviance, kept->deviance)) {
            bool prefers = false;
            *agrees = rank == 0;
            if (rank == 0)
                MS_TRY(ms_solver_prefers(m->solver, m->fitter, m->hint, point->values, kept->values,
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
    *improved = rank == 0 && !(ms_fitter_gain(m->fitter, m->optima[0].deviance, point->deviance) <
                               MIN_IMPROVEMENT_NLL);
    *agrees = rank == 0;
    for (size_t later = MS_KEPT_OPTIMA - 1; later > rank; later--)
        ms_point_copy(&m->optima[later], &m->optima[later - 1], count);
    ms_point_copy(&m->optima[rank], point, count);
    return MODSEL_OK;
}

/* Keeps the best of `draws` samples with finite deviance, trying a few times that many. */
static void pick_start(ms_multistart *m, size_t draws)
{
    size_t bytes = m->solver->count * sizeof(double);
    m->point.deviance = INFINITY;
    for (size_t tried = 0, finite = 0; finite < draws && tried < 4 * draws + 8; tried++) {
        memcpy(m->draw, m->fixed, bytes);
        ms_sampler_draw(m->solver->sampler, &m->random, true, m->draw);
        double deviance = ms_fitter_solve_linear(m->fitter, m->draw);
        finite += deviance < INFINITY;
        m->failed_draws += deviance == INFINITY;
        if (deviance < m->point.deviance)
            deviance += ms_fitter_rounding_bound(m->fitter, m->draw, deviance);
        if (deviance < m->point.deviance || tried == 0) {
            m->point.deviance = deviance;
            memcpy(m->point.values, m->draw, bytes);
        }
    }
}

static ms_status descend_from_start(ms_multistart *m)
{
    ms_solver *s = m->solver;
    if (m->point.deviance == INFINITY)
        return ms_solver_status(s);
    ms_descent descent = {SCREENING_TOLERANCE, SCREENING_EVALUATIONS,
                          .project = s->shape.linear.count < s->count};
    ms_descend(m->fitter, &descent, &m->point);
    if (!m->point.converged && m->point.deviance < CONTINUE_RATIO * m->optima[0].deviance)
        ms_descend(m->fitter, &descent, &m->point);
    if (s->shape.jumps && m->point.deviance < m->optima[0].deviance)
        MS_TRY(ms_solver_move_breaks(s, m->fitter, true, &m->point));
    if (m->point.deviance < m->optima[MS_KEPT_OPTIMA - 1].deviance)
        m->point.deviance +=
            ms_fitter_rounding_bound(m->fitter, m->point.values, m->point.deviance);
    m->point.deviance += ms_alias_penalty(m, m->fitter, &m->point);
    return ms_solver_status(s);
}

ms_status ms_multistart_try(ms_multistart *m, size_t draws, bool independent, bool *improved,
                            bool *agrees)
{
    pick_start(m, draws);
    MS_TRY(descend_from_start(m));
    count_hit(m, independent);
    return record_optimum(m, improved, agrees);
}

bool ms_multistart_budget_exhausted(const ms_multistart *m)
{
    double count = (double)m->solver->count, nodes = (double)m->solver->shape.expr.count;
    return (double)m->fitter->objective.rows_swept * (nodes + count * count / 8) > MAX_WORK;
}
