#include "search/linear/moves.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

static void reduce_own(ms_term_walker *s)
{
    ms_subset_pick(s->problem, s->model, s->runs, &s->own);
    ms_echelon_reduce(&s->own, s->own.columns);
}

/* Fits some columns of `rest`. They stay in it, as zeros, so that every term keeps its place. */
static void fit_run(ms_term_walker *s, ms_column_run run)
{
    const ms_column_run all = {0, s->rest.columns}, after = {run.count, all.count};
    ms_echelon_pick(&s->rest, 0, (ms_column_run[]){run, all}, 2, &s->spare);
    ms_echelon_reduce(&s->spare, run.count);
    ms_echelon_pick(&s->spare, ms_echelon_rank(&s->spare, run.count), &after, 1, &s->rest);
}

static void update_rest(ms_term_walker *s)
{
    const ms_echelon *whole = &s->problem->whole;
    if (s->fitted == SIZE_MAX) {
        size_t rank = ms_echelon_rank(whole, s->problem->search->base.terms->intercept);
        ms_echelon_pick(whole, rank, &(ms_column_run){0, whole->columns}, 1, &s->rest);
        s->fitted = 0;
    }
    for (; s->fitted < s->model.count; s->fitted++)
        fit_run(s, s->problem->runs[s->model.items[s->fitted]]);
}

static void rotate_additions(ms_term_walker *s)
{
    update_rest(s);
    ms_echelon_gains(&s->rest, s->values, s->work);
    const double rss = ms_echelon_rss(&s->rest, 0);
    for (ms_move *move = s->moves; move < s->moves + s->move_count; move++) {
        const ms_column_run run = s->problem->runs[move->term];
        if (s->present[move->term])
            continue;
        double deviance = run.count == 1 ? rss - s->values[run.first] : NAN;
        move->verdict = (ms_verdict){NAN, deviance, s->verdict.rank + 1};
        if (deviance >= MS_CANCELLING_GAIN * rss)
            continue;
        ms_echelon_pick(&s->rest, 0, &run, 1, &s->trial);
        ms_echelon_reduce(&s->trial, run.count);
        move->verdict = (ms_verdict){NAN, s->trial.tail, s->verdict.rank + s->trial.rows};
    }
}

static void rotate_drops(ms_term_walker *s)
{
    reduce_own(s);
    const ms_echelon *own = &s->own;
    bool regular = own->rows == own->columns;
    if (regular)
        ms_echelon_losses(own, s->values, s->work);
    for (ms_move *move = s->moves; move < s->moves + s->move_count; move++) {
        if (!s->present[move->term])
            continue;
        size_t first = s->problem->search->base.terms->intercept;
        for (const uint32_t *term = s->model.items; *term != move->term; term++)
            first += s->problem->runs[*term].count;
        size_t next = first + s->problem->runs[move->term].count;
        if (regular && next == first + 1) {
            move->verdict = (ms_verdict){NAN, own->tail + s->values[first], own->rows - 1};
            continue;
        }
        size_t before = ms_echelon_rank(own, first);
        ms_echelon_pick(own, before, &(ms_column_run){next, own->columns - next}, 1, &s->spare);
        ms_echelon_reduce(&s->spare, s->spare.columns);
        move->verdict = (ms_verdict){NAN, s->spare.tail, before + s->spare.rows};
    }
}

/* Leaves the moves alone, and returns false, where the model has collinear columns. */
static bool shrink(ms_term_walker *s)
{
    if (!s->shrinking.current) {
        reduce_own(s);
        if (s->own.rows < s->own.columns)
            return false;
        ms_shrinking_start(&s->shrinking, &s->own);
    }
    ms_shrinking_losses(&s->shrinking, s->values);
    const size_t intercept = s->problem->search->base.terms->intercept;
    for (size_t m = 0, place = 0; m < s->move_count; m++) {
        while (s->model.items[place] != s->moves[m].term)
            place++;
        s->moves[m].verdict = (ms_verdict){NAN, s->shrinking.rss + s->values[intercept + place],
                                           s->shrinking.count - 1};
    }
    return true;
}

/* Writes the model with `term` added or dropped, over `list` itself if need be. */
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

static ms_status judge_move(const ms_worker *worker, size_t item, void *state)
{
    MS_SCRATCH(scratch);
    const ms_term_walker *s = state;
    ms_term_list terms = {0};
    MS_ALLOC(worker->task, &scratch, terms.items, s->model.count + 1);
    toggle(s, s->moves[item].term, &terms);
    return ms_subset_judge(s->problem, worker->task, terms, isnan(s->eta[0]) ? NULL : s->eta, NULL,
                           &s->moves[item].verdict);
}

