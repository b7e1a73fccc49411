/* Places each row in its series, in whole steps of time. The dropped rows take part, so that they
 * leave gaps. */
#include "plan/run_errors.h"

#include "numeric/sort.h"
#include "table/dates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An interval may be this far, in steps, from a whole number of them, as February is from a mean
 * month. A step that no interval has must divide them all but for rounding. */
static const double STEP_SLACK = 0.1, ROUNDING_SLACK = 1e-6;
/* Intervals up to this ratio of the shortest are single steps: 31 days against 28. */
static const double SINGLE_STEP_RATIO = 1.15;
static const double MAX_GAP = 1e9; /* in steps; times that need more have no common step */
enum { MAX_DIVISOR = 10 };         /* of the shortest interval, in the search for a step */

typedef struct timed_row {
    double group, time;
    size_t row;
} timed_row;

static int compare_rows(const void *first, const void *second)
{
    const timed_row *a = first, *b = second;
    return a->group != b->group ? MS_COMPARE(a->group, b->group) : MS_COMPARE(a->time, b->time);
}

static ms_status read_times(ms_task *task, const ms_column *column, size_t rows, double *times)
{
    for (size_t row = 0; row < rows; row++) {
        times[row] = column ? column->values[row] : (double)row;
        if (!column || !column->levels || isnan(times[row]))
            continue;
        const char *text = column->levels[(size_t)times[row]];
        ms_column_kind kind;
        if (!ms_date_parse(text, strlen(text), MS_DATE_ORDER_UNSET, &kind, &times[row]))
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "--time needs numbers or dates such as 2024-12-31, but column %s is "
                           "'%s' in row %zu",
                           column->name, text, row + 1);
    }
    return MODSEL_OK;
}

/* The time since the last row of the same series; 0 for its first. */
static double interval_before(const timed_row *sorted, size_t i)
{
    return i > 0 && sorted[i - 1].group == sorted[i].group ? sorted[i].time - sorted[i - 1].time
                                                           : 0;
}

static bool divides_all(const timed_row *sorted, size_t count, double step, double slack)
{
    for (size_t i = 1; i < count; i++) {
        const double steps = interval_before(sorted, i) / step;
        if (!(steps <= MAX_GAP && fabs(steps - round(steps)) <= slack))
            return false;
    }
    return true;
}

/* Returns the step of which every interval is a multiple, or NaN if there is none. */
static double common_step(const timed_row *sorted, size_t count)
{
    double shortest = INFINITY, sum = 0, singles = 0;
    for (size_t i = 1; i < count; i++)
        if (interval_before(sorted, i) > 0)
            shortest = fmin(shortest, interval_before(sorted, i));
    for (size_t i = 1; i < count; i++) {
        const double interval = interval_before(sorted, i);
        if (interval > 0 && interval <= SINGLE_STEP_RATIO * shortest) {
            sum += interval;
            singles++;
        }
    }
    if (singles == 0)
        return 1;
    if (divides_all(sorted, count, sum / singles, STEP_SLACK))
        return sum / singles;
    for (int divisor = 2; divisor <= MAX_DIVISOR; divisor++)
        if (divides_all(sorted, count, shortest / divisor, ROUNDING_SLACK))
            return shortest / divisor;
    return NAN;
}

static ms_status sort_rows(ms_task *task, const ms_run *run, const double *times, ms_arena *arena,
                           timed_row **sorted, size_t *count)
{
    const ms_table *table = run->table;
    bool is_sorted = true;
    MS_ALLOC(task, arena, *sorted, table->row_count);
    *count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const size_t column = run->roles.group;
        const timed_row next = {column == MS_NO_COLUMN ? 0 : table->columns[column].values[row],
                                times[row], row};
        if (isnan(next.group) || isnan(next.time))
            continue;
        is_sorted &= *count == 0 || compare_rows(&(*sorted)[*count - 1], &next) <= 0;
        (*sorted)[(*count)++] = next;
    }
    if (!is_sorted)
        qsort(*sorted, *count, sizeof **sorted, compare_rows);
    return MODSEL_OK;
}

ms_status ms_run_find_steps(ms_run *run, ms_task *task, ms_arena *arena)
{
    const ms_table *table = run->table;
    const ms_column *time =
        run->roles.time == MS_NO_COLUMN ? NULL : &table->columns[run->roles.time];
    if (!time && run->roles.group == MS_NO_COLUMN)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    double *times, *steps, *kept;
    timed_row *sorted;
    size_t count;
    MS_ALLOC(task, &scratch, times, table->row_count);
    MS_ALLOC(task, &scratch, steps, table->row_count);
    MS_TRY(read_times(task, time, table->row_count, times));
    MS_TRY(sort_rows(task, run, times, &scratch, &sorted, &count));
    const double step = time ? common_step(sorted, count) : NAN;
    for (size_t i = 1; i < count; i++) {
        const double interval = interval_before(sorted, i);
        steps[sorted[i].row] =
            steps[sorted[i - 1].row] + (isnan(step) ? interval > 0 : round(interval / step));
    }
    MS_ALLOC(task, arena, kept, run->data.count);
    for (size_t i = 0; i < run->data.count; i++)
        kept[i] = steps[ms_table_row_number(run->data.table, i) - 1];
    run->data.steps = kept;
    if (!time || !isnan(step))
        return MODSEL_OK;
    return ms_run_note(run, task, arena, "uneven_times",
                       "the times in %s have no common step, so `ar` uses only their order, and "
                       "takes each as one step after the last",
                       time->name);
}
