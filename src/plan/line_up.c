/* Chooses the line-up: the default candidates for a run that names no model. */
#include "plan/line_up.h"

#include "table/dates.h"

#include <string.h>

enum {
    /* Exact subsets stay within seconds up to these many coefficients, even inside folds. */
    MAX_GAUSSIAN_SUBSETS = 30,
    MAX_GLM_SUBSETS = 12,
    MAX_QUADRATIC_PREDICTORS = 6, /* With more, squares and interactions are too many. */
    MAX_POWER_PREDICTORS = 3,
    MAX_SEARCH_ROWS = 2000, /* With more, a formula search is too slow to be a default. */
};

typedef struct curve {
    const char *pattern;
    size_t parameters;
    bool needs_positive;
    bool any_family; /* it is linear in its parameters, so it means the same under any link */
} curve;

static const curve CURVES[] = {
    {"quadratic: @ ~ poly(#, 2)", 3, false, true},
    {"cubic: @ ~ poly(#, 3)", 4, false, true},
    {"quartic: @ ~ poly(#, 4)", 5, false, true},
    {"quintic: @ ~ poly(#, 5)", 6, false, true},
    {"logarithmic: @ = $a + $b*log(#)", 2, true, true},
    {"inverse: @ = $a + $b/#", 2, true, true},
    {"power: @ = $a*#^$b", 2, true, false},
    {"saturation: @ = $a*#/($b + #)", 2, true, false},
    {"hyperbolic: @ = $a/($b + #)", 2, false, false},
    {"exponential: @ = $a*exp($b*%)", 2, false, false},
    {"asymptotic: @ = $a + $b*exp(-$c*%)", 3, false, false},
    {"logistic: @ = $a/(1 + exp(-$b*(# - $c)))", 3, false, false},
    {"gompertz: @ = $a*exp(-exp(-$b*(# - $c)))", 3, false, false},
    {"peak: @ = $a*exp(-((# - $b)/$c)^2)", 3, false, false},
};

static column_summary summary_of(const line_up *list, size_t column)
{
    const ms_data *data = &list->run->data;
    return ms_line_up_summarise_column(&data->table->columns[column], data->count);
}

static ms_status add_curves(line_up *list)
{
    column_summary x = summary_of(list, list->predictors[0]);
    MS_TRY(ms_line_up_add(list, x.distinct > 0 ? "linear: @ ~ #" : "full: @ ~ #"));
    for (const curve *next = CURVES; next < CURVES + MS_COUNT_OF(CURVES); next++) {
        bool is_suitable =
            (list->gaussian || next->any_family) && (x.positive || !next->needs_positive);
        /* Classes are fitted by terms, and never by a formula. */
        is_suitable &= !list->categorical || strchr(next->pattern, '~');
        /* A curve needs as many distinct points as parameters, and two rows for each. */
        if (is_suitable && x.distinct > 2 && x.distinct >= next->parameters &&
            2 * next->parameters <= list->rows)
            MS_TRY(ms_line_up_add(list, next->pattern));
    }
    return MODSEL_OK;
}

/* Adds the power law y = a*u^b*v^c, if all its variables are positive. Dates take no part. */
static ms_status add_power_law(line_up *list)
{
    if (!list->gaussian || list->count > MAX_POWER_PREDICTORS ||
        MIN_ROWS_PER_COLUMN * (list->count + 1) > list->rows ||
        !summary_of(list, list->run->scope.response).positive)
        return MODSEL_OK;
    MS_TEXT(model);
    ms_line_up_write_pattern(list, "power: @ = $a", &model);
    size_t powers = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (ms_kind_is_date(list->run->data.table->columns[list->predictors[i]].kind))
            continue;
        if (!summary_of(list, list->predictors[i]).positive)
            return MODSEL_OK;
        ms_text_char(&model, '*');
        ms_line_up_write_column(list, list->predictors[i], &model);
        ms_text_char(&model, '^');
        ms_line_up_write_parameter(list, (char)('b' + powers++), &model);
    }
    return powers > 0 ? ms_line_up_add_text(list, &model) : MODSEL_OK;
}

static ms_status add_squares(line_up *list, size_t columns)
{
    MS_TEXT(model);
    ms_line_up_write_pattern(list, "quadratic: @ ~ &", &model);
    size_t squares = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (summary_of(list, list->predictors[i]).distinct < 3)
            continue;
        ms_text_add(&model, " + I(");
        ms_line_up_write_from_origin(list, list->predictors[i], &model);
        ms_text_add(&model, "^2)");
        squares++;
    }
    bool is_suitable = squares > 0 && MIN_ROWS_PER_COLUMN * (1 + columns + squares) <= list->rows;
    return is_suitable ? ms_line_up_add_text(list, &model) : MODSEL_OK;
}

