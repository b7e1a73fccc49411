/* Multi-start. Each start is the best of a batch of draws, judged with the linear parameters
 * solved. Later starts keep most of the best optimum and redraw one term, which finds several peaks
 * or waves one at a time. When they stop gaining, terms are also started on the bumps and waves
 * that a scan finds in the residuals. */
#include "fit/nonlinear/state.h"

#include "expr/evaluate.h"
#include "fit/nonlinear/sample.h"
#include "fit/nonlinear/scan.h"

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
#define ALIAS_NLL 3.0
/* On many rows a descent is dear, so it is spent only on a feature that noise seldom makes. */
#define CLEAR_SIGNIFICANCE 2.0

enum {
    DRAWS_ON_FEATURE = 16,
    STARTS_ON_FEATURE = 2,
    MAX_SCANNED_VARIABLES = 4,
    /* A fixed number of starts below this is a caller's economy, which a scan would undo. */
    MIN_THOROUGH_STARTS = 50,
    /* The search goes on this many times as long while its best optimum has been reached once. */
    UNCONFIRMED_PATIENCE = 3,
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
    size_t arrivals; /* starts that reached it with at least a whole term drawn anew */
    bool thorough;   /* scans the residuals, and seeks to confirm its optimum */
} search;

/* The penalty, as deviance, on waves beyond the Nyquist limit. So many frequencies lie there that
 * one of them often beats the true one by chance. */
static double alias_penalty(const search *h, const ms_fitter *fitter, const ms_point *point)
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

/* Call it before record(). */
static void count_arrival(search *h, bool independent)
{
    double best = h->optima[0].deviance, deviance = h->point.deviance;
    if (deviance == INFINITY)
        return;
    double gain = best == INFINITY ? INFINITY : ms_fitter_gain(h->fitter, best, deviance);
    if (fabs(gain) <= CONFIRMING_NLL || ms_optima_tie(h->fitter, best, deviance))
        h->arrivals += independent;
    else if (gain > 0)
        h->arrivals = 1;
}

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

/* Keeps a good optimum but for one parameter, or one or two terms: two may have swapped jobs.
 * Returns whether whole terms are open. */
static bool open_part(search *h)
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
    h->point.deviance += alias_penalty(h, h->fitter, &h->point);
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

static bool is_out_of_work(const search *h)
{
    double count = (double)h->solver->count, nodes = (double)h->solver->shape.expr.count;
    return (double)h->fitter->objective.rows_swept * (nodes + count * count / 8) > MOST_WORK;
}

static bool is_exact(const search *h)
{
    return h->optima[0].deviance <= ms_objective_noise(&h->fitter->objective, 0);
}

/* Whether three quarters of the fresh starts agree, on a formula with no wave or break. */
static bool mostly_agrees(const search *h)
{
    const ms_shape *shape = &h->solver->shape;
    return shape->waves.count == 0 && shape->breaks.count == 0 && 4 * h->agreeing >= 3 * h->fresh;
}

/* Keeps the best optimum but for the marked parameters, which are drawn to suit the feature. */
static ms_status start_on_feature(search *h, const ms_feature *feature, bool *improved)
{
    ms_solver *s = h->solver;
    for (size_t start = 0; start < STARTS_ON_FEATURE && !is_out_of_work(h); start++) {
        for (size_t j = 0; j < s->count; j++)
            h->pattern[j] = h->marked[j] ? NAN : h->optima[0].values[j];
        ms_drawer_set_feature(s->drawer, feature);
        pick_start(h, DRAWS_ON_FEATURE);
        ms_drawer_set_feature(s->drawer, NULL);
        MS_TRY(descend_from_start(h));
        bool better, agrees;
        count_arrival(h, true);
        MS_TRY(record(h, &better, &agrees));
        *improved |= better;
    }
    return MODSEL_OK;
}

