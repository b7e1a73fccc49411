/* Multi-start global optimisation. Each start is the best of a random batch, with the linear
 * parameters solved. Later starts resample one term of the best optimum, as in basin hopping, and
 * so find several peaks or sinusoids in turn. When that stalls, the residuals suggest starts. */
#include "fit/nonlinear/multistart.h"

#include "expr/evaluate.h"

#include <math.h>
#include <string.h>

/* On a sample of the rows, an optimum this far behind in nll may still win on all of them. */
#define CONTENDER_NLL 5.0
/* An optimum this far ahead in nll of all earlier ones has fitted more than noise. */
#define DECISIVE_NLL 10.0

enum {
    /* A caller who asks for fewer starts wants speed, so the residuals are not scanned. */
    MIN_THOROUGH_STARTS = 50,
    /* The search goes on this many times as long while its best optimum has been reached once. */
    UNCONFIRMED_PATIENCE = 3,
    /* Patience is the number of starts without a gain after which the search stops. */
    BASE_PATIENCE = 16,
    PATIENCE_PER_PARAMETER = 24,
    EXACT_FIT_PATIENCE = 8,    /* only an equivalent optimum is left to find */
    MIN_CONSENSUS_STARTS = 12, /* fewer may agree by chance */
    FIRST_HOP_ROUND = 4,       /* independent starts first supply an optimum to perturb */
    MAX_PATIENCE = 240,        /* bounds the cost with many parameters */
    EARLY_ROUNDS = 16,         /* these draw about one sample for each distinct frequency */
    STARTS_ON_ALL_ROWS = 6,    /* few, since they are costly; used if the sample's optima fail */
    MAX_FAILED_DRAWS = 2000    /* after so many, the formula is taken to be nowhere finite */
};

/* Resamples one parameter, one term or two terms (which may have exchanged roles) of the best
 * optimum or, one time in four, the second best. Returns whether whole terms are resampled. */
static bool resample_part(ms_multistart *m)
{
    const ms_shape *shape = &m->solver->shape;
    size_t count = shape->parameter_count;
    const ms_point *from = &m->optima[ms_random_below(&m->random, 4) == 0];
    from = from->deviance < INFINITY ? from : m->optima;
    memset(m->marked, 0, count * sizeof *m->marked);
    enum { TWO_TERMS, ONE_TERM, ONE_PARAMETER };
    uint64_t kind = ms_random_below(&m->random, 6) / 2;
    for (int parts = kind == TWO_TERMS ? 2 : 1; parts > 0;) {
        size_t node = ms_random_below(&m->random, shape->expr.count);
        if (!ms_shape_is_nonlinear_parameter(shape, node))
            continue;
        m->marked[shape->expr.nodes[node].index] = true;
        if (kind != ONE_PARAMETER)
            ms_shape_mark_term(shape, node, m->marked);
        parts--;
    }
    for (size_t j = 0; j < count; j++)
        m->fixed[j] = m->marked[j] ? NAN : from->values[j];
    return kind != ONE_PARAMETER;
}

/* Resamples one sinusoid of the last optimum. */
static void resample_sinusoid(ms_multistart *m)
{
    const ms_shape *shape = &m->solver->shape;
    memset(m->marked, 0, shape->parameter_count * sizeof *m->marked);
    ms_shape_mark_subtree(
        shape, shape->sinusoids.items[ms_random_below(&m->random, shape->sinusoids.count)],
        m->marked);
    for (size_t j = 0; j < shape->parameter_count; j++)
        m->fixed[j] = m->marked[j] ? NAN : m->point.values[j];
}

/* Batch sizes alternate, since large batches give better starts and small ones more varied. */
static size_t batch_size(const ms_multistart *m, size_t round, bool economical)
{
    static const size_t sizes[] = {24, 8, 2, 12, 1};
    size_t size = sizes[round % MS_COUNT_OF(sizes)];
    size = economical ? size / 4 + 1 : size;
    /* The basin of attraction of a frequency is about one cycle wide. */
    double cycles = ms_sampler_max_cycles(m->solver->sampler);
    return size + (size_t)(economical ? cycles / 4 : round < EARLY_ROUNDS ? cycles : cycles / 4);
}

