#include "search/linear/moves.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

static void factor_current(ms_term_walker *s)
{
    ms_subset_select(s->problem, s->model, s->runs, &s->current);
    ms_givens_reduce(&s->current, s->current.columns);
}

/* Projects out some columns. They remain as zeros, so that every term keeps its position. */
static void project_out(ms_term_walker *s, ms_column_run run)
{
    const ms_column_run all = {0, s->residual.columns}, after = {run.count, all.count};
    ms_givens_select(&s->residual, 0, (ms_column_run[]){run, all}, 2, &s->scratch);
    ms_givens_reduce(&s->scratch, run.count);
    ms_givens_select(&s->scratch, ms_givens_rank(&s->scratch, run.count), &after, 1, &s->residual);
}

static void update_residual(ms_term_walker *s)
{
    const ms_givens_qr *full = &s->problem->full;
    if (s->fitted == SIZE_MAX) {
        size_t rank = ms_givens_rank(full, s->problem->intercept);
        ms_givens_select(full, rank, &(ms_column_run){0, full->columns}, 1, &s->residual);
        s->fitted = 0;
    }
    for (; s->fitted < s->model.count; s->fitted++)
        project_out(s, s->problem->runs[s->model.items[s->fitted]]);
}

static void score_additions(ms_term_walker *s)
{
    update_residual(s);
    ms_givens_add_rss(&s->residual, s->values, s->work);
    const double rss = ms_givens_rss(&s->residual, 0);
    for (ms_move *move = s->moves; move < s->moves + s->move_count; move++) {
        const ms_column_run run = s->problem->runs[move->term];
        if (s->present[move->term])
            continue;
        double deviance = run.count == 1 ? rss - s->values[run.first] : NAN;
        move->fit = (ms_subset_fit){NAN, deviance, s->fit.rank + 1};
        if (deviance >= MS_CANCELLATION_RATIO * rss)
            continue;
        ms_givens_select(&s->residual, 0, &run, 1, &s->trial);
        ms_givens_reduce(&s->trial, run.count);
        move->fit = (ms_subset_fit){NAN, s->trial.tail, s->fit.rank + s->trial.rows};
    }
}

static void score_wide_additions(ms_term_walker *s)
{
    const ms_column_run *runs = s->problem->runs;
    if (s->fitted == SIZE_MAX) {
        ms_gram_schmidt_start(&s->wide);
        s->fitted = 0;
    }
    for (; s->fitted < s->model.count; s->fitted++)
        if (runs[s->model.items[s->fitted]].count > 0)
            ms_gram_schmidt_add(&s->wide, runs[s->model.items[s->fitted]].first,
                                s->is_greedy && s->fitted + 1 == s->model.count);
    for (ms_move *move = s->moves; move < s->moves + s->move_count; move++) {
        if (s->present[move->term])
            continue;
        const ms_column_run run = runs[move->term];
        double rss = run.count > 0 ? ms_gram_schmidt_rss_with(&s->wide, run.first) : NAN;
        move->fit = isnan(rss) ? (ms_subset_fit){NAN, s->wide.rss, s->fit.rank}
                               : (ms_subset_fit){NAN, rss, s->fit.rank + 1};
    }
}

static void score_drops(ms_term_walker *s)
{
    factor_current(s);
    const ms_givens_qr *current = &s->current;
    bool regular = current->rows == current->columns;
    if (regular)
        ms_givens_drop_rss(current, s->values, s->work);
    for (ms_move *move = s->moves; move < s->moves + s->move_count; move++) {
        if (!s->present[move->term])
            continue;
        size_t first = s->problem->intercept;
        for (const uint32_t *term = s->model.items; *term != move->term; term++)
            first += s->problem->runs[*term].count;
        size_t next = first + s->problem->runs[move->term].count;
        if (regular && next == first + 1) {
            move->fit = (ms_subset_fit){NAN, current->tail + s->values[first], current->rows - 1};
            continue;
        }
        size_t before = ms_givens_rank(current, first);
        ms_givens_select(current, before, &(ms_column_run){next, current->columns - next}, 1,
                         &s->scratch);
        ms_givens_reduce(&s->scratch, s->scratch.columns);
        move->fit = (ms_subset_fit){NAN, s->scratch.tail, before + s->scratch.rows};
    }
}

/* Scores deletions by downdating. Returns false, with no effect, if the model is collinear. */
static bool downdate_drops(ms_term_walker *s)
{
    if (!s->downdate.valid) {
        factor_current(s);
        if (s->current.rows < s->current.columns)
            return false;
        ms_downdate_start(&s->downdate, &s->current);
    }
    ms_downdate_drop_rss(&s->downdate, s->values);
    const size_t intercept = s->problem->intercept;
    for (size_t m = 0, position = 0; m < s->move_count; m++) {
        while (s->model.items[position] != s->moves[m].term)
            position++;
        s->moves[m].fit = (ms_subset_fit){NAN, s->downdate.rss + s->values[intercept + position],
                                          s->downdate.count - 1};
    }
    return true;
}

/* Writes the model with `term` added or dropped. `list` may be the model itself. */
static void toggle(const ms_term_walker *s, uint32_t term, ms_term_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < s->model.count; i++)
        if (s->model.items[i] != term)
            list->items[count++] = s->model.items[i];
    if (!s->present[term])
        list->items[count++] = term;
    list->count = count;
}

