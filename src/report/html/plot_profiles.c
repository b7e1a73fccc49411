/* The likelihood profiles of the selected model's parameters. */
#include "report/html/plots.h"
#include "select/inference.h"

#include <math.h>

enum { MAX_PROFILES = 12 };
/* Points beyond these multiples of the critical value, and of a standard error, would flatten the
 * part that matters. */
static const double HIGHEST = 1.5, FARTHEST = 30;

static ms_status plot_profile(ms_plot_list *plots, const ms_parameter *parameter,
                              const ms_profile *profile, double critical_value)
{
    MS_SCRATCH(scratch);
    double *values, *taus, *wald;
    MS_ALLOC(plots->task, &scratch, values, profile->points.count);
    MS_ALLOC(plots->task, &scratch, taus, profile->points.count);
    MS_ALLOC(plots->task, &scratch, wald, profile->points.count);
    size_t count = 0;
    for (size_t i = 0; i < profile->points.count; i++) {
        const ms_profile_point point = profile->points.items[i];
        const double errors = (point.value - parameter->value) / parameter->se;
        const bool is_open = isnan(point.tau < 0 ? profile->ends.lower : profile->ends.upper);
        if (fabs(point.tau) > HIGHEST * critical_value || (is_open && fabs(errors) > FARTHEST))
            continue;
        values[count] = point.value;
        taus[count] = point.tau;
        wald[count++] = errors;
    }
    ms_chart chart = {"profile", .x = {parameter->name, .log = false},
                      .y = {"profile t statistic", .log = false}};
    MS_NEED(plots->task,
            chart.title = ms_arena_printf(plots->arena, "Profile of %s", parameter->name));
    for (int side = -1; side <= 1; side += 2)
        ms_chart_add(&chart, (ms_layer){MS_MARK_HORIZONTAL, MS_GREY, .at = side * critical_value});
    if (isfinite(parameter->se))
        ms_chart_add(&chart,
                     (ms_layer){MS_MARK_LINE, MS_VERMILION, "Wald", .dashes = 1, .is_overlay = true,
                                .count = count, .x = values, .y = wald});
    ms_chart_add(&chart, (ms_layer){MS_MARK_LINE, MS_BLUE, "profile", .count = count, .x = values,
                                    .y = taus});
    return ms_plots_add(plots, &chart,
                        "The interval of %s holds the values at which the profile lies between the "
                        "horizontal lines. The more it bends, the less a standard error says.",
                        parameter->name);
}

ms_status ms_plot_profiles(ms_plot_list *plots, const ms_model_result *model)
{
    for (size_t j = 0; j < model->fit.parameter_count && j < MAX_PROFILES; j++)
        if (ms_is_profiled(model, j) && model->inference->profiles[j].points.count > 0)
            MS_TRY(plot_profile(plots, &model->fit.parameters[j], &model->inference->profiles[j],
                                model->inference->critical_value));
    return MODSEL_OK;
}
