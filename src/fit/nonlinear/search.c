/* Multi-start. Each start is the best of a batch of draws, judged with the linear parameters
 * solved. Later starts keep most of the best optimum and redraw one term, which finds several peaks
 * or waves one at a time. */
#include "fit/nonlinear/state.h"

#include "expr/evaluate.h"

#include <math.h>
#include <string.h>

#define SCREENING_TOLERANCE 1e-9
/* On a sample of the rows, an optimum this far behind in nll may still win on all of them. */
#define WITHIN_REACH 5.0
/* Rows swept times the work of a row, at which a search with no set number of starts gives up. */
#define MOST_WORK 4e9

enum {
    KEPT_OPTIMA = 3,
    SCREENING_EVALUATIONS = 40,
    MOST_PATIENCE = 240,
    STARTS_ON_ALL_ROWS = 6,
    MOST_FAILED_DRAWS = 2000
};

typedef struct search {
    ms_solver *solver;
    ms_fitter *fitter;
    const double *hint;
    ms_random random;
    ms_point optima[KEPT_OPTIMA]; /* distinct, the best first */
    ms_point point;
    double *pattern; /* what a batch's draws share; NaN where they differ */
    double *draw;
    double *fitted;
    bool *marked;
    size_t agreeing; /* fresh starts that reached the best optimum */
    size_t fresh;
    size_t failed_draws;
} search;

static ms_status record(search *h, bool *improved, bool *agrees)
{
    size_t count = h->solver->count, place = 0;
    const ms_point *point = &h->point;
    *improved = *agrees = false;
    if (point->deviance == INFINITY)
        return MODSEL_OK;
    for (; place < KEPT_OPTIMA; place++) {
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
    if (place == KEPT_OPTIMA)
        return MODSEL_OK;
    *improved =
        place == 0 && !(ms_fitter_gain(h->fitter, h->optima[0].deviance, point->deviance) < 0.01);
    *agrees = place == 0;
    for (size_t later = KEPT_OPTIMA - 1; later > place; later--)
        ms_point_copy(&h->optima[later], &h->optima[later - 1], count);
    ms_point_copy(&h->optima[place], point, count);
    return MODSEL_OK;
}

/* Keeps a good optimum but for one parameter, or one or two terms: two may have swapped jobs. */
static void open_part(search *h)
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
}

/* Keeps the last optimum but for one wave. */
static void open_wave(search *h)
{
    const ms_shape *shape = &h->solver->shape;
    memset(h->marked, 0, shape->parameter_count * sizeof *h->marked);
    ms_shape_mark_subtree(
        shape, shape->waves.items[ms_random_below(&h->random, shape->waves.count)], h->marked);
    for (size_t j = 0; j < shape->parameter_count; j++)
        h->pattern[j] = h->marked[j] ? NAN : h->point.values[j];
}

static size_t batch_size(const search *h, size_t round, bool economical)
{
    static const size_t sizes[] = {24, 8, 2, 12, 1};
    size_t size =
        economical ? sizes[round % MS_COUNT_OF(sizes)] / 4 + 1 : sizes[round % MS_COUNT_OF(sizes)];
    /* A wave's basin is about one cycle wide. */
    double cycles = ms_drawer_cycles(h->solver->drawer);
    return size + (size_t)(economical ? cycles / 4 : round < 16 ? cycles : cycles / 4);
}

static void pick_start(search *h, size_t draws)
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

static ms_status descend_from_start(search *h)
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
    if (h->point.deviance < h->optima[KEPT_OPTIMA - 1].deviance)
        h->point.deviance += ms_fitter_doubt(h->fitter, h->point.values, h->point.deviance);
    return ms_solver_status(s);
}

static ms_status refocus(search *h)
{
    const ms_target *target = h->solver->sample->objective.target;
    MS_TRY(ms_expr_evaluate(h->solver->task, h->solver->shape.expr, h->optima[0].values,
                            target->data->table, target->rows, h->fitted));
    ms_drawer_focus(h->solver->drawer, h->fitted);
    return MODSEL_OK;
}

/* Whether a search with no set number of starts may stop. */
static bool has_settled(const search *h, size_t idle, size_t patience)
{
    const ms_shape *shape = &h->solver->shape;
    const ms_objective *objective = &h->fitter->objective;
    double count = (double)shape->parameter_count, best = h->optima[0].deviance;
    double work = (double)objective->rows_swept * ((double)shape->expr.count + count * count / 8);
    if (work > MOST_WORK)
        return true;
    if (best == INFINITY)
        return h->failed_draws > MOST_FAILED_DRAWS;
    bool smooth = shape->waves.count == 0 && shape->breaks.count == 0;
    bool unanimous = smooth && h->fresh >= 12 && 4 * h->agreeing >= 3 * h->fresh;
    bool exact = best <= ms_objective_noise(objective, 0) && idle >= 8;
    return idle >= patience || unanimous || exact;
}

