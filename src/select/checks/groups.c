/* Tests whether the rows of a group share part of their residuals. The statistic is the share of
 * the residual sum of squares that lies between the groups, over the share that independent rows
 * would give. For a model of the groups' own columns this is the analysis of variance's F test. */
#include "select/checks/quadratic_form.h"

#include "expr/print.h"
#include "likelihood/errors.h"
#include "resample/groups.h"

#include <math.h>

/* With less of the degrees of freedom between groups left, the test misses most group effects. */
static const double MIN_SHARE_LEFT = 0.5;

static void average_groups(const void *state, const double *x, double *product)
{
    const ms_groups *groups = state;
    for (size_t g = 0; g < groups->count; g++) {
        const uint32_t *first = groups->places + groups->starts[g];
        const uint32_t *end = groups->places + groups->starts[g + 1];
        double sum = 0;
        for (const uint32_t *place = first; place < end; place++)
            sum += x[*place];
        for (const uint32_t *place = first; place < end; place++)
            product[*place] = sum / (double)(end - first);
    }
}

static ms_status run(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                     ms_check_result *result)
{
    const ms_target *target = &checked->target;
    if (!target->data->groups || !checked->ranks_rows_apart || checked->is_exact)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_groups groups;
    MS_TRY(ms_groups_find(task, target->data->groups, target->rows, &scratch, &groups));
    if (groups.count == 1 || groups.count == target->rows.count)
        return MODSEL_OK;
    ms_form_ratio ratio;
    ms_quadratic_form form = {average_groups, &groups, (double)groups.count, (double)groups.count,
                              0};
    MS_TRY(ms_form_ratio_find(task, checked, &form, &ratio));
    result->statistic = ratio.variance > 0 ? ratio.value / ratio.mean : 1;
    result->p = fmin(ms_form_ratio_upper_tail(ratio), 1); /* 1 where nothing is left to test */
    double between_dof = ratio.mean * checked->dof;
    result->is_inconclusive = result->p >= MS_CHECK_LEVEL && ms_data_is_clustered(target->data) &&
                              between_dof < MIN_SHARE_LEFT * (double)(groups.count - 1);
    result->finding =
        result->is_inconclusive
            ? "the model's columns tell the groups apart, so they may only be fitting chance "
              "differences between groups"
            : ms_arena_printf(
                  arena,
                  "the rows of a group are alike (groups differ %.3g times as much as by chance)",
                  result->statistic);
    MS_NEED(task, result->finding);
    if (!ms_can_take_errors(checked)) {
        result->other_ranking = "`--by cv`";
        return MODSEL_OK;
    }
    MS_TEXT(advice);
    ms_text_add(&advice, "random=");
    ms_name_print(task->options->group, MS_NOTATION_MODSEL, &advice);
    return ms_text_keep(&advice, task, arena, &result->advice);
}

const ms_check ms_check_groups = {.name = "groups", .run = run};
