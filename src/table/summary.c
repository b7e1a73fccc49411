#include "table/summary.h"

#include "table/cells.h"

static const char SUMS[] = "total|totals|grand total|sum";
static const char MEANS[] = "mean|average|avg";
static const char MEDIANS[] = "median";
enum { MAX_DECIMALS = 12 };
/* A total may be of values that had more digits than the file shows. */
static const double RELATIVE_TOLERANCE = 1e-3;

bool ms_summary_is_label(ms_cell label)
{
    label.length -= label.length > 0 && label.text[label.length - 1] == ':';
    return ms_cell_among(label, SUMS) || ms_cell_among(label, MEANS) ||
           ms_cell_among(label, MEDIANS);
}

static double read_cell(const ms_raw_table *raw_table, ms_cell cell)
{
    ms_cell_value parsed = ms_cell_parse(cell);
    return raw_table->mark == ',' || isnan(parsed.point) ? parsed.comma : parsed.point;
}

static double read_row(const ms_raw_table *raw_table, const ms_raw_column *raw, size_t row)
{
    size_t word = ms_raw_unbox_word(raw->values[row]);
    if (word == SIZE_MAX)
        return raw->values[row];
    const ms_word *text = &raw->words.items[word];
    return read_cell(raw_table, (ms_cell){text->text, text->length});
}

/* Returns half a unit in the last decimal place of the value. */
static double rounding_bound(double value)
{
    double scale = 1;
    for (int i = 0; i < MAX_DECIMALS && nearbyint(value * scale) / scale != value; i++)
        scale *= 10;
    return 0.5 / scale;
}

static bool summarises(const ms_raw_table *raw_table, const ms_raw_column *raw, size_t rows,
                       ms_cell label, double stated)
{
    double tolerance = rounding_bound(stated) + RELATIVE_TOLERANCE * fabs(stated);
    double sum = 0;
    size_t count = 0, below = 0, above = 0;
    for (size_t i = 0; i < rows; i++) {
        double value = read_row(raw_table, raw, i);
        if (isnan(value))
            continue;
        sum += value;
        count++;
        below += value < stated - tolerance;
        above += value > stated + tolerance;
    }
    if (ms_cell_among(label, MEDIANS))
        return 2 * below <= count && 2 * above <= count;
    return fabs((ms_cell_among(label, SUMS) ? sum : sum / (double)count) - stated) <= tolerance;
}

bool ms_summary_matches(const ms_raw_table *raw_table, size_t rows, size_t label_column,
                        ms_cell label)
{
    const ms_record *record = &raw_table->records->record;
    size_t numbers = 0, texts = 0, agreed = 0;
    for (size_t j = 0; j < record->count && j < raw_table->count; j++) {
        if (j == label_column || ms_cell_is_missing(record->items[j]))
            continue;
        double stated = read_cell(raw_table, record->items[j]);
        texts += isnan(stated) != 0;
        numbers += !isnan(stated);
        agreed +=
            !isnan(stated) && summarises(raw_table, &raw_table->columns[j], rows, label, stated);
    }
    return numbers > 0 ? 2 * agreed >= numbers : texts == 0;
}
