/* Multi-start. Each start is the best of a batch of draws, judged with the linear parameters
 * solved. Later starts keep most of the best optimum and redraw one term, which finds several peaks
 * or waves one at a time. When they stop gaining, terms are also started on the bumps and waves
 * that a scan finds in the residuals. */
#include "fit/nonlinear/multistart.h"

#include "expr/evaluate.h"

#include <math.h>
#include <string.h>

#define SCREENING_TOLERANCE 1e-9
/* On a sample of the rows, an optimum this far behind in nll may still win on all of them. */
#define WITHIN_REACH 5.0
/* Rows swept times the work of a row, at which a search with no set number of starts gives up. */
#define MOST_WORK 4e9
/* An optimum this near to the best in nll confirms it, as on a ridge that no descent finishes. */
#define CONFIRMING_NLL 0.1
/* What a wave beyond the Nyquist limit must gain in nll, besides the log of its excess. On nearly
 * even rows an alias gains half a chi-square by chance, and that passes 3 once in 70 times. */
#define ALIAS_NLL                                                                                  \
    3.0 /* An optimum this far ahead in nll of all before it has fitted more than noise. */
#define DECISIVE_NLL 10.0

enum {
    /* A fixed number of starts below this is a caller's economy, which a scan would undo. */
    MIN_THOROUGH_STARTS = 50,
    /* The search goes on this many times as long while its best optimum has been reached once. */
    UNCONFIRMED_PATIENCE = 3,
    SCREENING_EVALUATIONS = 40,
    MOST_PATIENCE = 240,
    STARTS_ON_ALL_ROWS = 6,
    MOST_FAILED_DRAWS = 2000
};

/* The penalty, as deviance, on waves beyond the Nyquist limit. So many frequencies lie there that
 * one of them often beats the true one by chance. */
static double alias_penalty(const ms_multistart *h, const ms_fitter *fitter, const ms_point *point)
{
    const ms_solver *s = h->solver;
    double nll = 0;
    for (size_t k = 0; h->thorough && k < s->shape.waves.count; k++) {
        double excess = ms_drawer_count_cycles(s->drawer, s->shape.waves.items[k], point->values) /
                        ms_drawer_nyquist(s->drawer);
        nll += excess > 1 ? ALIAS_NLL + log(excess) : 0;
    }
    if (nll == 0 || point->deviance == INFINITY)
        return 0;
    const ms_target *target = fitter->objective.target;
    double rows = (double)target->rows.count;
    return ms_target_dispersion(target, point->deviance) *
           (ms_data_estimates_variance(target->data) ? rows * expm1(2 * nll / rows) : 2 * nll);
}

static void count_arrival(ms_multistart *h, bool independent)
{
    double best = h->optima[0].deviance, deviance = h->point.deviance;
    if (deviance == INFINITY)
        return;
    double gain = best == INFINITY ? INFINITY : ms_fitter_gain(h->fitter, best, deviance);
    if (fabs(gain) <= CONFIRMING_NLL || ms_optima_tie(h->fitter, best, deviance))
        h->arrivals += independent;
    else if (gain > 0) {
        h->arrivals = 1;
        h->lead = gain;
        h->misfit = NAN;
    }
}

static ms_status record(ms_multistart *h, bool *improved, bool *agrees)
{
    size_t count = h->solver->count, place = 0;
    const ms_point *point = &h->point;
    *improved = *agrees = false;
    if (point->deviance == INFINITY)
        return MODSEL_OK;
    for (; place < MS_KEPT_OPTIMA; place++) {
        ms_point *kept = &h->optima[place];
        if (ms_optima_tie(h->fitter, point->deviance, kept->deviance)) {
            bool prefers = false;
            *agrees = place == 0;
            if (place == 0)
                MS_TRY(ms_solver_prefers(h->solver, h->fitter, h->hint, point->values, kept->values,
                                         &prefers));
            if (prefers)
                ms_point_copy(kept, point, count);
            return MODSEL_OK;
        }
        if (point->deviance < kept->deviance)
            break;
    }
    if (place == MS_KEPT_OPTIMA)
        return MODSEL_OK;
    *improved =
        place == 0 && !(ms_fitter_gain(h->fitter, h->optima[0].deviance, point->deviance) < 0.01);
    *agrees = place == 0;
    for (size_t later = MS_KEPT_OPTIMA - 1; later > place; later--)
        ms_point_copy(&h->optima[later], &h->optima[later - 1], count);
    ms_point_copy(&h->optima[place], point, count);
    return MODSEL_OK;
}

