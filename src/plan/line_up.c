/* Chooses the line-up: the default candidates for a run that names no model. */
#include "plan/line_up.h"

#include "resample/splits.h"
#include "table/dates.h"

#include <string.h>

enum {
    /* Exact subsets stay within seconds up to these many coefficients, even inside folds. */
    MAX_GAUSSIAN_SUBSETS = 30,
    MAX_GLM_SUBSETS = 12,
    MAX_QUADRATIC_PREDICTORS = 6, /* With more, squares and interactions are too many. */
    MAX_POWER_PREDICTORS = 3,
    MIN_FLEXIBLE_ROWS = 40 /* With fewer, a gam or a kernel wins only by chance. */
};

ms_options *ms_line_up_own_options(ms_task *task, ms_arena *arena)
{
    ms_options *options = ms_arena_copy(arena, task->options, 1, sizeof *options);
    if (options)
        task->options = options;
    return options;
}

ms_status ms_line_up_assume(ms_run *run, ms_task *task, ms_arena *arena)
{
    /* A study draws responses of its own. */
    if (task->options->truth)
        return MODSEL_OK;
    MS_TRY(ms_line_up_assume_family(run, task, arena));
    return ms_line_up_assume_groups(run, task, arena);
}

static size_t count_logs(const line_up *list, bool all_positive)
{
    size_t count = 0;
    for (size_t i = 0; i < list->quantities; i++)
        count += ms_line_up_takes_log(&list->predictors[i], all_positive);
    return count;
}

static ms_status add_squares(line_up *list)
{
    MS_TEXT(model);
    ms_line_up_write_pattern(list, "quadratic: @ ~ &", &model);
    size_t squares = 0;
    for (size_t i = 0; i < list->quantities; i++) {
        if (list->predictors[i].summary.distinct < 3)
            continue;
        ms_text_add(&model, " + I(");
        ms_line_up_write_from_origin(list, list->predictors[i].column, &model);
        ms_text_add(&model, "^2)");
        squares++;
    }
    bool is_suitable =
        squares > 0 && MIN_ROWS_PER_COLUMN * (1 + list->columns + squares) <= list->rows;
    return is_suitable ? ms_line_up_add_text(list, &model) : MODSEL_OK;
}

static ms_status add_interactions(line_up *list)
{
    size_t columns = 0, pairs = 0;
    for (size_t i = 0; i < list->count; i++) {
        size_t width = list->predictors[i].levels ? list->predictors[i].levels - 1 : 1;
        pairs += width * columns;
        columns += width;
    }
    if (pairs == 0 || MIN_ROWS_PER_COLUMN * (1 + columns + pairs) > list->rows)
        return MODSEL_OK;
    MS_TRY(ms_line_up_add_in_families(list, "interactions: @ ~ (&)^2"));
    return list->response.skewed ? ms_line_up_add(list, "log_interactions: log(@) ~ (!)^2")
                                 : MODSEL_OK;
}

/* Adds the power law y = a*u^b*v^c, if all its variables are positive. Dates take no part. */
static ms_status add_power_law(line_up *list)
{
    if (!list->gaussian || list->count > MAX_POWER_PREDICTORS || !list->response.positive ||
        MIN_ROWS_PER_COLUMN * (list->count + 1) > list->rows)
        return MODSEL_OK;
    MS_TEXT(model);
    ms_line_up_write_pattern(list, "power: @ = $a", &model);
    char exponent[] = "^$a";
    for (const line_up_predictor *x = list->predictors; x < list->predictors + list->count; x++) {
        if (ms_kind_is_date(list->run->data.table->columns[x->column].kind))
            continue;
        if (!x->summary.positive)
            return MODSEL_OK;
        ms_text_char(&model, '*');
        ms_line_up_write_column(list, x->column, &model);
        exponent[2]++;
        ms_line_up_write_pattern(list, exponent, &model);
    }
    return exponent[2] > 'a' ? ms_line_up_add_text(list, &model) : MODSEL_OK;
}

static ms_status add_full_models(line_up *list)
{
    MS_TRY(ms_line_up_add_in_families(list, "full: @ ~ &"));
    if (count_logs(list, false) > 0)
        MS_TRY(ms_line_up_add_in_families(list, "logarithmic: @ ~ !"));
    if (list->response.skewed)
        MS_TRY(ms_line_up_add(list, "log_linear: log(@) ~ &"));
    if (list->may_log_response && count_logs(list, true) > 0)
        MS_TRY(ms_line_up_add(list, "log_log: log(@) ~ ?"));
    return MODSEL_OK;
}

/* Adds the call of a method, such as "lasso", on the scales that suit the response. */
static ms_status add_on_scales(line_up *list, const char *method, const char *predictors,
                               const char *arguments, bool is_search)
{
    /* Counts have a log link, under which a skewed predictor acts through its log. */
    if (list->tries_poisson && is_search)
        predictors = "!";
    for (int as_log = list->response.spans_decades; as_log <= list->response.skewed; as_log++) {
        MS_TEXT(pattern);
        if (!is_search)
            ms_text_printf(&pattern, "%s%s: ", as_log ? "log_" : "", method);
        ms_text_printf(&pattern, "%s(%s ~ %s%s)", method, as_log ? "log(@)" : "@",
                       as_log ? "!" : predictors, arguments);
        MS_TRY(ms_text_finish(&pattern, list->task));
        MS_TRY((is_search ? ms_line_up_add_in_families : ms_line_up_add)(list, pattern.bytes));
    }
    return MODSEL_OK;
}