static ms_status focus_on_residuals(ms_multistart *m)
{
    const ms_target *target = m->solver->sample->objective.target;
    MS_TRY(ms_expr_evaluate(m->solver->task, m->solver->shape.expr, m->optima[0].values,
                            target->data->table, target->rows, m->fitted));
    ms_sampler_focus(m->solver->sampler, m->fitted);
    return MODSEL_OK;
}

static bool is_exact(const ms_multistart *m)
{
    return m->optima[0].deviance <= ms_objective_rounding(&m->fitter->objective, 0);
}

/* Whether three quarters of the fresh starts agree, on a formula with no sinusoid or break. */
static bool mostly_agrees(const ms_multistart *m)
{
    const ms_shape *shape = &m->solver->shape;
    return shape->sinusoids.count == 0 && shape->breaks.count == 0 &&
           4 * m->agreeing >= 3 * m->fresh;
}

/* Whether the best optimum was reached again, or is far ahead and leaves only noise. A modulated
 * sinusoid needs fresh starts, since those that keep part of it return too easily. */
static bool is_confirmed(const ms_multistart *m)
{
    size_t hits = m->modulated ? m->agreeing : m->hits;
    return hits > 1 || (m->misfit < MS_MISFIT_SIGNIFICANCE && m->lead > DECISIVE_NLL);
}

/* Whether the formula has an even function of a shifted variable, as a peak has. Random starts can
 * all agree and yet all miss a narrow one. */
static bool has_peak(const ms_shape *shape)
{
    for (size_t node = 0; node < shape->expr.count; node++) {
        ms_op op = shape->expr.nodes[node].op;
        if (op != MS_OP_SQUARE && op != MS_OP_POW && op != MS_OP_POWABS && op != MS_OP_COSH)
            continue;
        for (size_t i = shape->branches[node].first; i <= ms_shape_left(shape, node); i++) {
            bool sum = ms_op_is_sum(shape->expr.nodes[i].op);
            if (sum && shape->branches[i].has_variable && shape->branches[i].has_parameter)
                return true;
        }
    }
    return false;
}

/* Scans the residuals until that finds no better optimum, since a feature may hide a weaker one. */
static ms_status follow_residuals(ms_multistart *m, bool *improved)
{
    bool again = m->thorough && m->optima[0].deviance < INFINITY &&
                 (!mostly_agrees(m) || has_peak(&m->solver->shape)) &&
                 !ms_solver_is_linear(m->solver);
    while (again && !is_exact(m) && !ms_multistart_budget_exhausted(m)) {
        again = false;
        MS_TRY(ms_start_on_residuals(m, &again));
        *improved |= again;
        m->agreeing = again ? 0 : m->agreeing;
    }
    return MODSEL_OK;
}

/* Whether a search with no set number of starts may stop. */
static bool should_stop(const ms_multistart *m, size_t stalled, size_t patience)
{
    if (ms_multistart_budget_exhausted(m))
        return true;
    if (m->optima[0].deviance == INFINITY)
        return m->failed_draws > MAX_FAILED_DRAWS;
    bool consensus = m->fresh >= MIN_CONSENSUS_STARTS && mostly_agrees(m);
    return consensus || (is_exact(m) && stalled >= EXACT_FIT_PATIENCE) ||
           stalled >= patience * (m->thorough && !is_confirmed(m) ? UNCONFIRMED_PATIENCE : 1);
}

