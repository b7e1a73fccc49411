#include "table/summary.h"

#include "table/cells.h"

static const char SUMS[] = "total|totals|grand total|sum";
static const char MEANS[] = "mean|average|avg";
static const char MEDIANS[] = "median";
enum { MOST_DECIMALS = 12 };
/* A total may be of values that had more digits than the file shows. */
static const double SLACK = 1e-3;

bool ms_summary_is_label(ms_cell label)
{
    label.length -= label.length > 0 && label.text[label.length - 1] == ':';
    return ms_cell_among(label, SUMS) || ms_cell_among(label, MEANS) ||
           ms_cell_among(label, MEDIANS);
}

static double read_cell(const ms_drafts *drafts, ms_cell cell)
{
    ms_readings readings = ms_cell_readings(cell);
    return drafts->mark == ',' || isnan(readings.point) ? readings.comma : readings.point;
}

static double read_row(const ms_drafts *drafts, const ms_draft *draft, size_t row)
{
    size_t word = ms_draft_word(draft->values[row]);
    if (word == SIZE_MAX)
        return draft->values[row];
    const ms_word *text = &draft->words.items[word];
    return read_cell(drafts, (ms_cell){text->text, text->length});
}

/* Half a unit of the last digit that the value shows. */
static double rounding_of(double value)
{
    double scale = 1;
    for (int i = 0; i < MOST_DECIMALS && nearbyint(value * scale) / scale != value; i++)
        scale *= 10;
    return 0.5 / scale;
}

static bool summarises(const ms_drafts *drafts, const ms_draft *draft, size_t rows, ms_cell label,
                       double stated)
{
    double margin = rounding_of(stated) + SLACK * fabs(stated);
    double sum = 0;
    size_t count = 0, below = 0, above = 0;
    for (size_t i = 0; i < rows; i++) {
        double value = read_row(drafts, draft, i);
        if (isnan(value))
            continue;
        sum += value;
        count++;
        below += value < stated - margin;
        above += value > stated + margin;
    }
    if (ms_cell_among(label, MEDIANS))
        return 2 * below <= count && 2 * above <= count;
    return fabs((ms_cell_among(label, SUMS) ? sum : sum / (double)count) - stated) <= margin;
}

bool ms_summary_holds(const ms_drafts *drafts, size_t rows, size_t place, ms_cell label)
{
    const ms_record *record = &drafts->records->record;
    size_t numbers = 0, texts = 0, agreed = 0;
    for (size_t j = 0; j < record->count && j < drafts->count; j++) {
        if (j == place || ms_cell_is_missing(record->items[j]))
            continue;
        double stated = read_cell(drafts, record->items[j]);
        texts += isnan(stated) != 0;
        numbers += !isnan(stated);
        agreed += !isnan(stated) && summarises(drafts, &drafts->columns[j], rows, label, stated);
    }
    return numbers > 0 ? 2 * agreed >= numbers : texts == 0;
}