static ms_status add_flexible_models(line_up *list, bool by_cv)
{
    const ms_likelihood *likelihood = &list->run->data.likelihood;
    if (list->categorical || likelihood->errors || list->rows < MIN_FLEXIBLE_ROWS)
        return MODSEL_OK;
    size_t smooths = 0;
    for (size_t i = 0; i < list->quantities; i++)
        smooths += list->predictors[i].summary.distinct >= FEW_LEVELS / 2;
    if (smooths > 0 && MIN_ROWS_PER_COLUMN * (1 + list->columns + smooths) <= list->rows)
        MS_TRY(add_on_scales(list, "gam", "!", "", false));
    /* Only held-out scores charge a kernel for its bandwidth. */
    if (by_cv && (list->gaussian || likelihood->family->is_binary))
        MS_TRY(add_on_scales(list, "kernel", "!", ", shape=matern", false));
    return MODSEL_OK;
}

static ms_status add_regressions(line_up *list)
{
    const ms_data *data = &list->run->data;
    const ms_options *options = list->task->options;
    bool is_overdetermined = list->columns + 2 < list->rows;
    if (is_overdetermined)
        MS_TRY(add_full_models(list));
    if (list->count <= MAX_QUADRATIC_PREDICTORS) {
        MS_TRY(add_squares(list));
        MS_TRY(add_interactions(list));
        MS_TRY(add_power_law(list));
    }
    /* Penalised fits need the family's own link. They make cv the ranking criterion, which scores
     * only the best subset of each size. */
    bool penalises = (ms_likelihood_is_canonical(&data->likelihood) ||
                      (list->tries_poisson && !options->link)) &&
                     !data->likelihood.errors;
    bool predicts = penalises && options->goal != MS_GOAL_INFER;
    bool by_cv = (predicts || data->groups) && !options->by && options->folds != 1;
    if (by_cv && !options->truth)
        MS_TRY(ms_line_up_choose_folds(list));
    size_t coefficients = list->columns * (list->categorical ? ms_data_class_count(data) - 1 : 1);
    if (!is_overdetermined ||
        coefficients >
            (list->gaussian && !data->likelihood.errors ? MAX_GAUSSIAN_SUBSETS : MAX_GLM_SUBSETS))
        MS_TRY(add_on_scales(list, "stepwise", "&", ", direction=forward", true));
    else
        MS_TRY(add_on_scales(list, "subsets", "&", by_cv ? ", keep=1" : "", true));
    if (!penalises)
        return MODSEL_OK;
    MS_TRY(add_on_scales(list, "ridge", "&", "", false));
    MS_TRY(add_on_scales(list, "lasso", "&", "", false));
    return add_flexible_models(list, by_cv);
}

/* Curves are few and have few parameters, so BIC ranks them. A formula that was searched for needs
 * cv, which repeats the search. Description length is never used, as it depends on the units. */
static ms_status add_candidates(line_up *list)
{
    const ms_options *given = list->task->options;
    const bool is_curve = list->quantities == 1 && list->count <= 2 &&
                          list->predictors[list->count - 1].levels <= FEW_LEVELS &&
                          (list->count == 1 || list->predictors[0].summary.distinct > 2);
    const bool may_predict = !given->by && given->goal != MS_GOAL_INFER && given->folds != 1;
    bool discovers = false;
    MS_TRY(ms_line_up_add_in_families(list, "null: @ ~ 1"));
    if (is_curve)
        MS_TRY(ms_line_up_add_curves(list));
    else if (list->count > 0)
        MS_TRY(list->count == 1 ? add_full_models(list) : add_regressions(list));
    if (may_predict)
        MS_TRY(ms_line_up_add_discover(list, &discovers));
    if (given->goal == MS_GOAL_UNSET && (is_curve || discovers)) {
        ms_options *options = ms_line_up_own_options(list->task, list->arena);
        MS_NEED(list->task, options);
        options->goal = discovers ? MS_GOAL_PREDICT : MS_GOAL_INFER;
    }
    const bool has_folds = list->task->options->goal == MS_GOAL_PREDICT ||
                           (given->by && strcmp(given->by, "cv") == 0) ||
                           (!is_curve && list->count > 1);
    return has_folds && !given->truth ? ms_line_up_assume_order(list) : MODSEL_OK;
}

ms_status ms_line_up_write(ms_run *run, ms_task *task, const bool *used, ms_arena *arena)
{
    const ms_data *data = &run->data;
    MS_SCRATCH(scratch);
    MS_TEXT(printed);
    ms_parts parts;
    MS_TRY(ms_parts_make(task, data, &scratch, &parts));
    line_up list = {run,
                    task,
                    arena,
                    used,
                    parts.train,
                    data->likelihood.family->is_quadratic,
                    data->likelihood.family->is_categorical,
                    parts.train.count,
                    .printed = &printed};
    if (list.categorical)
        list.rows /= ms_data_class_count(data) - 1;
    MS_TRY(ms_line_up_read_response(&list));
    MS_TRY(ms_line_up_read_predictors(&list, &scratch));
    MS_TRY(add_candidates(&list));
    MS_TRY(ms_text_finish(&printed, task));
    return ms_run_note(run, task, arena, "line_up", "no model was given, so these are tried:%s",
                       printed.bytes);
}