static ms_status run_starts(search *h, size_t starts)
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
        if (hops && fast && h->point.deviance < INFINITY)
            open_wave(h);
        else if (hops)
            open_part(h);
        pick_start(h, batch_size(h, round, starts > 0));
        MS_TRY(descend_from_start(h));
        bool improved, agrees;
        MS_TRY(record(h, &improved, &agrees));
        idle = improved ? 0 : idle + 1;
        focused &= !improved;
        h->agreeing = (improved ? 0 : h->agreeing) + (agrees && !hops);
        h->fresh += !hops;
    }
    ms_drawer_keep_waves_fast(s->drawer, false);
    return MODSEL_OK;
}

static ms_status polish_optima(search *h, const ms_solve_plan *plan, const ms_point *rival,
                               ms_point *best)
{
    ms_solver *s = h->solver;
    bool sampled = h->fitter != &s->whole;
    double leader = h->optima[0].deviance, known = INFINITY, to_beat = INFINITY;
    if (rival)
        known =
            sampled ? ms_objective_deviance(&h->fitter->objective, rival->values) : rival->deviance;
    for (ms_point *point = h->optima; point < h->optima + KEPT_OPTIMA; point++) {
        double behind = ms_fitter_gain(h->fitter, point->deviance, fmin(leader, known));
        bool open = sampled || (!point->converged && plan->starts == 0) || s->shape.breaks.count;
        /* The scan of a lone break ends in the same place from anywhere. */
        open &= !(s->shape.breaks.count > 0 && s->count - s->shape.linear.count == 1);
        bool needed = best->deviance == INFINITY && !rival;
        if (point->deviance == INFINITY ||
            !(needed || (behind <= WITHIN_REACH && (open || point == h->optima))))
            continue;
        MS_TRY(ms_solver_polish(s, plan, point));
        double at_most =
            point->deviance + ms_fitter_doubt(&s->whole, point->values, point->deviance);
        if (at_most < to_beat && !ms_optima_tie(&s->whole, at_most, to_beat)) {
            ms_point_copy(best, point, s->count);
            to_beat = at_most;
        }
    }
    return best->deviance < INFINITY && !h->hint ? ms_solver_tidy(s, best) : MODSEL_OK;
}

ms_status ms_solver_search(ms_solver *solver, const ms_solve_plan *plan, const ms_point *rival,
                           ms_point *best, ms_solution *solution)
{
    ms_solver *s = solver;
    size_t count = s->count;
    MS_TRY(ms_solver_prepare_search(s));
    search h = {.solver = s,
                .fitter = s->sample,
                .random =
                    ms_random_stream((uint64_t)s->task->options->seed, "starts", plan->stream)};
    for (size_t j = 0; plan->start && j < count; j++)
        h.hint = isnan(plan->start[j]) ? h.hint : plan->start;
    MS_ALLOC(s->task, s->arena, h.pattern, (3 + KEPT_OPTIMA) * count);
    MS_ALLOC(s->task, s->arena, h.marked, count);
    MS_ALLOC(s->task, s->arena, h.fitted, h.fitter->objective.target->rows.count);
    h.draw = h.pattern + count;
    h.point.values = h.draw + count;
    for (size_t k = 0; k < KEPT_OPTIMA; k++)
        h.optima[k] = (ms_point){h.pattern + (3 + k) * count, INFINITY, false};

    MS_TRY(run_starts(&h, plan->starts));
    for (size_t k = 1; k < KEPT_OPTIMA; k++)
        solution->multimodal |= h.optima[k].converged;
    best->deviance = INFINITY;
    const ms_point *last = h.optima[0].deviance < INFINITY ? h.optima : &h.point;
    memcpy(best->values, last->values, count * sizeof(double));
    MS_TRY(polish_optima(&h, plan, rival, best));
    if (best->deviance < INFINITY || rival || last != h.optima || h.fitter == &s->whole)
        return MODSEL_OK;

    /* What suits the sample is impossible on some other row. */
    h.fitter = &s->whole;
    for (size_t k = 0; k < KEPT_OPTIMA; k++)
        h.optima[k].deviance = INFINITY;
    MS_TRY(run_starts(&h, STARTS_ON_ALL_ROWS));
    return polish_optima(&h, plan, rival, best);
}
