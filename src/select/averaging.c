#include "select/averaging.h"

#include "score/criteria.h"

/* The sampling of a smaller share of the weight changes little but the last printed digits. */
static const double MIN_NOTED_SHARE = 1e-6;

ms_status ms_ranking_average(ms_task *task, ms_ranking *ranking, const char *search,
                             const ms_search_result *found, const ms_ranking_row *rows,
                             ms_arena *arena)
{
    ms_averaging *averaging = found->averaging;
    if (!averaging || ranking->averaged.count > 0)
        return MODSEL_OK;
    if (ranking->data->groups && ms_criterion_holds_out(ranking->criteria[ranking->by]))
        return ms_warn(task, arena, &ranking->notes, "no_averaged",
                       "coefficients are not averaged under --group: the weights take the rows of "
                       "a group as independent");
    for (size_t m = 0; m < found->count; m++) {
        const ms_fit *fit = &rows[m].result->fit;
        if (ms_fit_usable(fit))
            MS_TRY(ms_coefficient_sums_add(task, &averaging->sums, averaging->weights[m],
                                           fit->parameter_count, fit->parameters, arena));
    }
    ranking->averaged = (ms_averaged){.search = search, .by = averaging->criterion->name};
    MS_TRY(ms_coefficient_sums_finish(task, &averaging->sums, arena, &ranking->averaged));
    if (averaging->sampled_share < MIN_NOTED_SHARE)
        return MODSEL_OK;
    return ms_warn(task, arena, &ranking->notes, "averaged_sampled",
                   "there are too many subsets to fit each one, so in the averaged coefficients a "
                   "weighted sample of %zu stands for those not listed, which hold %.3g%% of the "
                   "weight",
                   averaging->sample_size, 100 * averaging->sampled_share);
}
