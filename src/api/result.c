#include "api/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct result_call {
    ms_result_kind kind;
    ms_status (*fill)(ms_task *task, const void *state, ms_result *result);
    const void *state;
    ms_result *result;
} result_call;

static ms_status make_result(ms_task *task, void *state)
{
    result_call *call = state;
    ms_result *result = call->result = calloc(1, sizeof *result);
    MS_NEED(task, result);
    result->kind = call->kind;
    MS_TRY(ms_options_copy(task->options, task, &result->arena, &result->options));
    task->options = &result->options;
    return call->fill(task, call->state, result);
}

modsel_status ms_result_call(modsel_context *context, ms_result_kind kind,
                             ms_status (*fill)(ms_task *task, const void *state, ms_result *result),
                             const void *state, modsel_result **result)
{
    result_call call = {kind, fill, state, NULL};
    modsel_status status = ms_context_call(context, make_result, &call);
    if (status != MODSEL_OK)
        modsel_result_free(call.result);
    *result = status == MODSEL_OK ? call.result : NULL;
    return status;
}

void modsel_result_free(modsel_result *result)
{
    if (!result)
        return;
    ms_spill_close(&result->ranking.spill);
    if (result->checking.recheck)
        ms_spill_close(&result->checking.recheck->typed.spill);
    ms_arena_free(&result->arena);
    free(result);
}

const char *modsel_result_selected(const modsel_result *result)
{
    return result->ranking.selected ? result->ranking.selected->name : NULL;
}

const char *modsel_result_name(const modsel_result *result, size_t index)
{
    return index < result->ranking.row_count ? result->ranking.rows[index].name : NULL;
}

double modsel_result_score(const modsel_result *result, size_t index, const char *criterion)
{
    const ms_ranking *ranking = &result->ranking;
    size_t place = ms_ranking_criterion(ranking, criterion);
    return index < ranking->row_count && place != SIZE_MAX ? ranking->rows[index].values[place]
                                                           : NAN;
}

const char *modsel_result_class(const modsel_result *result, size_t index)
{
    return index < result->predictions.class_count ? result->predictions.classes[index] : NULL;
}

const double *modsel_result_values(const modsel_result *result, const char *name)
{
    const ms_predictions *predictions = &result->predictions;
    if (strcmp(name, "predictions") == 0)
        return predictions->values;
    if (strcmp(name, "probabilities") == 0)
        return predictions->probabilities;
    if (strcmp(name, "lower") == 0)
        return predictions->lower;
    return strcmp(name, "upper") == 0 ? predictions->upper : NULL;
}
