#include "plan/recheck_candidates.h"

#include "expr/print.h"
#include "language/outline.h"

#include <math.h>
#include <string.h>

/* A fit under a noise model costs several plain ones. So of over MAX_RECHECKED formulas, only the
 * best are fitted again, and the best of each size: wrong noise favours the large ones. */
enum { MAX_RECHECKED = 20000, BEST_KEPT = 5000, BEST_OF_SIZE_KEPT = 200, SIZE_COUNT = 64 };

/* A search that runs under the likelihood as typed. Its members are then fitted and scored under
 * the request's, like those of any search. */
typedef struct typed_search {
    ms_search search;
    const ms_candidate *typed;
} typed_search;

static ms_status search_as_typed(const ms_search *search, ms_task *task, const ms_request *request,
                                 const ms_search_goal *goal, ms_arena *arena,
                                 ms_search_result *result)
{
    const ms_candidate *typed = ((const typed_search *)search)->typed;
    ms_request own = *request;
    MS_TRY(ms_request_under(task, typed->likelihood, arena, &own));
    MS_TRY(typed->search->run(typed->search, task, &own, goal, arena, result));
    /* The search's own weights are those of the refuted noise. */
    result->inclusion = NULL;
    if (result->log_weight_left_out != -INFINITY)
        result->log_weight_left_out = NAN;
    return ms_warn(task, arena, &result->notes, "recheck_shortlist",
                   "the recheck ranks the models that the search finds under the noise as typed");
}

static ms_status keep_typed_search(ms_task *task, const ms_candidate *typed, ms_arena *arena,
                                   ms_candidate *candidate)
{
    typed_search *search;
    MS_ALLOC(task, arena, search, 1);
    *search = (typed_search){*typed->search, typed};
    search->search.run = search_as_typed;
    candidate->search = &search->search;
    return MODSEL_OK;
}

ms_status ms_run_under_new(ms_task *task, const ms_run *run, const char *setting, ms_arena *arena,
                           ms_run_under **result)
{
    ms_run_under *under;
    MS_ALLOC(task, arena, under, 1);
    *under = (ms_run_under){.run = *run, .typed = run};
    *result = under;
    MS_TEXT(text);
    ms_name_print(run->table->columns[run->scope.response].name, MS_NOTATION_MODSEL, &text);
    ms_text_printf(&text, " ~ 1 with %s", setting);
    ms_source constant = {0};
    ms_statement statement;
    const ms_likelihood *likelihood;
    MS_TRY(ms_text_keep(&text, task, arena, &constant.text));
    MS_TRY(ms_statement_parse(task, &constant, &run->scope, arena, &statement));
    MS_TRY(ms_run_candidate_likelihood(run, task, &statement, arena, &likelihood));
    under->setting = setting;
    under->run.default_likelihood = *likelihood;
    return MODSEL_OK;
}

ms_status ms_run_under_candidate(const ms_run_under *under, ms_task *task, size_t index,
                                 ms_arena *arena, ms_candidate *candidate)
{
    const ms_candidate *typed;
    MS_TRY(ms_candidate_at(&under->typed->candidates, task, index, arena, &typed));
    *candidate = *typed;
    if (typed->error)
        return MODSEL_OK;
    ms_statement statement = typed->statement;
    statement.with.text = under->setting; /* whose effect is in the default likelihood */
    if (!statement.callback || statement.command)
        MS_NEED(task, statement.text = ms_model_with(statement.text, under->setting, arena));
    *candidate = (ms_candidate){.statement = statement};
    ms_status status = ms_run_build_candidate(&under->run, task, arena, candidate);
    bool is_refused = status == MODSEL_ERROR_MODEL || status == MODSEL_ERROR_LIMIT;
    MS_TRY(is_refused ? MODSEL_OK : status);
    if (!candidate->likelihood || !candidate->likelihood->offset)
        candidate->likelihood = &under->run.default_likelihood;
    /* A search over formulas is too slow to repeat with noise parameters. */
    if (typed->search && (is_refused || typed->search->operators))
        return keep_typed_search(task, typed, arena, candidate);
    if (is_refused)
        MS_NEED(task,
                candidate->error = ms_arena_string(arena, task->message, strlen(task->message)));
    return MODSEL_OK;
}

static ms_status build_again(ms_task *task, const void *state, size_t index, ms_arena *arena,
                             ms_candidate *candidate)
{
    const ms_run_under *under = state;
    return ms_run_under_candidate(under, task, under->origins[index], arena, candidate);
}

static void mark_shortlist(const ms_ranking *ranking, bool *listed)
{
    size_t counts[SIZE_COUNT] = {0};
    for (size_t i = 0; i < ranking->ranked_count; i++) {
        const ms_ranking_row *row = &ranking->rows[i];
        size_t place = counts[ms_min_size(row->tree_size, SIZE_COUNT - 1)]++;
        listed[row->candidate] |= i < BEST_KEPT || place < BEST_OF_SIZE_KEPT;
    }
}

ms_status ms_run_under_build(ms_run_under *under, ms_task *task, const ms_ranking *ranking,
                             ms_arena *arena)
{
    const ms_candidate_set *typed = &under->typed->candidates;
    ms_candidate_set *set = &under->run.candidates;
    /* A shortlist has seen every row, so it would leak into the folds of --nested. */
    bool takes_all = typed->count <= MAX_RECHECKED || task->options->nested;
    MS_SCRATCH(scratch);
    bool *listed;
    const ms_candidate **kept;
    MS_ALLOC(task, &scratch, listed, typed->count);
    MS_ALLOC(task, arena, kept, typed->count);
    MS_ALLOC(task, arena, under->origins, typed->count);
    mark_shortlist(ranking, listed);
    set->count = 0;
    set->kept = kept;
    set->build = build_again;
    set->state = under;
    set->default_likelihood = &under->run.default_likelihood;
    for (size_t i = 0; i < typed->count; i++) {
        if (typed->kept[i]) {
            ms_candidate *candidate;
            MS_ALLOC(task, arena, candidate, 1);
            MS_TRY(ms_run_under_candidate(under, task, i, arena, candidate));
            kept[set->count] = candidate;
        }
        if (typed->kept[i] || takes_all || listed[i])
            under->origins[set->count++] = i;
    }
    ms_run_compare_likelihoods(&under->run);
    return MODSEL_OK;
}
