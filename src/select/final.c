#include "select/final.h"

#include "numeric/summary.h"
#include "resample/cross_validate.h"

/* After selection, the final fit also trains on the validation and test parts of --holdout. It
 * never trains on rows that the user set apart for testing. */
static ms_status make_request(ms_task *task, const ms_ranking *ranking, bool needs_split,
                              ms_arena *arena, ms_request *request)
{
    const ms_data *data = ranking->data;
    *request = ranking->request;
    request->warm = NULL;
    request->detail = true;
    if (!data->trains && request->rows.count < data->count) {
        request->rows = ms_rows_all(data->count);
        request->split = NULL;
    }
    if (needs_split && !request->split)
        MS_TRY(ms_split_make(task, data, request->rows, arena, &request->split));
    return MODSEL_OK;
}

static ms_status find_result(ms_task *task, const ms_ranking *ranking, const ms_ranking_row *row,
                             ms_arena *arena, const ms_model_result **result)
{
    MS_TRY(ms_ranking_result(task, ranking, row, arena, result));
    if (!(*result)->learner)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "the confidence set is too large to average; use --final refit, a lower "
                       "--level, or fewer candidates");
    if ((*result)->learner->opaque)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s is fitted elsewhere, so there is no model to save or to predict with",
                       row->name);
    return MODSEL_OK;
}

static ms_status fit_result(ms_task *task, const ms_model_result *result, ms_request request,
                            const char *where, ms_arena *arena, const ms_predictor **predictor)
{
    MS_TRY(ms_request_under(task, &result->fit.likelihood, arena, &request));
    request.warm = result->fit.predictor ? &result->fit : NULL;
    ms_fit fit = ms_fit_blank(request.rows.count);
    MS_TRY(ms_learner_fit(result->learner, task, &request, arena, &fit));
    if (!ms_fit_usable(&fit))
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s cannot be fitted to %s: %s", result->name,
                       where, fit.message);
    if (fit.status == MS_FIT_NOT_CONVERGED)
        ms_task_note(task, "the fit of %s to %s did not converge", result->name, where);
    *predictor = fit.predictor;
    return MODSEL_OK;
}

static ms_status refit(ms_task *task, const ms_ranking *ranking, const ms_ranking_row *row,
                       ms_arena *arena, const ms_predictor **predictor)
{
    const ms_model_result *result;
    ms_request request;
    MS_TRY(find_result(task, ranking, row, arena, &result));
    MS_TRY(make_request(task, ranking, result->learner->needs_split, arena, &request));
    *predictor = result->fit.predictor;
    if (*predictor && request.rows.count == ranking->request.rows.count)
        return MODSEL_OK;
    return fit_result(task, result, request, "all the rows", arena, predictor);
}

/* Scales `weights` to add up to 1. */
static ms_status make_mixture(ms_task *task, size_t count, const ms_predictor *const *members,
                              double *weights, ms_arena *arena, const ms_predictor **predictor)
{
    double total = ms_sum(count, weights);
    for (size_t member = 0; member < count; member++)
        weights[member] /= total;
    const ms_predictor mixture = {.kind = MS_PREDICTOR_MIXTURE,
                                  .count = count,
                                  .values = weights,
                                  .class_count = members[0]->class_count,
                                  .members = members};
    *predictor = count == 1 ? members[0] : ms_arena_copy(arena, &mixture, 1, sizeof mixture);
    MS_NEED(task, *predictor);
    return MODSEL_OK;
}

typedef struct ensemble {
    const ms_model_result *result;
    size_t fold_count;
    const ms_data *data;
    const ms_predictor **members;
    double *weights;
} ensemble;

static ms_status fit_member(ms_task *task, const ms_fold *fold, ms_arena *arena, void *state)
{
    const ensemble *work = state;
    size_t member = fold->repeat * work->fold_count + fold->index;
    work->weights[member] = 1;
    /* The members share the inputs of one saved model, and so what fills their gaps. */
    ms_request request = fold->request;
    request.data = work->data;
    return fit_result(task, work->result, request, "one of the folds", arena,
                      &work->members[member]);
}

static ms_status average_folds(ms_task *task, const ms_ranking *ranking, ms_arena *arena,
                               const ms_predictor **predictor)
{
    ensemble work;
    ms_request request;
    MS_TRY(find_result(task, ranking, ranking->selected, arena, &work.result));
    MS_TRY(make_request(task, ranking, true, arena, &request));
    if (!request.split)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--final ensemble averages the fits of the folds; use --folds 2 or more");
    work.data = request.data;
    work.fold_count = request.split->fold_count;
    size_t count = work.fold_count * request.split->repeat_count;
    MS_ALLOC(task, arena, work.members, count);
    MS_ALLOC(task, arena, work.weights, count);
    MS_TRY(ms_folds_visit(task, &request, work.result->learner->needs_split, fit_member, &work,
                          arena));
    return make_mixture(task, count, work.members, work.weights, arena, predictor);
}

static double weight_in_average(const ms_ranking *ranking, const ms_ranking_row *row)
{
    if (!row->in_set)
        return 0;
    if (ranking->criteria[ranking->by]->scale == MS_SCALE_LOSS)
        return row->same_as ? 0 : 1;
    return ranking->by == ms_ranking_criterion_with(ranking, MS_MARGINAL_LIKELIHOOD)
               ? row->posterior
               : row->weight;
}

/* Averages the confidence set, by model weights or posteriors; under a loss, equally. */
static ms_status average_set(ms_task *task, const ms_ranking *ranking, ms_arena *arena,
                             const ms_predictor **predictor)
{
    const ms_predictor **members;
    double *weights;
    size_t count = 0;
    MS_ALLOC(task, arena, members, ranking->ranked_count);
    MS_ALLOC(task, arena, weights, ranking->ranked_count);
    for (size_t i = 0; ranking->has_set && i < ranking->ranked_count; i++) {
        weights[count] = weight_in_average(ranking, &ranking->rows[i]);
        if (weights[count] > 0)
            MS_TRY(refit(task, ranking, &ranking->rows[i], arena, &members[count++]));
    }
    if (count == 0)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--final average mixes the confidence set, and %s gives none; rank --by "
                       "aic, bic or cv",
                       ranking->criteria[ranking->by]->name);
    return make_mixture(task, count, members, weights, arena, predictor);
}

ms_status ms_final_predictor(ms_task *task, const ms_ranking *ranking, ms_arena *arena,
                             const ms_predictor **predictor)
{
    if (!ranking->selected)
        return ms_fail(task, MODSEL_ERROR_MODEL, "no model was ranked, so there is none to keep");
    if (task->options->final == MS_FINAL_ENSEMBLE)
        return average_folds(task, ranking, arena, predictor);
    if (task->options->final == MS_FINAL_AVERAGE)
        return average_set(task, ranking, arena, predictor);
    return refit(task, ranking, ranking->selected, arena, predictor);
}
