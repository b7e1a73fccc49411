/* Reads the response for the line-up: its family, and whether a log scale suits it. */
#include "plan/line_up.h"

#include "base/number.h"

#include <math.h>

enum {
    MIN_BINARY_ROWS = 8, /* in fewer, a measurement may take two values by chance */
    MIN_ONES = 10        /* one row in this many at 1 marks counts that start there */
};

#define COUNT_WORDS "count|counts|cases|deaths|events|visits|claims|accidents"

/* Rounded measurements are whole numbers too, but they seldom reach down to 0 or 1. Large counts
 * that are taken for measurements lose little, since the log scale is tried. */
static bool holds_counts(const ms_column *column, size_t rows, const column_summary *y)
{
    if (!y->whole || y->low < 0 || y->distinct < 3 || rows < MIN_BINARY_ROWS)
        return false;
    if (ms_line_up_name_has(column->name, COUNT_WORDS))
        return true;
    size_t ones = 0;
    for (size_t i = 0; i < rows; i++)
        ones += column->values[i] == 1;
    if (y->low == 1)
        return y->skewed && MIN_ONES * ones >= rows;
    return y->low == 0 && y->skewness > 0;
}

/* The family for counts that estimates their dispersion. */
static const ms_family *overdispersed_counts(void)
{
    size_t i = 0;
    while (!ms_family_at(i)->is_discrete || ms_family_at(i)->noise_count == 0)
        i++;
    return ms_family_at(i);
}

ms_status ms_line_up_assume_family(ms_run *run, ms_task *task, ms_arena *arena)
{
    const ms_options *given = task->options;
    const ms_column *column = &run->table->columns[run->scope.response];
    if (given->family || given->success || given->sigma || given->covariance || column->levels ||
        column->kind != MS_KIND_NUMBER || run->scope.counts_successes)
        return MODSEL_OK;
    /* The family must be possible in every row, but its choice rests on the table's own. */
    const size_t rows = run->own_rows;
    const column_summary y = ms_line_up_summarise(column, run->table->row_count, ms_rows_all(rows));
    const bool is_coded = ms_line_up_holds_codes(column, &y);
    const bool zero_or_one = y.distinct == 2 && y.low == 0 && y.high == 1;
    const ms_family *family;
    const char *reason;
    if (zero_or_one || (y.distinct == 2 && (is_coded || rows >= MIN_BINARY_ROWS))) {
        family = ms_family_default(2);
        reason = "has two values";
    } else if (is_coded && y.whole && !given->link && !given->offset) {
        family = ms_family_default(3);
        reason = "holds quoted codes";
    } else if (!given->weights && holds_counts(column, rows, &y)) {
        family = overdispersed_counts();
        reason = "looks like counts";
    } else {
        return MODSEL_OK;
    }
    ms_options *options = ms_line_up_own_options(task, arena);
    MS_NEED(task, options);
    options->family = family->name;
    run->assumes_counts = family == overdispersed_counts();
    if (y.distinct == 2 && !zero_or_one) {
        char digits[MS_NUMBER_SIZE];
        MS_NEED(task, options->success =
                          ms_arena_string(arena, digits, ms_number_format(y.high, digits)));
    }
    return ms_run_note(run, task, arena, "assumed", "%s %s, so --family %s%s%s is assumed",
                       column->name, reason, family->name, options->success ? " --success " : "",
                       options->success ? options->success : "");
}

ms_status ms_line_up_read_response(line_up *list)
{
    ms_run *run = list->run;
    const ms_data *data = &run->data;
    const ms_options *options = list->task->options;
    const ms_column *column = &data->table->columns[data->response];
    list->response = ms_line_up_summarise(column, data->count, list->train);
    list->tries_poisson = run->assumes_counts;
    /* Known errors, offsets and links are stated on the response's own scale. */
    list->may_log_response = list->gaussian && list->response.positive &&
                             list->response.distinct > 2 && !options->sigma &&
                             !options->covariance && !options->offset && !options->link;
    list->response.skewed &= list->may_log_response;
    list->response.spans_decades &= list->may_log_response;
    run->prefers_logloss = list->response.spans_decades;
    if (!list->response.skewed)
        return MODSEL_OK;
    return ms_run_note(run, list->task, list->arena, "assumed",
                       list->response.spans_decades
                           ? "%s spans decades, so its log is tried, and fits are judged by their "
                             "likelihood"
                           : "%s is positive and skewed, so its log is tried too",
                       column->name);
}