ms_status ms_term_walker_survey(ms_term_walker *s, bool adding, bool dropping)
{
    const ms_term_search *search = s->problem->search;
    const size_t count = search->base.terms->count;
    memcpy(s->needed, search->forced, count * sizeof *s->needed);
    for (size_t i = 0; i < s->model.count; i++)
        for (size_t m = 0; m < search->margins[s->model.items[i]].count; m++)
            s->needed[search->margins[s->model.items[i]].items[m]] = true;
    adding &= s->model.count < search->most_terms;
    s->move_count = 0;
    for (uint32_t t = 0; t < count; t++)
        if (s->present[t] ? dropping && !s->needed[t]
                          : adding && ms_term_search_supports(search, s->present, t))
            s->moves[s->move_count++].term = t;
    if (!ms_subset_problem_rotates(s->problem))
        return ms_parallel_for(s->task,
                               &(ms_loop){.count = s->move_count, .body = judge_move, .state = s});
    if (adding)
        rotate_additions(s);
    if (dropping && !(s->shrinking.response && shrink(s)))
        rotate_drops(s);
    for (ms_move *move = s->moves; move < s->moves + s->move_count; move++)
        MS_TRY(ms_subset_score(s->problem, s->task, move->verdict.deviance, move->verdict.rank,
                               &move->verdict.score));
    return ms_task_poll(s->task);
}

ms_status ms_term_walker_take(ms_term_walker *s, ms_move move)
{
    for (size_t place = 0; s->shrinking.current && place < s->model.count; place++)
        if (s->model.items[place] == move.term)
            ms_shrinking_drop(&s->shrinking, s->problem->search->base.terms->intercept + place);
    toggle(s, move.term, &s->model);
    if (s->present[move.term])
        s->fitted = SIZE_MAX;
    s->present[move.term] ^= true;
    s->verdict = move.verdict;
    if (s->problem->least_squares || s->problem->needs_learners)
        return MODSEL_OK;
    ms_verdict again;
    return ms_subset_judge(s->problem, s->task, s->model, isnan(s->eta[0]) ? NULL : s->eta, s->eta,
                           &again);
}

static ms_status allocate_echelons(ms_term_walker *s, ms_arena *arena)
{
    const ms_echelon *whole = &s->problem->whole;
    const size_t widest = s->problem->widest,
                 rank = whole->rows < whole->columns ? whole->rows : whole->columns;
    MS_TRY(ms_echelon_new(s->task, whole->rows, whole->columns, arena, &s->rest));
    MS_TRY(ms_echelon_new(s->task, whole->rows, whole->columns, arena, &s->own));
    MS_TRY(ms_echelon_new(s->task, whole->rows, whole->columns + widest, arena, &s->spare));
    MS_TRY(ms_echelon_new(s->task, whole->rows, widest, arena, &s->trial));
    MS_ALLOC(s->task, arena, s->values, whole->columns);
    MS_ALLOC(s->task, arena, s->work, rank * rank + whole->columns);
    return MODSEL_OK;
}

ms_status ms_term_walker_init(ms_term_walker *s, ms_task *task, const ms_subset_problem *problem,
                              bool full, ms_arena *arena)
{
    const size_t count = problem->search->base.terms->count;
    *s = (ms_term_walker){.problem = problem, .task = task, .fitted = SIZE_MAX};
    MS_ALLOC(task, arena, s->model.items, count);
    MS_ALLOC(task, arena, s->present, count);
    MS_ALLOC(task, arena, s->needed, count);
    MS_ALLOC(task, arena, s->moves, count);
    MS_ALLOC(task, arena, s->runs, count + 1);
    for (uint32_t t = 0; t < count; t++) {
        s->present[t] = full || problem->search->forced[t];
        if (s->present[t])
            s->model.items[s->model.count++] = t;
    }
    if (!ms_subset_problem_rotates(s->problem)) {
        MS_ALLOC(task, arena, s->eta, problem->request->rows.count);
        s->eta[0] = NAN;
        return ms_subset_judge(problem, task, s->model, NULL, s->eta, &s->verdict);
    }
    MS_TRY(allocate_echelons(s, arena));
    if (full && problem->narrowest == 1 && problem->widest == 1)
        MS_TRY(ms_shrinking_new(task, &problem->whole, arena, &s->shrinking));
    reduce_own(s);
    s->verdict = (ms_verdict){NAN, s->own.tail, s->own.rows};
    return ms_subset_score(problem, task, s->verdict.deviance, s->verdict.rank, &s->verdict.score);
}