static ms_status run_starts(ms_multistart *m, size_t starts)
{
    ms_solver *s = m->solver;
    size_t nonlinear = s->count - s->shape.linear.count, stalled = 0;
    size_t patience = ms_min_size(BASE_PATIENCE + PATIENCE_PER_PARAMETER * nonlinear, MAX_PATIENCE);
    bool focused = false, has_trend = s->shape.sinusoids.count > 0 && nonlinear > 2;
    for (size_t round = 0; starts ? round < starts : !should_stop(m, stalled, patience); round++) {
        bool hops = nonlinear > 1 && round >= FIRST_HOP_ROUND && round % 3 != 0 &&
                    m->optima[0].deviance < INFINITY;
        for (size_t j = 0; j < s->count; j++)
            m->fixed[j] = m->hint && round % 2 == 0 && !isnan(m->hint[j])
                              ? ms_fitter_clamp(m->fitter, j, m->hint[j])
                              : NAN;
        if (hops && !focused && nonlinear > 2)
            MS_TRY(focus_on_residuals(m));
        focused |= hops;
        /* A low frequency can imitate a curved trend and so hide the true one. Every third group of
         * starts therefore excludes low frequencies. */
        bool high_only = has_trend && round / 3 % 3 == 2;
        ms_sampler_exclude_low_frequencies(s->sampler, high_only);
        bool independent = true;
        if (hops && high_only && m->point.deviance < INFINITY)
            resample_sinusoid(m);
        else if (hops)
            independent = resample_part(m);
        bool improved, agrees;
        MS_TRY(ms_multistart_try(m, batch_size(m, round, starts > 0), independent, &improved,
                                 &agrees));
        m->agreeing = (improved ? 0 : m->agreeing) + (agrees && !hops);
        m->fresh += !hops;
        if (!improved && stalled == patience / 4 && m->fitter == &s->whole)
            MS_TRY(follow_residuals(m, &improved));
        stalled = improved ? 0 : stalled + 1;
        focused &= !improved;
    }
    ms_sampler_exclude_low_frequencies(s->sampler, false);
    return MODSEL_OK;
}

/* The profile over a single breakpoint has the same minimum from any start. */
static bool has_single_breakpoint(const ms_solver *s)
{
    return s->shape.breaks.count > 0 && s->count - s->shape.linear.count == 1;
}

static bool has_second_optimum(const ms_multistart *m)
{
    for (size_t k = 1; k < MS_KEPT_OPTIMA; k++)
        if (m->optima[k].converged)
            return true;
    return false;
}

/* Refines on all the rows each optimum that could still be the best, and chooses among them. */
static ms_status polish_optima(ms_multistart *m, const ms_solve_plan *plan,
                               const ms_point *incumbent, ms_point *best)
{
    ms_solver *s = m->solver;
    bool sampled = m->fitter != &s->whole;
    double lowest = m->optima[0].deviance, known = INFINITY, to_beat = INFINITY;
    if (incumbent)
        known = sampled ? ms_objective_deviance(&m->fitter->objective, incumbent->values)
                        : incumbent->deviance;
    for (ms_point *point = m->optima; point < m->optima + MS_KEPT_OPTIMA; point++) {
        double behind = ms_fitter_gain(m->fitter, point->deviance, fmin(lowest, known));
        bool may_improve =
            sampled || (!point->converged && plan->starts == 0) || s->shape.breaks.count;
        may_improve &= !has_single_breakpoint(s);
        bool needed = best->deviance == INFINITY && !incumbent;
        if (point->deviance == INFINITY ||
            !(needed || (behind <= CONTENDER_NLL && (may_improve || point == m->optima))))
            continue;
        MS_TRY(ms_solver_polish(s, plan, false, point));
        double upper_bound = point->deviance +
                             ms_fitter_rounding_bound(&s->whole, point->values, point->deviance) +
                             ms_alias_penalty(m, &s->whole, point);
        if (upper_bound < to_beat && !ms_optima_tie(&s->whole, upper_bound, to_beat)) {
            ms_point_copy(best, point, s->count);
            to_beat = upper_bound;
        }
    }
    return best->deviance < INFINITY && !m->hint ? ms_solver_canonicalise(s, best) : MODSEL_OK;
}

