/* Tests the correlation of successive residuals, within each group, as Durbin & Watson (1971) do.
 */
#include "select/checks/quadratic_form.h"

#include "likelihood/errors.h"
#include "resample/labels.h"

#include <math.h>
#include <string.h>

enum { MIN_ROWS = 20, MIN_DOF = 10 };

/* The pairs of successive rows, by their positions among the target's. */
typedef struct pair_list {
    size_t rows;
    size_t count;
    uint32_t *earlier, *later;
} pair_list;

static ms_status find_pairs(ms_task *task, const ms_target *target, ms_arena *arena,
                            pair_list *pairs)
{
    const ms_data *data = target->data;
    *pairs = (pair_list){.rows = target->rows.count};
    ms_labels groups = {.count = 1};
    uint32_t *order, *last; /* each group's latest position, plus 1 */
    MS_ALLOC(task, arena, order, pairs->rows);
    for (size_t i = 0; i < pairs->rows; i++)
        order[i] = (uint32_t)i;
    if (data->steps) {
        double *times;
        MS_ALLOC(task, arena, times, pairs->rows);
        MS_TRY(ms_sort_by_key(task, ms_rows_gather(target->rows, data->steps, times), order,
                              pairs->rows));
    }
    if (data->groups)
        MS_TRY(ms_labels_find(task, data->groups, target->rows, arena, &groups));
    MS_ALLOC(task, arena, last, groups.count);
    MS_ALLOC(task, arena, pairs->earlier, pairs->rows);
    MS_ALLOC(task, arena, pairs->later, pairs->rows);
    for (size_t i = 0; i < pairs->rows; i++) {
        uint32_t *latest = &last[data->groups ? ms_labels_at(&groups, order[i]) : 0];
        if (*latest) {
            pairs->earlier[pairs->count] = *latest - 1;
            pairs->later[pairs->count++] = order[i];
        }
        *latest = order[i] + 1;
    }
    return MODSEL_OK;
}

static void average_neighbours(const void *state, const double *x, double *product)
{
    const pair_list *pairs = state;
    memset(product, 0, pairs->rows * sizeof *product);
    for (size_t k = 0; k < pairs->count; k++) {
        product[pairs->earlier[k]] += x[pairs->later[k]] / 2;
        product[pairs->later[k]] += x[pairs->earlier[k]] / 2;
    }
}

/* Noise whose size drifts makes the correlation vary more. Returns the factor, as White's (1980)
 * variance of the slope of each residual on the last, over its value for noise of one size. */
static double variance_inflation(const ms_checked_fit *checked, const pair_list *pairs,
                                 double correlation)
{
    double scale = sqrt((double)pairs->rows / checked->sum_of_squares), sum = 0;
    for (size_t k = 0; k < pairs->count; k++) {
        double earlier = scale * checked->values[pairs->earlier[k]];
        double score = earlier * (scale * checked->values[pairs->later[k]] - correlation * earlier);
        sum += score * score;
    }
    return fmax(sum / (double)pairs->count, 1);
}

static ms_status run(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                     ms_check_result *result)
{
    size_t count = checked->target.rows.count;
    if (!checked->is_ordered || checked->is_exact || count < MIN_ROWS || checked->dof < MIN_DOF)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    pair_list pairs;
    MS_TRY(find_pairs(task, &checked->target, &scratch, &pairs));
    if (pairs.count < MIN_DOF)
        return MODSEL_OK;
    ms_form_ratio ratio;
    ms_quadratic_form form = {average_neighbours, &pairs, 0, (double)pairs.count / 2, -1};
    MS_TRY(ms_form_ratio_find(task, checked, &form, &ratio));
    double correlation = ratio.value;
    ratio.variance *= variance_inflation(checked, &pairs, correlation);
    if (correlation < ratio.mean) {
        /* Each unknown tangent may lower the mean by 1/dof: Durbin and Watson's lower bound. */
        double unknown = checked->tangents.columns ? 0 : checked->fit->df / checked->dof;
        ratio.value = -correlation;
        ratio.mean = fmin(unknown - ratio.mean, ratio.value);
    }
    result->statistic = correlation;
    double tail = ms_form_ratio_upper_tail(ratio);
    result->p = tail > 0.5 ? 1 : 2 * tail;
    const ms_errors *errors = checked->fit->likelihood.errors;
    if (ms_can_take_errors(checked))
        result->advice = "ar=1";
    else if (errors == ms_autoregressive_errors(1))
        result->advice = "ar=2";
    result->least_gain =
        -(double)pairs.count * log1p(-correlation * correlation) - log((double)count);
    result->finding =
        ms_arena_printf(arena, "successive residuals are correlated (%.2f)", correlation);
    MS_NEED(task, result->finding);
    return MODSEL_OK;
}

const ms_check ms_check_serial = {.name = "serial", .breaks_folds = true, .run = run};
