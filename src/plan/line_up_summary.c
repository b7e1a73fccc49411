/* Summarises a column's values and name, for the choices of the line-up. */
#include "plan/line_up.h"

#include "table/cells.h"
#include "table/dates.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_SHAPE_ROWS = 5000 }; /* evenly spaced rows show a distribution's shape well enough */

/* A lognormal variable has this skewness when its coefficient of variation is a quarter. */
static const double MIN_SKEWNESS = 0.75;
/* With this standard deviation of the logs, the central 95% of values span 2.5 decades. */
static const double MIN_LOG_SPREAD = 1.5;

typedef struct moments {
    double sd, skewness;
} moments;

/* Values are divided by `size`, so that their cubes cannot overflow. */
static moments moments_of(const ms_column *column, ms_rows rows, double size, bool of_logs)
{
    double count = 0, mean = 0, squares = 0, cubes = 0;
    for (size_t i = 0; i < rows.count; i += 1 + rows.count / MAX_SHAPE_ROWS) {
        const double x = ms_column_at(column, ms_rows_at(rows, i)) / size;
        if (isnan(x))
            continue;
        /* Welford's update, with Terriberry's for the third moment. */
        const double gap = (of_logs ? log(x) : x) - mean, step = gap / ++count;
        mean += step;
        cubes += gap * step * step * (count - 1) * (count - 2) - 3 * step * squares;
        squares += gap * step * (count - 1);
    }
    return squares > 0 ? (moments){sqrt(squares / count), sqrt(count) * cubes / pow(squares, 1.5)}
                       : (moments){0, 0};
}

column_summary ms_line_up_summarise(const ms_column *column, size_t rows, ms_rows train)
{
    column_summary found = {.whole = true, .low = INFINITY, .high = -INFINITY};
    if (column->levels)
        return found;
    double seen[FEW_LEVELS + 1];
    const ms_stored_values stored = ms_column_stored(column, rows);
    /* One zero stands for all those that a sparse column leaves out. */
    for (size_t i = 0; i < stored.count + (stored.count < rows); i++) {
        const double x = i < stored.count ? stored.values[i] : 0;
        if (isnan(x))
            continue;
        found.low = x < found.low ? x : found.low;
        found.high = x > found.high ? x : found.high;
        found.whole = found.whole && x == floor(x);
        if (found.distinct > FEW_LEVELS)
            continue;
        size_t at = 0;
        while (at < found.distinct && seen[at] != x)
            at++;
        if (at == found.distinct)
            seen[found.distinct++] = x;
    }
    found.positive = found.low > 0 && !ms_kind_is_date(column->kind);
    if (found.distinct < 3 || found.low < 0)
        return found;
    found.skewness = moments_of(column, train, found.high, false).skewness;
    if (!found.positive || found.skewness < MIN_SKEWNESS)
        return found;
    const moments logs = moments_of(column, train, found.high, true);
    found.skewed = fabs(logs.skewness) < found.skewness;
    found.spans_decades = found.skewed && logs.sd > MIN_LOG_SPREAD;
    return found;
}

bool ms_line_up_holds_codes(const ms_column *column, const column_summary *summary)
{
    return column->is_quoted && column->kind == MS_KIND_NUMBER && column->values &&
           summary->distinct > 1 && (summary->whole || summary->distinct <= FEW_LEVELS);
}

/* A word is a run of letters, and a capital after a small letter starts another. */
bool ms_line_up_name_has(const char *name, const char *words)
{
    for (const unsigned char *next = (const unsigned char *)name; *next;) {
        size_t length = 0;
        while ((isalpha(next[length]) || next[length] >= 0x80) &&
               !(length > 0 && isupper(next[length]) && islower(next[length - 1])))
            length++;
        if (length > 0 && ms_cell_among((ms_cell){(const char *)next, length}, words))
            return true;
        next += length ? length : 1;
    }
    return false;
}

/* Matches id, ID, patient_id, patientID and pandas's index column, but not "acid". */
bool ms_line_up_is_named_as_identifier(const char *name)
{
    size_t length = strlen(name);
    if (strcasecmp(name, "id") == 0 || strcmp(name, "Unnamed: 0") == 0)
        return true;
    if (length < 3 || strcasecmp(name + length - 2, "id") != 0)
        return false;
    char before = name[length - 3];
    return strchr("_. ", before) || (name[length - 2] == 'I' && before >= 'a' && before <= 'z');
}
