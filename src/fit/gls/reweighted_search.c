#include "fit/gls/reweighted_search.h"

#include "likelihood/errors.h"

#include <math.h>

enum { MAX_REPEATS = 3 };

static const double DISTINCT_NLL = 1e-4; /* optima that are closer than this are the same */

/* Where there is no fit yet, the responses stand in for the means, and errors are taken to be
 * relative. Clears `*usable` if some row gets no weight. */
static ms_status find_weights(ms_task *task, const ms_learner *learner, const ms_request *request,
                              const ms_fit *fit, double *weights, bool *usable)
{
    MS_SCRATCH(scratch);
    const ms_data *data = request->data;
    const ms_errors *errors = data->likelihood.errors;
    const ms_rows rows = request->rows;
    ms_target target;
    double *means, *variances;
    MS_ALLOC(task, &scratch, means, rows.count);
    MS_ALLOC(task, &scratch, variances, rows.count);
    MS_TRY(ms_target_make(task, data, rows, &learner->transform, &scratch, &target));
    if (ms_fit_usable(fit)) {
        MS_TRY(ms_predict_link(task, fit->predictor, data, rows, means));
        MS_TRY(errors->structure->variances(task, errors, fit->likelihood.error_values,
                                            &(ms_error_rows){data, rows, target.weights, means},
                                            variances));
    }
    *usable = ms_fit_usable(fit) || errors->reads_means;
    for (size_t i = 0; i < rows.count; i++) {
        const size_t row = ms_rows_at(rows, i);
        weights[row] = ms_fit_usable(fit) ? ms_weight(data->weights, row) / variances[i]
                                          : 1 / (target.y[i] * target.y[i]);
        *usable &= isnormal(weights[row]) != 0;
    }
    return MODSEL_OK;
}

ms_status ms_search_reweighted(ms_weighted_search search, const ms_learner *learner, ms_task *task,
                               const ms_request *request, ms_arena *arena, ms_fit *fit)
{
    const ms_errors *errors = request->data->likelihood.errors;
    MS_TRY(search(learner, task, request, request->data->weights, arena, fit));
    /* A fit with a VC dimension is linear in its parameters, and has one optimum. */
    if (!errors || !errors->is_diagonal || isfinite(fit->vc) || task->options->no_refit)
        return MODSEL_OK;
    for (int repeat = 0; repeat < MAX_REPEATS; repeat++) {
        double *weights;
        bool usable;
        ms_fit next;
        MS_ALLOC(task, arena, weights, request->data->count);
        MS_TRY(find_weights(task, learner, request, fit, weights, &usable));
        if (!usable)
            break;
        MS_TRY(search(learner, task, request, weights, arena, &next));
        if (!ms_fit_usable(&next))
            break;
        /* The later fit wins a tie, since its rank and warnings come from the right weights. */
        const double gain = ms_fit_usable(fit) ? fit->nll - next.nll : INFINITY;
        if (gain > -DISTINCT_NLL)
            *fit = next;
        if (!(gain > DISTINCT_NLL))
            break;
    }
    return MODSEL_OK;
}