/* The residuals at `values`, along a subtree at the best optimum. */
static ms_status find_series(search *h, size_t node, const double *values, ms_arena *arena,
                             ms_series *series)
{
    MS_SCRATCH(scratch);
    ms_task *task = h->solver->task;
    ms_expr expr = h->solver->shape.expr;
    const ms_target *target = h->fitter->objective.target;
    const ms_table *table = target->data->table;
    double *abscissa, *fitted;
    MS_ALLOC(task, &scratch, abscissa, target->rows.count);
    MS_ALLOC(task, &scratch, fitted, ms_round_up(target->rows.count, MS_LANES));
    MS_TRY(ms_expr_evaluate(task, ms_expr_subtree(expr, node), h->optima[0].values, table,
                            target->rows, abscissa));
    MS_TRY(ms_expr_evaluate(task, expr, values, table, target->rows, fitted));
    return ms_series_make(task, target, abscissa, fitted, arena, series);
}

static bool is_nonlinear_parameter(const ms_shape *shape, size_t node)
{
    const ms_node *at = &shape->expr.nodes[node];
    return at->op == MS_OP_PARAMETER && !shape->roles[at->index].linear;
}

/* Tries each nonlinear term on each bump along the variable at `variable`, a node. */
static ms_status start_on_bumps(search *h, size_t variable, bool *improved)
{
    MS_SCRATCH(scratch);
    const ms_solver *s = h->solver;
    ms_series series;
    ms_features bumps;
    MS_TRY(find_series(h, variable, h->optima[0].values, &scratch, &series));
    MS_TRY(ms_scan_for_bumps(s->task, &series, &bumps));
    for (ms_feature *bump = bumps.items; bump < bumps.items + bumps.count; bump++) {
        if (bump->significance < 0)
            break;
        memset(h->marked, 0, s->count * sizeof *h->marked);
        for (size_t node = 0; node < s->shape.expr.count; node++) {
            if (!is_nonlinear_parameter(&s->shape, node) ||
                h->marked[s->shape.expr.nodes[node].index])
                continue;
            memset(h->marked, 0, s->count * sizeof *h->marked);
            ms_shape_mark_term(&s->shape, node, h->marked);
            MS_TRY(start_on_feature(h, bump, improved));
        }
    }
    return MODSEL_OK;
}

/* Marks a wave's term, and those that share a nonlinear parameter with it, such as harmonics. */
static void mark_harmonics(search *h, size_t wave)
{
    const ms_shape *shape = &h->solver->shape;
    memset(h->marked, 0, shape->parameter_count * sizeof *h->marked);
    ms_shape_mark_term(shape, wave, h->marked);
    for (size_t node = 0; node < shape->expr.count; node++)
        if (is_nonlinear_parameter(shape, node) && h->marked[shape->expr.nodes[node].index])
            ms_shape_mark_term(shape, node, h->marked);
}

/* Tries the marked terms at each peak of a periodogram along the wave's own argument. Residuals
 * with those terms left out show the wave's aliases; with them in, the waves not yet fitted. */
static ms_status start_on_waves(search *h, size_t wave, bool left_out, bool *improved)
{
    MS_SCRATCH(scratch);
    const ms_solver *s = h->solver;
    for (size_t j = 0; j < s->count; j++)
        h->draw[j] =
            left_out && h->marked[j] && s->shape.roles[j].linear ? 0 : h->optima[0].values[j];
    ms_series series;
    ms_features peaks;
    MS_TRY(find_series(h, wave - 1, h->draw, &scratch, &series));
    MS_TRY(ms_scan_for_waves(s->task, &series, ms_drawer_nyquist(s->drawer), &peaks));
    bool many_rows = s->sample != &s->whole;
    for (ms_feature *peak = peaks.items; peak < peaks.items + peaks.count; peak++) {
        if (many_rows && left_out && fabs(peak->cycles - series.span / (2 * M_PI)) < 0.5)
            h->arrivals++;
        else if (!many_rows || peak->significance > CLEAR_SIGNIFICANCE)
            MS_TRY(start_on_feature(h, peak, improved));
    }
    return MODSEL_OK;
}