/* Keeps a good optimum but for one parameter, or one or two terms: two may have swapped jobs.
 * Returns whether whole terms are open. */
static bool open_part(ms_multistart *h)
{
    const ms_shape *shape = &h->solver->shape;
    size_t count = shape->parameter_count;
    const ms_point *from = &h->optima[ms_random_below(&h->random, 4) == 0];
    from = from->deviance < INFINITY ? from : h->optima;
    memset(h->marked, 0, count * sizeof *h->marked);
    uint64_t kind = ms_random_below(&h->random, 6);
    for (int parts = kind < 2 ? 2 : 1; parts > 0;) {
        size_t node = ms_random_below(&h->random, shape->expr.count);
        const ms_node *at = &shape->expr.nodes[node];
        if (at->op != MS_OP_PARAMETER || shape->roles[at->index].linear)
            continue;
        h->marked[at->index] = true;
        if (kind < 4)
            ms_shape_mark_term(shape, node, h->marked);
        parts--;
    }
    for (size_t j = 0; j < count; j++)
        h->pattern[j] = h->marked[j] ? NAN : from->values[j];
    return kind < 4;
}

/* Keeps the last optimum but for one wave. */
static void open_wave(ms_multistart *h)
{
    const ms_shape *shape = &h->solver->shape;
    memset(h->marked, 0, shape->parameter_count * sizeof *h->marked);
    ms_shape_mark_subtree(
        shape, shape->waves.items[ms_random_below(&h->random, shape->waves.count)], h->marked);
    for (size_t j = 0; j < shape->parameter_count; j++)
        h->pattern[j] = h->marked[j] ? NAN : h->point.values[j];
}

static size_t batch_size(const ms_multistart *h, size_t round, bool economical)
{
    static const size_t sizes[] = {24, 8, 2, 12, 1};
    size_t size =
        economical ? sizes[round % MS_COUNT_OF(sizes)] / 4 + 1 : sizes[round % MS_COUNT_OF(sizes)];
    /* A wave's basin is about one cycle wide. */
    double cycles = ms_drawer_cycles(h->solver->drawer);
    return size + (size_t)(economical ? cycles / 4 : round < 16 ? cycles : cycles / 4);
}

static void pick_start(ms_multistart *h, size_t draws)
{
    size_t bytes = h->solver->count * sizeof(double);
    h->point.deviance = INFINITY;
    for (size_t tried = 0, finite = 0; finite < draws && tried < 4 * draws + 8; tried++) {
        memcpy(h->draw, h->pattern, bytes);
        ms_draw(h->solver->drawer, &h->random, true, h->draw);
        double deviance = ms_fitter_complete(h->fitter, h->draw);
        finite += deviance < INFINITY;
        h->failed_draws += deviance == INFINITY;
        if (deviance < h->point.deviance)
            deviance += ms_fitter_doubt(h->fitter, h->draw, deviance);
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
    if (!h->point.converged && h->point.deviance < 1.02 * h->optima[0].deviance)
        ms_descend(h->fitter, &descent, &h->point);
    if (s->shape.jumps && h->point.deviance < h->optima[0].deviance)
        MS_TRY(ms_solver_move_breaks(s, h->fitter, true, &h->point));
    if (h->point.deviance < h->optima[MS_KEPT_OPTIMA - 1].deviance)
        h->point.deviance += ms_fitter_doubt(h->fitter, h->point.values, h->point.deviance);
    h->point.deviance += alias_penalty(h, h->fitter, &h->point);
    return ms_solver_status(s);
}

ms_status ms_multistart_try(ms_multistart *h, size_t draws, bool independent, bool *improved,
                            bool *agrees)
{
    pick_start(h, draws);
    MS_TRY(descend_from_start(h));
    count_arrival(h, independent);
    return record(h, improved, agrees);
}

static ms_status refocus(ms_multistart *h)
{
    const ms_target *target = h->solver->sample->objective.target;
    MS_TRY(ms_expr_evaluate(h->solver->task, h->solver->shape.expr, h->optima[0].values,
                            target->data->table, target->rows, h->fitted));
    ms_drawer_focus(h->solver->drawer, h->fitted);
    return MODSEL_OK;
}

bool ms_multistart_is_spent(const ms_multistart *h)
{
    double count = (double)h->solver->count, nodes = (double)h->solver->shape.expr.count;
    return (double)h->fitter->objective.rows_swept * (nodes + count * count / 8) > MOST_WORK;
}

static bool is_exact(const ms_multistart *h)
{
    return h->optima[0].deviance <= ms_objective_noise(&h->fitter->objective, 0);
}

/* Whether three quarters of the fresh starts agree, on a formula with no wave or break. */
static bool mostly_agrees(const ms_multistart *h)
{
    const ms_shape *shape = &h->solver->shape;
    return shape->waves.count == 0 && shape->breaks.count == 0 && 4 * h->agreeing >= 3 * h->fresh;
}

/* Whether the best optimum was reached again, or is decisively ahead and leaves only noise. No
 * periodogram covers a modulated wave, and starts that keep part of one return too easily to count.
 */
static bool is_confirmed(const ms_multistart *h)
{
    size_t arrivals = h->modulated ? h->agreeing : h->arrivals;
    return arrivals > 1 || (h->misfit < MS_MISFIT_SIGNIFICANCE && h->lead > DECISIVE_NLL);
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
            bool sum = shape->expr.nodes[i].op == MS_OP_ADD || shape->expr.nodes[i].op == MS_OP_SUB;
            if (sum && shape->branches[i].has_variable && shape->branches[i].has_parameter)
                return true;
        }
    }
    return false;
}

