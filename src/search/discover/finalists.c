#include "search/discover/finalists.h"

#include "base/work.h"
#include "numeric/integrate/density.h"
#include "search/formulas/members.h"

#include <math.h>
#include <string.h>

/* The least number of leaders that are fitted to all the rows, where only a sample has been used.
 */
enum { MIN_SHORTLIST = 8 };

typedef struct final_fits {
    const ms_discovery *problem;
    const ms_tree_scorer *scorer;
    const ms_archive *archive;
    bool refits;
    ms_archive scored;
} final_fits;

static ms_status score_one(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const final_fits *f = state;
    ms_fitted_draft fitted = f->archive->items[item];
    ms_draft expanded = ms_discovery_expand(f->problem, &fitted.draft);
    double values[MS_DRAFT_MAX_PARAMETERS];
    size_t count = ms_draft_values(&expanded, values);
    MS_TRY((f->refits ? ms_formula_refit : ms_formula_score_at)(
        f->scorer, task, ms_draft_expr(&expanded), count, values, &fitted.fit));
    ms_draft_set_values(&fitted.draft, values);
    if (f->refits)
        MS_TRY(ms_discovery_refuse_singular(f->problem, task, &fitted.draft, &fitted.fit.score));
    ms_text_append(bytes, &fitted, sizeof fitted);
    return ms_task_poll(task);
}

static ms_status take_score(ms_task *task, size_t item, void *state, const void *bytes, size_t size)
{
    (void)item;
    ms_fitted_draft fitted;
    memcpy(&fitted, bytes, size);
    return ms_archive_add(&((final_fits *)state)->scored, task, &fitted);
}

/* Keeps the leaders, and the best of each size that fits better than every smaller formula. */
static void shorten(ms_archive *archive, size_t leaders)
{
    ms_archive_prune(archive, leaders, 1);
    double least[MS_DRAFT_MAX_SIZE + 1];
    for (size_t size = 0; size <= MS_DRAFT_MAX_SIZE; size++) {
        least[size] = INFINITY;
        for (size_t i = 0; i < archive->count; i++)
            if (archive->items[i].draft.size < size)
                least[size] = fmin(least[size], archive->items[i].fit.nll);
    }
    size_t kept = 0;
    for (size_t i = 0; i < archive->count; i++)
        if (i < leaders || archive->items[i].fit.nll < least[archive->items[i].draft.size])
            archive->items[kept++] = archive->items[i];
    archive->count = kept;
}

ms_status ms_finalists_return(ms_task *task, const ms_search_plan *plan, ms_archive *finalists,
                              ms_arena *arena, ms_search_result *result)
{
    if (finalists->count == 0)
        MS_PUSH(task, finalists->arena, finalists,
                ((ms_fitted_draft){.draft = ms_draft_parameter(1)}));
    MS_SCRATCH(scratch);
    MS_LIST(ms_valued_expr) found = {0};
    bool seen[MS_DRAFT_MAX_SIZE + 1] = {0};
    *result = (ms_search_result){.ordered_by = plan->criterion, .log_weight_left_out = -INFINITY};
    for (size_t i = 0; i < finalists->count; i++) {
        const ms_draft *draft = &finalists->items[i].draft;
        if (i >= plan->keep && seen[draft->size]) {
            double weight = ms_criterion_log_weight(plan->criterion, finalists->items[i].fit.score);
            if (!isnan(weight))
                result->log_weight_left_out = ms_log_add(result->log_weight_left_out, weight);
            continue;
        }
        seen[draft->size] = true;
        double *values;
        MS_ALLOC(task, &scratch, values, MS_DRAFT_MAX_PARAMETERS);
        size_t count = ms_draft_values(draft, values);
        MS_PUSH(task, &scratch, &found, ((ms_valued_expr){ms_draft_expr(draft), count, values}));
    }
    return ms_members_of(task, plan, found.items, found.count, arena, result);
}

ms_status ms_finalists_choose(const ms_discovery *problem, ms_task *task,
                              const ms_tree_scorer *scorer, ms_archive *archive, bool *interrupted,
                              ms_arena *arena, ms_search_result *result)
{
    const ms_search_plan *plan = scorer->plan;
    MS_SCRATCH(scratch);
    final_fits f = {problem,
                    scorer,
                    archive,
                    problem->request.rows.count < plan->request->rows.count,
                    {.rows = plan->request->rows.count, .arena = &scratch}};
    if (f.refits)
        shorten(archive, problem->plan.keep > MIN_SHORTLIST ? problem->plan.keep : MIN_SHORTLIST);
    ms_status status = ms_work_run(
        task, &(ms_work){archive->count, score_one, take_score, &f, "scoring formulas", 0});
    bool is_cut_short = status == MODSEL_CANCELLED && task->depth == 0;
    MS_TRY(is_cut_short ? MODSEL_OK : status);
    if (is_cut_short)
        ms_task_resume(task);
    *interrupted |= is_cut_short;
    ms_archive *finalists = is_cut_short ? archive : &f.scored;
    ms_archive_prune(finalists, finalists->count, 0);
    if (ms_criterion_has(plan->criterion, MS_CODE_LENGTH))
        ms_archive_drop_chance_variables(finalists, problem->variable_count);
    for (size_t i = 0; i < finalists->count; i++)
        finalists->items[i].draft = ms_discovery_expand(problem, &finalists->items[i].draft);
    MS_TRY(ms_finalists_return(task, plan, finalists, arena, result));
    if (is_cut_short)
        result->log_weight_left_out = NAN;
    return MODSEL_OK;
}