/* One scan of the best optimum's residuals, for each wave and along each variable. */
static ms_status start_on_residuals(search *h, bool *improved)
{
    const ms_shape *shape = &h->solver->shape;
    *improved = false;
    if (!h->thorough || h->optima[0].deviance == INFINITY || is_exact(h) || mostly_agrees(h) ||
        is_out_of_work(h) || shape->linear.count == shape->parameter_count)
        return MODSEL_OK;
    for (size_t k = 0; k < shape->waves.count; k++) {
        mark_harmonics(h, shape->waves.items[k]);
        MS_TRY(start_on_waves(h, shape->waves.items[k], true, improved));
        MS_TRY(start_on_waves(h, shape->waves.items[k], false, improved));
    }
    uint32_t columns[MAX_SCANNED_VARIABLES];
    size_t count = ms_list_variables(shape->expr, MAX_SCANNED_VARIABLES, columns);
    for (size_t node = 0, k = 0; k < count; node++)
        if (shape->expr.nodes[node].op == MS_OP_VARIABLE &&
            shape->expr.nodes[node].index == columns[k]) {
            MS_TRY(start_on_bumps(h, node, improved));
            k++;
        }
    return MODSEL_OK;
}

/* Scans again for as long as that gains, since each feature may hide a weaker one. */
static ms_status follow_residuals(search *h, bool *improved)
{
    for (bool again = true; again; *improved |= again)
        MS_TRY(start_on_residuals(h, &again));
    return MODSEL_OK;
}

/* Whether a search with no set number of starts may stop. */
static bool has_settled(const search *h, size_t idle, size_t patience)
{
    if (is_out_of_work(h))
        return true;
    if (h->optima[0].deviance == INFINITY)
        return h->failed_draws > MOST_FAILED_DRAWS;
    bool unanimous = h->fresh >= 12 && mostly_agrees(h);
    return unanimous || (is_exact(h) && idle >= 8) ||
           idle >= patience * (h->thorough && h->arrivals == 1 ? UNCONFIRMED_PATIENCE : 1);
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
        bool independent = true;
        if (hops && fast && h->point.deviance < INFINITY)
            open_wave(h);
        else if (hops)
            independent = open_part(h);
        pick_start(h, batch_size(h, round, starts > 0));
        MS_TRY(descend_from_start(h));
        bool improved, agrees;
        count_arrival(h, independent);
        MS_TRY(record(h, &improved, &agrees));
        h->agreeing = (improved ? 0 : h->agreeing) + (agrees && !hops);
        h->fresh += !hops;
        if (!improved && idle == patience / 4 && h->fitter == &s->whole) {
            MS_TRY(follow_residuals(h, &improved));
            h->agreeing = improved ? 0 : h->agreeing;
        }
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

static bool has_second_optimum(const search *h)
{
    for (size_t k = 1; k < KEPT_OPTIMA; k++)
        if (h->optima[k].converged)
            return true;
    return false;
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

/* A sample can miss a narrow line or a weak wave, and what suits it may be impossible on some other
 * row. `best` is the sample's optimum, polished. */
static ms_status resume_on_all_rows(search *h, const ms_solve_plan *plan, const ms_point *rival,
                                    ms_point *best)
{
    ms_solver *s = h->solver;
    h->fitter = &s->whole;
    for (size_t k = 0; k < KEPT_OPTIMA; k++)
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
    search h = {.solver = s,
                .fitter = s->sample,
                .thorough = plan->starts ? plan->starts >= MIN_THOROUGH_STARTS : !plan->enumerated,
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
    solution->multimodal = has_second_optimum(&h);
    best->deviance = INFINITY;
    const ms_point *last = h.optima[0].deviance < INFINITY ? h.optima : &h.point;
    memcpy(best->values, last->values, count * sizeof(double));
    MS_TRY(polish_optima(&h, plan, rival, best));
    if (h.fitter != &s->whole && last == h.optima)
        MS_TRY(resume_on_all_rows(&h, plan, rival, best));
    solution->multimodal |= has_second_optimum(&h);
    solution->uncertain =
        plan->starts == 0 && h.arrivals == 1 && !is_exact(&h) && !has_lone_break(s);
    return MODSEL_OK;
}