/* Scans again for as long as that gains, since each feature may hide a weaker one. */
static ms_status follow_residuals(ms_multistart *h, bool *improved)
{
    bool again = h->thorough && h->optima[0].deviance < INFINITY &&
                 (!mostly_agrees(h) || has_peak(&h->solver->shape)) &&
                 h->solver->shape.linear.count < h->solver->count;
    while (again && !is_exact(h) && !ms_multistart_is_spent(h)) {
        again = false;
        MS_TRY(ms_start_on_residuals(h, &again));
        *improved |= again;
        h->agreeing = again ? 0 : h->agreeing;
    }
    return MODSEL_OK;
}

/* Whether a search with no set number of starts may stop. */
static bool has_settled(const ms_multistart *h, size_t idle, size_t patience)
{
    if (ms_multistart_is_spent(h))
        return true;
    if (h->optima[0].deviance == INFINITY)
        return h->failed_draws > MOST_FAILED_DRAWS;
    bool unanimous = h->fresh >= 12 && mostly_agrees(h);
    return unanimous || (is_exact(h) && idle >= 8) ||
           idle >= patience * (h->thorough && !is_confirmed(h) ? UNCONFIRMED_PATIENCE : 1);
}

static ms_status run_starts(ms_multistart *h, size_t starts)
{
    ms_solver *s = h->solver;
    size_t curved = s->count - s->shape.linear.count, idle = 0;
    size_t patience = curved * 24 + 16 < MOST_PATIENCE ? curved * 24 + 16 : MOST_PATIENCE;
    bool focused = false, has_trend_and_wave = s->shape.waves.count > 0 && curved > 2;
    for (size_t round = 0; starts ? round < starts : !has_settled(h, idle, patience); round++) {
        bool hops = curved > 1 && round >= 4 && round % 3 != 0 && h->optima[0].deviance < INFINITY;
        for (size_t j = 0; j < s->count; j++)
            h->pattern[j] = h->hint && round % 2 == 0 && !isnan(h->hint[j])
                                ? ms_fitter_clamp(h->fitter, j, h->hint[j])
                                : NAN;
        if (hops && !focused && curved > 2)
            MS_TRY(refocus(h));
        focused |= hops;
        /* A slow wave can take a curved trend's job, and then no fast one ever gets its own. So
         * now and then a fresh start and its two hops do without slow ones. */
        bool fast = has_trend_and_wave && round / 3 % 3 == 2;
        ms_drawer_keep_waves_fast(s->drawer, fast);
        bool independent = true;
        if (hops && fast && h->point.deviance < INFINITY)
            open_wave(h);
        else if (hops)
            independent = open_part(h);
        bool improved, agrees;
        MS_TRY(ms_multistart_try(h, batch_size(h, round, starts > 0), independent, &improved,
                                 &agrees));
        h->agreeing = (improved ? 0 : h->agreeing) + (agrees && !hops);
        h->fresh += !hops;
        if (!improved && idle == patience / 4 && h->fitter == &s->whole)
            MS_TRY(follow_residuals(h, &improved));
        idle = improved ? 0 : idle + 1;
        focused &= !improved;
    }
    ms_drawer_keep_waves_fast(s->drawer, false);
    return MODSEL_OK;
}

/* The scan of a lone break ends in the same place from anywhere. */
static bool has_lone_break(const ms_solver *s)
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

