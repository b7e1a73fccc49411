/* Reads the columns for the line-up: which are worth trying, and as what. */
#include "plan/line_up.h"

#include "resample/labels.h"
#include "table/dates.h"

#include <math.h>

/* Under a log link, a tail this long lets a few rows decide the slope. */
static const double MIN_ROOT_SKEWNESS = 1;

static ms_status count_codes(ms_task *task, const ms_column *column, size_t rows, size_t *count)
{
    MS_SCRATCH(scratch);
    double *present;
    size_t found = 0;
    MS_ALLOC(task, &scratch, present, rows);
    for (size_t i = 0; i < rows; i++)
        if (!isnan(column->values[i]))
            present[found++] = column->values[i];
    ms_labels labels;
    MS_TRY(ms_labels_find(task, present, ms_rows_all(found), &scratch, &labels));
    *count = labels.count;
    return MODSEL_OK;
}

/* Quoted whole numbers among text are labels, and not mistyped measurements. */
static bool holds_many_labels(const ms_column *column, size_t rows)
{
    if (!column->is_quoted || !column->readable ||
        (column->as_factor && column->level_count <= FEW_LEVELS))
        return false;
    for (size_t i = 0; i < rows; i++)
        if (column->readable[i] > floor(column->readable[i]))
            return false;
    return true;
}

/* `*reason` is NULL for a column that is worth trying. */
static ms_status why_not_tried(const ms_run *run, ms_task *task, const ms_column *column,
                               const char **reason)
{
    const size_t rows = run->own_rows, present = ms_run_count_present(run, column, false);
    const bool is_named =
        ms_line_up_is_named_as_identifier(column->name) && !ms_kind_is_temporal(column->kind);
    const column_summary summary = is_named || column->is_quoted
                                       ? ms_line_up_summarise(column, rows, ms_rows_all(0))
                                       : (column_summary){0};
    size_t levels = column->level_count;
    bare_codes bare;
    MS_TRY(ms_line_up_read_bare_codes(run, task, column, &bare));
    if (bare == MANY_CODES || ms_line_up_holds_codes(column, &summary))
        MS_TRY(count_codes(task, column, rows, &levels));
    *reason = NULL;
    /* A column with two values, such as arm_id, is a valid indicator variable. */
    if (is_named && summary.distinct > 2)
        *reason = "is named like an identifier";
    else if (bare == ROW_NUMBERS)
        *reason = "only numbers the rows within groups";
    else if (2 * present < rows)
        *reason = "is missing in most rows";
    else if (levels > FEW_LEVELS && MIN_ROWS_PER_COLUMN * levels > present)
        *reason = "has too many levels for its rows";
    return MODSEL_OK;
}

ms_status ms_line_up_choose_columns(ms_run *run, ms_task *task, ms_arena *arena, bool *used)
{
    const ms_scope *scope = &run->scope;
    size_t count = 0;
    MS_SCRATCH(scratch);
    const char **reasons;
    MS_ALLOC(task, &scratch, reasons, scope->dot_count);
    for (size_t i = 0; i < scope->dot_count; i++) {
        const ms_column *column = &run->table->columns[scope->dot[i]];
        if (column->error && (scope->dot_count == 1 || !holds_many_labels(column, run->own_rows)))
            return ms_fail(task, MODSEL_ERROR_DATA, "%s; to go on without that column, use --drop",
                           column->error);
        if (column->error)
            reasons[i] = "holds many quoted labels, both numbers and text";
        else
            MS_TRY(why_not_tried(run, task, column, &reasons[i]));
        count += used[scope->dot[i]] = !reasons[i];
    }
    for (size_t i = 0; i < scope->dot_count; i++) {
        const ms_column *column = &run->table->columns[scope->dot[i]];
        used[scope->dot[i]] |= count == 0; /* poor predictors are better than none */
        if (!used[scope->dot[i]])
            MS_TRY(ms_run_note(run, task, arena, "column_left_out",
                               "column %s %s, so it is left out of the line-up", column->name,
                               reasons[i]));
    }
    return MODSEL_OK;
}

static ms_status read_predictor(const line_up *list, size_t index, line_up_predictor *predictor)
{
    const ms_data *data = &list->run->data;
    const ms_column *column = &data->table->columns[index];
    *predictor =
        (line_up_predictor){index, column->level_count, false,
                            .summary = ms_line_up_summarise(column, data->count, list->train)};
    const column_summary *x = &predictor->summary;
    predictor->takes_root = list->tries_poisson && x->low == 0 && x->distinct > FEW_LEVELS &&
                            x->skewness >= MIN_ROOT_SKEWNESS;
    bare_codes bare;
    MS_TRY(ms_line_up_read_bare_codes(list->run, list->task, &list->run->table->columns[index],
                                      &bare));
    const bool is_bare = bare == FEW_CODES || bare == MANY_CODES;
    /* Two codes give the same fit as two numbers. */
    if (!(is_bare || ms_line_up_holds_codes(column, x)) || x->distinct < 3)
        return MODSEL_OK;
    /* From here on they are treated as quoted codes are, so that a gap is filled with a code. */
    data->table->columns[index].is_quoted = true;
    predictor->is_code = true;
    predictor->summary = (column_summary){0};
    MS_TRY(count_codes(list->task, column, data->count, &predictor->levels));
    if (is_bare)
        return ms_run_note(list->run, list->task, list->arena, "assumed",
                           "%s is named and numbered like a label, so it is taken as a factor",
                           column->name);
    return ms_run_note(list->run, list->task, list->arena, "assumed",
                       "the file quotes the numbers of %s, so they are taken as a factor's codes",
                       column->name);
}

ms_status ms_line_up_read_predictors(line_up *list, ms_arena *scratch)
{
    const ms_data *data = &list->run->data;
    line_up_predictor *factors;
    size_t factor_count = 0;
    MS_ALLOC(list->task, scratch, list->predictors, data->dot_count);
    MS_ALLOC(list->task, scratch, factors, data->dot_count);
    for (size_t i = 0; i < data->dot_count; i++) {
        line_up_predictor next;
        if (!list->used[data->dot[i]])
            continue;
        MS_TRY(read_predictor(list, data->dot[i], &next));
        list->columns += next.levels ? next.levels - 1 : 1;
        *(next.levels ? &factors[factor_count++] : &list->predictors[list->quantities++]) = next;
    }
    list->count = list->quantities;
    for (size_t i = 0; i < factor_count; i++)
        list->predictors[list->count++] = factors[i];
    return MODSEL_OK;
}