/* Whether the sinusoids of some term have more parameters than one frequency and one phase, as a
 * chirp or a beat has. */
static bool has_modulated_sinusoid(ms_multistart *m)
{
    const ms_shape *shape = &m->solver->shape;
    for (size_t k = 0; k < shape->sinusoids.count; k++) {
        size_t term = ms_shape_find_term(shape, shape->sinusoids.items[k]), count = 0;
        memset(m->marked, 0, shape->parameter_count * sizeof *m->marked);
        for (size_t i = k; i < shape->sinusoids.count && shape->sinusoids.items[i] <= term; i++)
            ms_shape_mark_subtree(shape, shape->sinusoids.items[i], m->marked);
        for (size_t j = 0; j < shape->parameter_count; j++)
            count += m->marked[j];
        if (count > 2)
            return true;
    }
    return false;
}

/* Continues from `best`, the sample's refined optimum, on all the rows. A sample can miss a narrow
 * peak or a weak sinusoid, and its optimum may not be finite on some other row. */
static ms_status resume_on_all_rows(ms_multistart *m, const ms_solve_plan *plan,
                                    const ms_point *incumbent, ms_point *best)
{
    ms_solver *s = m->solver;
    m->fitter = &s->whole;
    for (size_t k = 0; k < MS_KEPT_OPTIMA; k++)
        m->optima[k] = (ms_point){m->optima[k].values, INFINITY, false};
    ms_point_copy(m->optima, incumbent && incumbent->deviance < best->deviance ? incumbent : best,
                  s->count);
    m->optima[0].deviance += ms_alias_penalty(m, m->fitter, m->optima);
    bool improved = m->optima[0].deviance == INFINITY;
    if (improved)
        MS_TRY(run_starts(m, STARTS_ON_ALL_ROWS));
    MS_TRY(follow_residuals(m, &improved));
    return improved ? polish_optima(m, plan, incumbent, best) : MODSEL_OK;
}

ms_status ms_solver_search(ms_solver *solver, const ms_solve_plan *plan, const ms_point *incumbent,
                           ms_point *best, ms_solution *solution)
{
    size_t count = solver->count;
    MS_TRY(ms_solver_prepare_search(solver));
    ms_multistart m = {
        .solver = solver,
        .fitter = solver->sample,
        .thorough = plan->starts ? plan->starts >= MIN_THOROUGH_STARTS : !plan->enumerated,
        .random = ms_random_stream((uint64_t)solver->task->options->seed, "starts", plan->stream)};
    for (size_t j = 0; plan->start && j < count; j++)
        m.hint = isnan(plan->start[j]) ? m.hint : plan->start;
    MS_ALLOC(solver->task, solver->arena, m.fixed, (3 + MS_KEPT_OPTIMA) * count);
    MS_ALLOC(solver->task, solver->arena, m.marked, count);
    MS_ALLOC(solver->task, solver->arena, m.fitted, m.fitter->objective.target->rows.count);
    m.draw = m.fixed + count;
    m.point.values = m.draw + count;
    for (size_t k = 0; k < MS_KEPT_OPTIMA; k++)
        m.optima[k] = (ms_point){m.fixed + (3 + k) * count, INFINITY, false};

    m.modulated = has_modulated_sinusoid(&m);
    MS_TRY(run_starts(&m, plan->starts));
    solution->multimodal = has_second_optimum(&m);
    best->deviance = INFINITY;
    const ms_point *last = m.optima[0].deviance < INFINITY ? m.optima : &m.point;
    memcpy(best->values, last->values, count * sizeof(double));
    MS_TRY(polish_optima(&m, plan, incumbent, best));
    if (m.fitter != &solver->whole && last == m.optima)
        MS_TRY(resume_on_all_rows(&m, plan, incumbent, best));
    solution->multimodal |= has_second_optimum(&m);
    solution->uncertain =
        plan->starts == 0 && !is_confirmed(&m) && !is_exact(&m) && !has_single_breakpoint(solver);
    return MODSEL_OK;
}