static ms_status polish_optima(ms_multistart *h, const ms_solve_plan *plan, const ms_point *rival,
                               ms_point *best)
{
    ms_solver *s = h->solver;
    bool sampled = h->fitter != &s->whole;
    double leader = h->optima[0].deviance, known = INFINITY, to_beat = INFINITY;
    if (rival)
        known =
            sampled ? ms_objective_deviance(&h->fitter->objective, rival->values) : rival->deviance;
    for (ms_point *point = h->optima; point < h->optima + MS_KEPT_OPTIMA; point++) {
        double behind = ms_fitter_gain(h->fitter, point->deviance, fmin(leader, known));
        bool open = sampled || (!point->converged && plan->starts == 0) || s->shape.breaks.count;
        open &= !has_lone_break(s);
        bool needed = best->deviance == INFINITY && !rival;
        if (point->deviance == INFINITY ||
            !(needed || (behind <= WITHIN_REACH && (open || point == h->optima))))
            continue;
        MS_TRY(ms_solver_polish(s, plan, point));
        double at_most = point->deviance +
                         ms_fitter_doubt(&s->whole, point->values, point->deviance) +
                         alias_penalty(h, &s->whole, point);
        if (at_most < to_beat && !ms_optima_tie(&s->whole, at_most, to_beat)) {
            ms_point_copy(best, point, s->count);
            to_beat = at_most;
        }
    }
    return best->deviance < INFINITY && !h->hint ? ms_solver_tidy(s, best) : MODSEL_OK;
}

/* Whether the waves of some term have more parameters than one frequency and one phase, as a chirp
 * or a beat has. */
static bool has_modulated_wave(ms_multistart *h)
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

/* A sample can miss a narrow line or a weak wave, and what suits it may be impossible on some other
 * row. `best` is the sample's optimum, polished. */
static ms_status resume_on_all_rows(ms_multistart *h, const ms_solve_plan *plan,
                                    const ms_point *rival, ms_point *best)
{
    ms_solver *s = h->solver;
    h->fitter = &s->whole;
    for (size_t k = 0; k < MS_KEPT_OPTIMA; k++)
        h->optima[k] = (ms_point){h->optima[k].values, INFINITY, false};
    ms_point_copy(h->optima, rival && rival->deviance < best->deviance ? rival : best, s->count);
    h->optima[0].deviance += alias_penalty(h, h->fitter, h->optima);
    bool improved = h->optima[0].deviance == INFINITY;
    if (improved)
        MS_TRY(run_starts(h, STARTS_ON_ALL_ROWS));
    MS_TRY(follow_residuals(h, &improved));
    return improved ? polish_optima(h, plan, rival, best) : MODSEL_OK;
}

ms_status ms_solver_search(ms_solver *solver, const ms_solve_plan *plan, const ms_point *rival,
                           ms_point *best, ms_solution *solution)
{
    ms_solver *s = solver;
    size_t count = s->count;
    MS_TRY(ms_solver_prepare_search(s));
    ms_multistart h = {
        .solver = s,
        .fitter = s->sample,
        .thorough = plan->starts ? plan->starts >= MIN_THOROUGH_STARTS : !plan->enumerated,
        .random = ms_random_stream((uint64_t)s->task->options->seed, "starts", plan->stream)};
    for (size_t j = 0; plan->start && j < count; j++)
        h.hint = isnan(plan->start[j]) ? h.hint : plan->start;
    MS_ALLOC(s->task, s->arena, h.pattern, (3 + MS_KEPT_OPTIMA) * count);
    MS_ALLOC(s->task, s->arena, h.marked, count);
    MS_ALLOC(s->task, s->arena, h.fitted, h.fitter->objective.target->rows.count);
    h.draw = h.pattern + count;
    h.point.values = h.draw + count;
    for (size_t k = 0; k < MS_KEPT_OPTIMA; k++)
        h.optima[k] = (ms_point){h.pattern + (3 + k) * count, INFINITY, false};

    h.modulated = has_modulated_wave(&h);
    MS_TRY(run_starts(&h, plan->starts));
    solution->multimodal = has_second_optimum(&h);
    best->deviance = INFINITY;
    const ms_point *last = h.optima[0].deviance < INFINITY ? h.optima : &h.point;
    memcpy(best->values, last->values, count * sizeof(double));
    MS_TRY(polish_optima(&h, plan, rival, best));
    if (h.fitter != &s->whole && last == h.optima)
        MS_TRY(resume_on_all_rows(&h, plan, rival, best));
    solution->multimodal |= has_second_optimum(&h);
    solution->uncertain =
        plan->starts == 0 && !is_confirmed(&h) && !is_exact(&h) && !has_lone_break(s);
    return MODSEL_OK;
}
