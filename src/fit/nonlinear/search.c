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
static bool resample_part(ms_multistart *h)
{
    const ms_shape *shape = &h->solver->shape;
    size_t count = shape->parameter_count;
    const ms_point *from = &h->optima[ms_random_below(&h->random, 4) == 0];
    from = from->deviance < INFINITY ? from : h->optima;
    memset(h->marked, 0, count * sizeof *h->marked);
    enum { TWO_TERMS, ONE_TERM, ONE_PARAMETER };
    uint64_t kind = ms_random_below(&h->random, 6) / 2;
    for (int parts = kind == TWO_TERMS ? 2 : 1; parts > 0;) {
        size_t node = ms_random_below(&h->random, shape->expr.count);
        if (!ms_shape_is_nonlinear_parameter(shape, node))
            continue;
        h->marked[shape->expr.nodes[node].index] = true;
        if (kind != ONE_PARAMETER)
            ms_shape_mark_term(shape, node, h->marked);
        parts--;
    }
    for (size_t j = 0; j < count; j++)
        h->fixed[j] = h->marked[j] ? NAN : from->values[j];
    return kind != ONE_PARAMETER;
}

/* Resamples one sinusoid of the last optimum. */
static void resample_sinusoid(ms_multistart *h)
{
    const ms_shape *shape = &h->solver->shape;
    memset(h->marked, 0, shape->parameter_count * sizeof *h->marked);
    ms_shape_mark_subtree(
        shape, shape->waves.items[ms_random_below(&h->random, shape->waves.count)], h->marked);
    for (size_t j = 0; j < shape->parameter_count; j++)
        h->fixed[j] = h->marked[j] ? NAN : h->point.values[j];
}

/* Batch sizes alternate, since large batches give better starts and small ones more varied. */
static size_t batch_size(const ms_multistart *h, size_t round, bool economical)
{
    static const size_t sizes[] = {24, 8, 2, 12, 1};
    size_t size = sizes[round % MS_COUNT_OF(sizes)];
    size = economical ? size / 4 + 1 : size;
    /* The basin of attraction of a frequency is about one cycle wide. */
    double cycles = ms_sampler_max_cycles(h->solver->sampler);
    return size + (size_t)(economical ? cycles / 4 : round < EARLY_ROUNDS ? cycles : cycles / 4);
}

static ms_status focus_on_residuals(ms_multistart *h)
{
    const ms_target *target = h->solver->sample->objective.target;
    MS_TRY(ms_expr_evaluate(h->solver->task, h->solver->shape.expr, h->optima[0].values,
                            target->data->table, target->rows, h->fitted));
    ms_sampler_focus(h->solver->sampler, h->fitted);
    return MODSEL_OK;
}

static bool is_exact(const ms_multistart *h)
{
    return h->optima[0].deviance <= ms_objective_noise(&h->fitter->objective, 0);
}

/* Whether three quarters of the fresh starts agree, on a formula with no sinusoid or break. */
static bool mostly_agrees(const ms_multistart *h)
{
    const ms_shape *shape = &h->solver->shape;
    return shape->waves.count == 0 && shape->breaks.count == 0 && 4 * h->agreeing >= 3 * h->fresh;
}

/* Whether the best optimum was reached again, or is far ahead and leaves only noise. A modulated
 * sinusoid needs fresh starts, since those that keep part of it return too easily. */
