/* Reads the columns for the line-up: which are worth trying, and as what. */
#include "plan/line_up.h"

#include "table/dates.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { FEW_LEVELS = 12 }; /* A factor with no more levels is always tried. */

column_summary ms_line_up_summarise_column(const ms_column *column, size_t rows)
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
        ms_line_up_summarise_column(column, rows).distinct > 2)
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
