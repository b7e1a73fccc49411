/* Chooses the line-up: the default candidates for a run that names no model. */
#include "plan/run.h"

#include "expr/print.h"
#include "table/dates.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    /* Exact subsets stay within seconds up to these many coefficients, even inside folds. */
    MAX_GAUSSIAN_SUBSETS = 30,
    MAX_GLM_SUBSETS = 12,
    MAX_CURVE_PARAMETERS = 6,
    MAX_QUADRATIC_PREDICTORS = 6, /* With more, squares and interactions are too many. */
    MAX_POWER_PREDICTORS = 3,
    MAX_SEARCH_ROWS = 2000,  /* With more, a formula search is too slow to be a default. */
    MIN_ROWS_PER_COLUMN = 4, /* A wider model, or a factor's levels, would overfit with fewer. */
    FEW_LEVELS = 12          /* A factor with no more levels is always tried. */
};

typedef struct line_up {
    ms_run *run;
    ms_task *task;
    ms_arena *arena;
    const bool *used;
    bool gaussian;
    bool categorical;
    size_t rows;  /* for classes, divided among the linear predictors */
    size_t count; /* of predictors */
    size_t *predictors;
    ms_text *printed;
} line_up;

typedef struct curve {
    const char *pattern;
    size_t parameters;
    bool needs_positive;
    bool any_family; /* it is linear in its parameters, so it means the same under any link */
} curve;

/* In a pattern, @ is the response, # the first predictor, % that predictor from its origin, & all
 * of them, and $ starts a parameter's name. */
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

/* The facts that decide which curves suit a column. A text column has `distinct` 0. */
typedef struct column_summary {
    size_t distinct; /* counted up to MAX_CURVE_PARAMETERS */
    bool positive;   /* never a date, whose zero is arbitrary */
} column_summary;

static column_summary summarise_column(const ms_column *column, size_t rows)
{
    column_summary found = {0, !column->levels && !ms_kind_is_date(column->kind)};
    double seen[MAX_CURVE_PARAMETERS];
    const ms_stored_values stored = ms_column_stored(column, rows);
    /* One zero stands for all those that a sparse column leaves out. */
    for (size_t i = 0; !column->levels && i < stored.count + (stored.count < rows); i++) {
        double x = i < stored.count ? stored.values[i] : 0;
        found.positive &= x > 0;
        if (found.distinct == MAX_CURVE_PARAMETERS || isnan(x))
            continue;
        size_t at = 0;
        while (at < found.distinct && seen[at] != x)
            at++;
        if (at == found.distinct)
            seen[found.distinct++] = x;
    }
    return found;
}

/* Matches id, ID, patient_id, patientID and pandas's index column, but not "acid". */
static bool is_named_as_identifier(const char *name)
{
    size_t length = strlen(name);
    if (strcasecmp(name, "id") == 0 || strcmp(name, "Unnamed: 0") == 0)
        return true;
    if (length < 3 || strcasecmp(name + length - 2, "id") != 0)
        return false;
    char before = name[length - 3];
    return strchr("_. ", before) || (name[length - 2] == 'I' && before >= 'a' && before <= 'z');
}

static const char *why_not_tried(const ms_run *run, const ms_column *column)
{
    const size_t rows = run->own_rows;
    /* A column with two values, such as arm_id, is a valid indicator variable. */
    if (is_named_as_identifier(column->name) && !ms_kind_is_temporal(column->kind) &&
        summarise_column(column, rows).distinct > 2)
        return "is named like an identifier";
    const size_t present = ms_run_count_present(run, column, false);
    if (2 * present < rows)
        return "is missing in most rows";
    if (column->level_count > FEW_LEVELS && MIN_ROWS_PER_COLUMN * column->level_count > present)
        return "has too many levels for its rows";
    return NULL;
}

ms_status ms_line_up_choose_columns(ms_run *run, ms_task *task, ms_arena *arena, bool *used)
{
    const ms_scope *scope = &run->scope;
    size_t count = 0;
    for (size_t i = 0; i < scope->dot_count; i++) {
        const ms_column *column = &run->table->columns[scope->dot[i]];
        if (column->error)
            return ms_fail(task, MODSEL_ERROR_DATA, "%s; to go on without that column, use --drop",
                           column->error);
        count += used[scope->dot[i]] = !why_not_tried(run, column);
    }
    for (size_t i = 0; i < scope->dot_count; i++) {
        const ms_column *column = &run->table->columns[scope->dot[i]];
        used[scope->dot[i]] |= count == 0; /* poor predictors are better than none */
        if (!used[scope->dot[i]])
            MS_TRY(ms_run_note(run, task, arena, "column_left_out",
                               "column %s %s, so it is left out of the line-up", column->name,
                               why_not_tried(run, column)));
    }
    return MODSEL_OK;
}

static void write_column(const line_up *list, size_t column, ms_text *out)
{
    ms_node variable = {MS_OP_VARIABLE, (uint32_t)column, 0};
    ms_expr_print((ms_expr){&variable, 1}, &(ms_print_style){.table = list->run->table}, out);
}

/* A date is counted from its first day, since exp(b*day) would overflow and day^2 lose digits. */
static void write_from_origin(const line_up *list, size_t column, ms_text *out)
{
    const ms_data *data = &list->run->data;
    const ms_column *own = &data->table->columns[column];
    if (!ms_kind_is_date(own->kind)) {
        write_column(list, column, out);
        return;
    }
    double first = INFINITY;
    for (size_t i = 0; i < list->run->own_rows; i++)
        first = fmin(first, floor(list->run->table->columns[column].values[i]));
    ms_text_char(out, '(');
    write_column(list, column, out);
    ms_text_printf(out, " %c %.0f)", first < 0 ? '+' : '-', fabs(first));
}