static bool is_confirmed(const ms_multistart *h)
{
    size_t hits = h->modulated ? h->agreeing : h->hits;
    return hits > 1 || (h->misfit < MS_MISFIT_SIGNIFICANCE && h->lead > DECISIVE_NLL);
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
static ms_status follow_residuals(ms_multistart *h, bool *improved)
{
    bool again = h->thorough && h->optima[0].deviance < INFINITY &&
                 (!mostly_agrees(h) || has_peak(&h->solver->shape)) &&
                 !ms_solver_is_linear(h->solver);
    while (again && !is_exact(h) && !ms_multistart_budget_exhausted(h)) {
        again = false;
        MS_TRY(ms_start_on_residuals(h, &again));
        *improved |= again;
        h->agreeing = again ? 0 : h->agreeing;
    }
    return MODSEL_OK;
}

/* Whether a search with no set number of starts may stop. */
static bool should_stop(const ms_multistart *h, size_t stalled, size_t patience)
{
    if (ms_multistart_budget_exhausted(h))
        return true;
    if (h->optima[0].deviance == INFINITY)
        return h->failed_draws > MAX_FAILED_DRAWS;
    bool consensus = h->fresh >= MIN_CONSENSUS_STARTS && mostly_agrees(h);
    return consensus || (is_exact(h) && stalled >= EXACT_FIT_PATIENCE) ||
           stalled >= patience * (h->thorough && !is_confirmed(h) ? UNCONFIRMED_PATIENCE : 1);
}

static ms_status run_starts(ms_multistart *h, size_t starts)
{
    ms_solver *s = h->solver;
    size_t nonlinear = s->count - s->shape.linear.count, stalled = 0;
    size_t patience = ms_min_size(BASE_PATIENCE + PATIENCE_PER_PARAMETER * nonlinear, MAX_PATIENCE);
    bool focused = false, has_trend = s->shape.waves.count > 0 && nonlinear > 2;
    for (size_t round = 0; starts ? round < starts : !should_stop(h, stalled, patience); round++) {
        bool hops = nonlinear > 1 && round >= FIRST_HOP_ROUND && round % 3 != 0 &&
                    h->optima[0].deviance < INFINITY;
        for (size_t j = 0; j < s->count; j++)
            h->fixed[j] = h->hint && round % 2 == 0 && !isnan(h->hint[j])
                              ? ms_fitter_clamp(h->fitter, j, h->hint[j])
                              : NAN;
        if (hops && !focused && nonlinear > 2)
            MS_TRY(focus_on_residuals(h));
        focused |= hops;
        /* A low frequency can imitate a curved trend and so hide the true one. Every third group of
         * starts therefore excludes low frequencies. */
        bool high_only = has_trend && round / 3 % 3 == 2;
        ms_sampler_exclude_low_frequencies(s->sampler, high_only);
        bool independent = true;
        if (hops && high_only && h->point.deviance < INFINITY)
            resample_sinusoid(h);
        else if (hops)
            independent = resample_part(h);
        bool improved, agrees;
        MS_TRY(ms_multistart_try(h, batch_size(h, round, starts > 0), independent, &improved,
                                 &agrees));
        h->agreeing = (improved ? 0 : h->agreeing) + (agrees && !hops);
        h->fresh += !hops;
        if (!improved && stalled == patience / 4 && h->fitter == &s->whole)
            MS_TRY(follow_residuals(h, &improved));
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

static bool has_second_optimum(const ms_multistart *h)
{
    for (size_t k = 1; k < MS_KEPT_OPTIMA; k++)
        if (h->optima[k].converged)
            return true;
    return false;
}

/* Refines on all the rows each optimum that could still be the best, and chooses among them. */
static ms_status polish_optima(ms_multistart *h, const ms_solve_plan *plan,
                               const ms_point *incumbent, ms_point *best)
{
    ms_solver *s = h->solver;
    bool sampled = h->fitter != &s->whole;
    double lowest = h->optima[0].deviance, known = INFINITY, to_beat = INFINITY;
    if (incumbent)
        known = sampled ? ms_objective_deviance(&h->fitter->objective, incumbent->values)
                        : incumbent->deviance;
    for (ms_point *point = h->optima; point < h->optima + MS_KEPT_OPTIMA; point++) {
        double behind = ms_fitter_gain(h->fitter, point->deviance, fmin(lowest, known));
        bool may_improve =
            sampled || (!point->converged && plan->starts == 0) || s->shape.breaks.count;
        may_improve &= !has_single_breakpoint(s);
        bool needed = best->deviance == INFINITY && !incumbent;
        if (point->deviance == INFINITY ||
            !(needed || (behind <= CONTENDER_NLL && (may_improve || point == h->optima))))
            continue;
        MS_TRY(ms_solver_polish(s, plan, false, point));
        double upper_bound = point->deviance +
                             ms_fitter_rounding_bound(&s->whole, point->values, point->deviance) +
                             ms_alias_penalty(h, &s->whole, point);
        if (upper_bound < to_beat && !ms_optima_tie(&s->whole, upper_bound, to_beat)) {
            ms_point_copy(best, point, s->count);
            to_beat = upper_bound;
        }
    }
    return best->deviance < INFINITY && !h->hint ? ms_solver_canonicalise(s, best) : MODSEL_OK;
}

/* Whether the sinusoids of some term have more parameters than one frequency and one phase, as a
 * chirp or a beat has. */
static bool has_modulated_sinusoid(ms_multistart *h)
{
    const ms_shape *shape = &h->solver->shape;
    for (size_t k = 0; k < shape->waves.count; k++) {
        size_t term = ms_shape_find_term(shape, shape->waves.items[k]), count = 0;
        memset(h->marked, 0, shape->parameter_count * sizeof *h->marked);
        for (size_t i = k; i < shape->waves.count && shape->waves.items[i] <= term; i++)
            ms_shape_mark_subtree(shape, shape->waves.items[i], h->marked);
        for (size_t j = 0; j < shape->parameter_count; j++)
            count += h->marked[j];
        if (count > 2)
            return true;
    }
    return false;
}

/* Continues from `best`, the sample's refined optimum, on all the rows. A sample can miss a narrow
 * peak or a weak sinusoid, and its optimum may not be finite on some other row. */
static ms_status resume_on_all_rows(ms_multistart *h, const ms_solve_plan *plan,
                                    const ms_point *incumbent, ms_point *best)
{
    ms_solver *s = h->solver;
    h->fitter = &s->whole;
    for (size_t k = 0; k < MS_KEPT_OPTIMA; k++)
        h->optima[k] = (ms_point){h->optima[k].values, INFINITY, false};
    ms_point_copy(h->optima, incumbent && incumbent->deviance < best->deviance ? incumbent : best,
                  s->count);
    h->optima[0].deviance += ms_alias_penalty(h, h->fitter, h->optima);
    bool improved = h->optima[0].deviance == INFINITY;
    if (improved)
        MS_TRY(run_starts(h, STARTS_ON_ALL_ROWS));
    MS_TRY(follow_residuals(h, &improved));
    return improved ? polish_optima(h, plan, incumbent, best) : MODSEL_OK;
}

ms_status ms_solver_search(ms_solver *solver, const ms_solve_plan *plan, const ms_point *incumbent,
                           ms_point *best, ms_solution *solution)
{
    size_t count = solver->count;
    MS_TRY(ms_solver_prepare_search(solver));
    ms_multistart h = {
        .solver = solver,
        .fitter = solver->sample,
        .thorough = plan->starts ? plan->starts >= MIN_THOROUGH_STARTS : !plan->enumerated,
        .random = ms_random_stream((uint64_t)solver->task->options->seed, "starts", plan->stream)};
    for (size_t j = 0; plan->start && j < count; j++)
        h.hint = isnan(plan->start[j]) ? h.hint : plan->start;
    MS_ALLOC(solver->task, solver->arena, h.fixed, (3 + MS_KEPT_OPTIMA) * count);
    MS_ALLOC(solver->task, solver->arena, h.marked, count);
    MS_ALLOC(solver->task, solver->arena, h.fitted, h.fitter->objective.target->rows.count);
    h.draw = h.fixed + count;
    h.point.values = h.draw + count;
    for (size_t k = 0; k < MS_KEPT_OPTIMA; k++)
        h.optima[k] = (ms_point){h.fixed + (3 + k) * count, INFINITY, false};

    h.modulated = has_modulated_sinusoid(&h);
    MS_TRY(run_starts(&h, plan->starts));
    solution->multimodal = has_second_optimum(&h);
    best->deviance = INFINITY;
    const ms_point *last = h.optima[0].deviance < INFINITY ? h.optima : &h.point;
    memcpy(best->values, last->values, count * sizeof(double));
    MS_TRY(polish_optima(&h, plan, incumbent, best));
    if (h.fitter != &solver->whole && last == h.optima)
        MS_TRY(resume_on_all_rows(&h, plan, incumbent, best));
    solution->multimodal |= has_second_optimum(&h);
    solution->uncertain =
        plan->starts == 0 && !is_confirmed(&h) && !is_exact(&h) && !has_single_breakpoint(solver);
    return MODSEL_OK;
}
