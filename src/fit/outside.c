#include "fit/outside.h"

#include <math.h>

ms_status ms_outside_read_vc(ms_task *task, const ms_statement *statement, double *vc)
{
    *vc = NAN;
    return ms_argument_number(task, statement, "vc", 0, MS_MAX_COMPLEXITY, vc);
}

ms_status ms_outside_predictor(ms_task *task, const ms_data *data,
                               ms_status (*predict)(ms_task *, const void *state, const ms_data *,
                                                    ms_rows, double *means),
                               const void *state, ms_arena *arena, ms_fit *fit)
{
    const ms_predictor predictor = {.kind = MS_PREDICTOR_OUTSIDE,
                                    .likelihood.link = &ms_link_identity,
                                    .class_count = ms_data_class_count(data),
                                    .outside = {predict, state}};
    MS_NEED(task, fit->predictor = ms_arena_copy(arena, &predictor, 1, sizeof predictor));
    return MODSEL_OK;
}

ms_status ms_outside_measure(ms_task *task, const ms_request *request, double df, ms_arena *arena,
                             ms_fit *fit)
{
    MS_SCRATCH(scratch);
    const ms_data *data = request->data;
    size_t count = request->rows.count;
    double *means, *unit_deviances;
    MS_ALLOC(task, &scratch, means, count);
    MS_ALLOC(task, &scratch, unit_deviances, count);
    ms_status status = ms_predict_for_scoring(task, fit->predictor, data, request->rows, means);
    if (status == MODSEL_ERROR_MODEL)
        return ms_fit_fail(task, arena, fit, "%s", task->message);
    MS_TRY(status);

    ms_target target;
    MS_TRY(ms_target_make(task, data, request->rows, NULL, &scratch, &target));
    double deviance = ms_deviance_of_means(&data->likelihood, count, target.y, target.weights,
                                           means, unit_deviances);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(unit_deviances[i]))
            return ms_fit_fail(task, arena, fit,
                               "the value %g is no possible %s mean for row %zu, whose response is "
                               "%g",
                               means[i], data->likelihood.family->name,
                               ms_table_row_number(data->table, ms_rows_at(request->rows, i)),
                               target.y[i]);
    fit->deviance = deviance;
    if (!isnan(df))
        ms_fit_set_likelihood(fit, &target, deviance, df);
    return MODSEL_OK;
}