static ms_status evaluate_move(const ms_worker *worker, size_t item, void *state)
{
    MS_SCRATCH(scratch);
    const ms_term_walker *s = state;
    ms_term_list terms = {0};
    MS_ALLOC(worker->task, &scratch, terms.items, s->model.count + 1);
    toggle(s, s->moves[item].term, &terms);
    return ms_subset_evaluate(s->problem, worker->task, terms, s->eta, NULL, &s->moves[item].fit);
}

ms_status ms_term_walker_score_moves(ms_term_walker *s, bool adding, bool dropping)
{
    const ms_term_search *search = s->problem->search;
    const size_t count = search->base.terms->count;
    memcpy(s->needed, search->forced, count * sizeof *s->needed);
    for (size_t i = 0; i < s->model.count; i++)
        for (size_t m = 0; m < search->margins[s->model.items[i]].count; m++)
            s->needed[search->margins[s->model.items[i]].items[m]] = true;
    adding &= s->model.count < search->max_terms;
    s->move_count = 0;
    for (uint32_t t = 0; t < count; t++)
        if (s->present[t] ? dropping && !s->needed[t]
                          : adding && ms_term_search_supports(search, s->present, t))
            s->moves[s->move_count++].term = t;
    if (!ms_subset_uses_qr(s->problem))
        return ms_parallel_for(
            s->task, &(ms_loop){.count = s->move_count, .body = evaluate_move, .state = s});
    if (adding && s->wide.full)
        score_wide_additions(s);
    else if (adding)
        score_additions(s);
    if (dropping && !(s->downdate.response && downdate_drops(s)))
        score_drops(s);
    const ms_subset_fit *leader = NULL;
    for (ms_move *move = s->moves; move < s->moves + s->move_count; move++) {
        ms_subset_fit *fit = &move->fit;
        const bool competes =
            s->is_greedy && !s->present[move->term] && fit->rank == s->fit.rank + 1;
        if (competes && leader && fit->deviance >= leader->deviance) {
            fit->score = INFINITY;
            continue;
        }
        MS_TRY(ms_subset_score(s->problem, s->task, fit->deviance, fit->rank, &fit->score));
        leader = competes && isfinite(fit->score) ? fit : leader;
    }
    return ms_task_poll(s->task);
}

ms_status ms_term_walker_take(ms_term_walker *s, ms_move move)
{
    for (size_t position = 0; s->downdate.valid && position < s->model.count; position++)
        if (s->model.items[position] == move.term)
            ms_downdate_drop(&s->downdate, s->problem->intercept + position);
    toggle(s, move.term, &s->model);
    if (s->present[move.term])
        s->fitted = SIZE_MAX;
    s->present[move.term] ^= true;
    s->fit = move.fit;
    if (s->problem->least_squares || s->problem->needs_learners)
        return MODSEL_OK;
    ms_subset_fit again;
    return ms_subset_evaluate(s->problem, s->task, s->model, s->eta, s->eta, &again);
}

static ms_status allocate_factors(ms_term_walker *s, ms_arena *arena)
{
    const ms_givens_qr *full = &s->problem->full;
    const size_t max_width = s->problem->max_width,
                 rank = full->rows < full->columns ? full->rows : full->columns;
    if (max_width == 1 && ms_gram_schmidt_suits(full, s->problem->intercept))
        MS_TRY(ms_gram_schmidt_new(s->task, full, s->problem->intercept, arena, &s->wide));
    else
        MS_TRY(ms_givens_new(s->task, full->rows, full->columns, arena, &s->residual));
    MS_TRY(ms_givens_new(s->task, full->rows, full->columns, arena, &s->current));
    MS_TRY(ms_givens_new(s->task, full->rows, full->columns + max_width, arena, &s->scratch));
    MS_TRY(ms_givens_new(s->task, full->rows, max_width, arena, &s->trial));
    MS_ALLOC(s->task, arena, s->values, full->columns);
    MS_ALLOC(s->task, arena, s->work, rank * rank + full->columns);
    return MODSEL_OK;
}

ms_status ms_term_walker_init(ms_term_walker *s, ms_task *task, const ms_subset_problem *problem,
                              bool from_full, ms_arena *arena)
{
    const size_t count = problem->term_count;
    *s = (ms_term_walker){.problem = problem, .task = task, .fitted = SIZE_MAX};
    MS_ALLOC(task, arena, s->model.items, count);
    MS_ALLOC(task, arena, s->present, count);
    MS_ALLOC(task, arena, s->needed, count);
    MS_ALLOC(task, arena, s->moves, count);
    MS_ALLOC(task, arena, s->runs, count + 1);
    for (uint32_t t = 0; t < count; t++) {
        s->present[t] = from_full || problem->search->forced[t];
        if (s->present[t])
            s->model.items[s->model.count++] = t;
    }
    if (!ms_subset_uses_qr(s->problem)) {
        MS_ALLOC(task, arena, s->eta, problem->row_count);
        s->eta[0] = NAN;
        return ms_subset_evaluate(problem, task, s->model, NULL, s->eta, &s->fit);
    }
    MS_TRY(allocate_factors(s, arena));
    if (from_full && problem->min_width == 1 && problem->max_width == 1)
        MS_TRY(ms_downdate_new(task, &problem->full, arena, &s->downdate));
    factor_current(s);
    s->fit = (ms_subset_fit){NAN, s->current.tail, s->current.rows};
    return ms_subset_score(problem, task, s->fit.deviance, s->fit.rank, &s->fit.score);
}
