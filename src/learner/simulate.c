#include "learner/simulate.h"

#include "numeric/distributions.h"

#include <math.h>

ms_status ms_data_with_response(ms_task *task, const ms_data *data, const double *y,
                                ms_arena *arena, ms_data *changed)
{
    const ms_table *old = data->table;
    ms_table *table = ms_arena_copy(arena, old, 1, sizeof *table);
    MS_NEED(task, table);
    table->arena = (ms_arena){0};
    MS_NEED(task, table->columns =
                      ms_arena_copy(arena, old->columns, old->column_count, sizeof(ms_column)));
    table->columns[data->response].values = y;
    *changed = *data;
    changed->table = table;
    changed->y = y;
    return MODSEL_OK;
}

double ms_prior_quantile(const ms_prior *prior, double probability)
{
    double first = prior->first;
    double second = prior->second;
    switch (prior->kind) {
    case MS_PRIOR_NORMAL:
        return first + second * ms_normal_quantile(probability);
    case MS_PRIOR_UNIFORM:
        return first + (second - first) * probability;
    case MS_PRIOR_LOGUNIFORM:
        return first * pow(second / first, probability);
    case MS_PRIOR_GAMMA:
        return ms_gamma_quantile(probability, first) / second;
    case MS_PRIOR_INVGAMMA:
        return second / ms_gamma_quantile(1 - probability, first);
    case MS_PRIOR_BETA:
        return ms_beta_quantile(probability, first, second);
    case MS_PRIOR_CAUCHY:
        return first + second * tan(MS_PI * (probability - 0.5));
    default:
        return NAN;
    }
}
