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
    /* For each row, 1 more than the position of the one before it, or 0. NULL in file order. */
    uint32_t *links;
} pair_list;

static ms_status find_pairs(ms_task *task, const ms_target *target, ms_arena *arena,
                            pair_list *pairs)
{
    const ms_data *data = target->data;
    *pairs = (pair_list){target->rows.count, target->rows.count - 1, NULL};
    if (!task->options->time && !data->groups)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_labels groups = {.count = 1};
    uint32_t *order, *latest;
    double *steps;
    MS_ALLOC(task, &scratch, order, pairs->rows);
    MS_ALLOC(task, &scratch, steps, pairs->rows);
    for (size_t i = 0; i < pairs->rows; i++)
        order[i] = (uint32_t)i;
    if (data->groups)
        MS_TRY(ms_labels_find(task, data->groups, target->rows, &scratch, &groups));
    if (task->options->time)
        MS_TRY(ms_sort_by_key(task, ms_rows_gather(target->rows, data->steps, steps), order,
                              pairs->rows));
    MS_ALLOC(task, &scratch, latest, groups.count);
    MS_ALLOC(task, arena, pairs->links, pairs->rows);
    for (size_t i = 0; i < pairs->rows; i++) {
        size_t group = data->groups ? ms_labels_at(&groups, order[i]) : 0;
        pairs->links[order[i]] = latest[group];
        latest[group] = order[i] + 1;
    }
    pairs->count = pairs->rows - groups.count;
    return MODSEL_OK;
}

static void average_neighbours(const void *state, const double *x, double *product)
{
    const pair_list *pairs = state;
    memset(product, 0, pairs->rows * sizeof *product);
    for (size_t i = 0; i < pairs->rows; i++) {
        size_t link = pairs->links ? pairs->links[i] : i;
        if (link > 0) {
            product[link - 1] += x[i] / 2;
            product[i] += x[link - 1] / 2;
        }
    }
}

/* Noise whose size drifts makes the correlation vary more. Returns the factor, as White's (1980)
 * variance of the slope of each residual on the last, over its value for noise of one size. */
static double variance_inflation(const ms_checked_fit *checked, const pair_list *pairs,
                                 double correlation)
{
    const double *residuals = checked->values;
    double precision = (double)pairs->rows / checked->sum_of_squares, sum = 0;
    for (size_t i = 0; i < pairs->rows; i++) {
        size_t link = pairs->links ? pairs->links[i] : i;
        double earlier = link > 0 ? residuals[link - 1] : 0;
        double score = precision * earlier * (residuals[i] - correlation * earlier);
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
    else if (!checked->target.data->groups)
        result->other_ranking = "`--by cv --scheme forward`";
    if (correlation > 0)
        result->other_cause = "A curve that misses a bend or a cycle also leaves correlated "
                              "residuals, so look at their plot in the --report.";
    result->least_gain =
        -(double)pairs.count * log1p(-correlation * correlation) - log((double)count);
    result->finding =
        ms_arena_printf(arena, "successive residuals are correlated (%.2f)", correlation);
    MS_NEED(task, result->finding);
    return MODSEL_OK;
}

const ms_check ms_check_serial = {.name = "serial", .breaks_folds = true, .run = run};