static ms_status add_regressions(line_up *list)
{
    const ms_data *data = &list->run->data;
    const ms_options *options = list->task->options;
    size_t columns = 0, pairs = 0;
    for (size_t i = 0; i < list->count; i++) {
        const ms_column *column = &data->table->columns[list->predictors[i]];
        size_t width = column->levels ? column->level_count - 1 : 1;
        pairs += width * columns;
        columns += width;
    }
    bool is_overdetermined = columns + 2 < list->rows;
    if (is_overdetermined)
        MS_TRY(ms_line_up_add(list, "full: @ ~ &"));
    if (list->count <= MAX_QUADRATIC_PREDICTORS) {
        MS_TRY(add_squares(list, columns));
        if (pairs > 0 && MIN_ROWS_PER_COLUMN * (1 + columns + pairs) <= list->rows)
            MS_TRY(ms_line_up_add(list, "interactions: @ ~ (&)^2"));
        MS_TRY(add_power_law(list));
    }
    /* Penalised fits need the canonical link. They make cv the ranking criterion, which scores only
     * the best subset of each size. */
    bool penalises = ms_likelihood_is_canonical(&data->likelihood) && !data->likelihood.errors;
    bool predicts = penalises && options->goal != MS_GOAL_INFER;
    bool by_cv = (predicts || data->groups) && !options->by && options->folds != 1;
    size_t coefficients = columns * (list->categorical ? ms_data_class_count(data) - 1 : 1);
    if (!is_overdetermined ||
        coefficients >
            (list->gaussian && !data->likelihood.errors ? MAX_GAUSSIAN_SUBSETS : MAX_GLM_SUBSETS))
        MS_TRY(ms_line_up_add(list, "stepwise(@ ~ &, direction=forward)"));
    else
        MS_TRY(ms_line_up_add(list, by_cv ? "subsets(@ ~ &, keep=1)" : "subsets(@ ~ &)"));
    if (!penalises)
        return MODSEL_OK;
    MS_TRY(ms_line_up_add(list, "ridge: ridge(@ ~ &)"));
    return ms_line_up_add(list, "lasso: lasso(@ ~ &)");
}

/* Adds an exhaustive formula search. With two predictors cv repeats it in every fold, so its
 * formulas are one node smaller, which leaves about a seventh of them. */
static ms_status add_search(line_up *list)
{
    if (list->categorical || list->count == 0 || list->count > 2 || list->rows < 4 ||
        list->rows > MAX_SEARCH_ROWS || list->run->data.likelihood.errors)
        return MODSEL_OK;
    for (size_t i = 0; i < list->count; i++) {
        const ms_column *column = &list->run->data.table->columns[list->predictors[i]];
        /* The formulas, and the mdl that would rank them, depend on a date's arbitrary zero. */
        if (column->levels || ms_kind_is_date(column->kind))
            return MODSEL_OK;
    }
    return ms_line_up_add(list, list->count == 1 ? "search(@ ~ &, size=5, keep=5)"
                                                 : "search(@ ~ &, size=4, keep=1)");
}

ms_status ms_line_up_write(ms_run *run, ms_task *task, const bool *used, ms_arena *arena)
{
    const ms_data *data = &run->data;
    MS_SCRATCH(scratch);
    MS_TEXT(printed);
    line_up list = {run,
                    task,
                    arena,
                    used,
                    data->likelihood.family->is_quadratic,
                    data->likelihood.family->is_categorical,
                    .printed = &printed};
    for (size_t row = 0; row < data->count; row++)
        list.rows += !data->trains || data->trains[row] == 1;
    if (list.categorical)
        list.rows /= ms_data_class_count(data) - 1;
    MS_ALLOC(task, &scratch, list.predictors, data->dot_count);
    for (size_t i = 0; i < data->dot_count; i++)
        if (used[data->dot[i]])
            list.predictors[list.count++] = data->dot[i];

    MS_TRY(ms_line_up_add(&list, "null: @ ~ 1"));
    if (list.count > 0)
        MS_TRY(list.count == 1 ? add_curves(&list) : add_regressions(&list));
    MS_TRY(add_search(&list));
    MS_TRY(ms_text_finish(&printed, task));
    return ms_run_note(run, task, arena, "line_up", "no model was given, so these are tried:%s",
                       printed.bytes);
}