/* Adds underscores until no column has the parameter's name. */
static void write_parameter(const line_up *list, char letter, ms_text *out)
{
    char name[16] = {letter};
    for (size_t length = 1;
         length < sizeof name - 1 && ms_table_find(list->run->table, name) != MS_NO_COLUMN;
         length++)
        name[length] = '_';
    ms_text_add(out, name);
}

static void write_predictors(const line_up *list, ms_text *out)
{
    const ms_scope *scope = &list->run->scope;
    ms_text_char(out, '.');
    for (size_t i = 0; i < scope->dot_count; i++) {
        if (list->used[scope->dot[i]])
            continue;
        ms_text_add(out, " - ");
        write_column(list, scope->dot[i], out);
    }
}

static void write_pattern(const line_up *list, const char *pattern, ms_text *out)
{
    for (const char *next = pattern; *next; next++) {
        if (*next == '@' || *next == '#')
            write_column(list, *next == '@' ? list->run->scope.response : list->predictors[0], out);
        else if (*next == '%')
            write_from_origin(list, list->predictors[0], out);
        else if (*next == '&')
            write_predictors(list, out);
        else if (*next == '$')
            write_parameter(list, *++next, out);
        else
            ms_text_char(out, *next);
    }
}

static ms_status add_text(line_up *list, ms_text *model)
{
    MS_TRY(ms_text_finish(model, list->task));
    /* Quoted for a shell, so that the line can be pasted back and edited. */
    ms_text_add(list->printed, "\n  '");
    for (const char *next = model->bytes; *next; next++)
        *next == '\'' ? ms_text_add(list->printed, "'\\''") : ms_text_char(list->printed, *next);
    ms_text_char(list->printed, '\'');
    return ms_sources_add(list->task, model->bytes, list->arena, &list->run->sources);
}

static ms_status add(line_up *list, const char *pattern)
{
    MS_TEXT(model);
    write_pattern(list, pattern, &model);
    return add_text(list, &model);
}

static column_summary summary_of(const line_up *list, size_t column)
{
    const ms_data *data = &list->run->data;
    return summarise_column(&data->table->columns[column], data->count);
}

static ms_status add_curves(line_up *list)
{
    column_summary x = summary_of(list, list->predictors[0]);
    MS_TRY(add(list, x.distinct > 0 ? "linear: @ ~ #" : "full: @ ~ #"));
    for (const curve *next = CURVES; next < CURVES + MS_COUNT_OF(CURVES); next++) {
        bool is_suitable =
            (list->gaussian || next->any_family) && (x.positive || !next->needs_positive);
        /* Classes are fitted by terms, and never by a formula. */
        is_suitable &= !list->categorical || strchr(next->pattern, '~');
        /* A curve needs as many distinct points as parameters, and two rows for each. */
        if (is_suitable && x.distinct > 2 && x.distinct >= next->parameters &&
            2 * next->parameters <= list->rows)
            MS_TRY(add(list, next->pattern));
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
    write_pattern(list, "power: @ = $a", &model);
    size_t powers = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (ms_kind_is_date(list->run->data.table->columns[list->predictors[i]].kind))
            continue;
        if (!summary_of(list, list->predictors[i]).positive)
            return MODSEL_OK;
        ms_text_char(&model, '*');
        write_column(list, list->predictors[i], &model);
        ms_text_char(&model, '^');
        write_parameter(list, (char)('b' + powers++), &model);
    }
    return powers > 0 ? add_text(list, &model) : MODSEL_OK;
}

static ms_status add_squares(line_up *list, size_t columns)
{
    MS_TEXT(model);
    write_pattern(list, "quadratic: @ ~ &", &model);
    size_t squares = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (summary_of(list, list->predictors[i]).distinct < 3)
            continue;
        ms_text_add(&model, " + I(");
        write_from_origin(list, list->predictors[i], &model);
        ms_text_add(&model, "^2)");
        squares++;
    }
    bool is_suitable = squares > 0 && MIN_ROWS_PER_COLUMN * (1 + columns + squares) <= list->rows;
    return is_suitable ? add_text(list, &model) : MODSEL_OK;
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
        MS_TRY(add(list, "full: @ ~ &"));
    if (list->count <= MAX_QUADRATIC_PREDICTORS) {
        MS_TRY(add_squares(list, columns));
        if (pairs > 0 && MIN_ROWS_PER_COLUMN * (1 + columns + pairs) <= list->rows)
            MS_TRY(add(list, "interactions: @ ~ (&)^2"));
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
        MS_TRY(add(list, "stepwise(@ ~ &, direction=forward)"));
    else
        MS_TRY(add(list, by_cv ? "subsets(@ ~ &, keep=1)" : "subsets(@ ~ &)"));
    if (!penalises)
        return MODSEL_OK;
    MS_TRY(add(list, "ridge: ridge(@ ~ &)"));
    return add(list, "lasso: lasso(@ ~ &)");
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
    return add(list, list->count == 1 ? "search(@ ~ &, size=5, keep=5)"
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

    MS_TRY(add(&list, "null: @ ~ 1"));
    if (list.count > 0)
        MS_TRY(list.count == 1 ? add_curves(&list) : add_regressions(&list));
    MS_TRY(add_search(&list));
    MS_TRY(ms_text_finish(&printed, task));
    return ms_run_note(run, task, arena, "line_up", "no model was given, so these are tried:%s",
                       printed.bytes);
}
