/* Recognises bare whole numbers that label runs, blocks and the like, by name and by pattern. */
#include "plan/line_up.h"

#include "table/cells.h"

#include <math.h>
#include <string.h>

#define LABEL_WORDS "expt|experiment|block|batch|plot|site|replicate"
/* These may also name a measurement, so their values must show a design as well. */
#define AMBIGUOUS_WORDS "run|event|index|rep"

/* Matches block, Block_no and "block number", but not block_size. */
static bool is_named(const char *name, const char *words)
{
    const size_t length = strcspn(name, "_. ");
    const char *rest = name + length + strspn(name + length, "_. ");
    return ms_cell_among((ms_cell){name, length}, words) &&
           (!*rest || ms_cell_among((ms_cell){rest, strlen(rest)}, "no|no.|nr|num|number|code"));
}

ms_status ms_line_up_read_bare_codes(const ms_run *run, ms_task *task, const ms_column *column,
                                     bare_codes *kind)
{
    const size_t rows = run->own_rows;
    const bool is_ambiguous = is_named(column->name, AMBIGUOUS_WORDS);
    *kind = NOT_CODES;
    if (!(is_ambiguous || is_named(column->name, LABEL_WORDS)) || !column->values ||
        column->levels || column->error || column->is_quoted || column->kind != MS_KIND_NUMBER)
        return MODSEL_OK;
    const column_summary x = ms_line_up_summarise(column, rows, ms_rows_all(0));
    if (!x.whole || x.distinct < 3 || (x.low != 0 && x.low != 1) ||
        2 * (x.high - x.low + 1) > (double)rows)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    const size_t levels = (size_t)(x.high - x.low) + 1;
    size_t *counts;
    MS_ALLOC(task, &scratch, counts, levels);
    bool is_sorted = true, counts_up = true, is_balanced = true;
    double last = x.low;
    for (size_t i = 0; i < rows; i++) {
        const double code = column->values[i];
        if (isnan(code))
            continue;
        counts[(size_t)(code - x.low)]++;
        is_sorted &= code >= last;
        counts_up &= code == last + 1 || code == x.low;
        last = code;
    }
    for (size_t level = 0; level < levels; level++) {
        if (counts[level] == 0)
            return MODSEL_OK;
        is_balanced &= counts[level] == counts[0];
    }
    if (is_ambiguous && !is_sorted && !counts_up && !is_balanced)
        return MODSEL_OK;
    if (levels <= FEW_LEVELS)
        *kind = FEW_CODES;
    else
        *kind = is_ambiguous && !is_sorted ? ROW_NUMBERS : MANY_CODES;
    return MODSEL_OK;
}
