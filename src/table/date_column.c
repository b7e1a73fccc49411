#include "table/date_column.h"

#include "table/dates.h"

enum { SHOWN_CELL_SIZE = 60 /* keeps an error message short */ };

/* A column with this many words before its first date is text, and is read no further. */
enum { MAX_LEADING_TEXTS = 1000 };

/* Sorting more spellings than this would slow the reading of large files. */
enum { MAX_SPELLINGS_KEPT = 1000 };

/* Codes and ratios fit a doubtful form now and then, but dates with a slip or two fit this often.
 */
static const double MIN_POSSIBLE_SHARE = 0.9;

/* The cells of one column must agree in this. */
typedef enum { NO_FORM, DAYS, MONTHS, SECONDS, FORM_COUNT } cell_form;

typedef struct form_counts {
    size_t cells, distinct, supporting, doubtful, possible;
    size_t look_alikes; /* seasons such as 2010-11, and dilutions such as 1:20 */
    size_t zoned, unzoned;
} form_counts;

typedef struct date_reader {
    const ms_raw_column *raw;
    const uint32_t *uses;
    cell_form form;
    bool has_zones;
    ms_date_order order;
    const ms_word *unsettled; /* a cell with two readings, if nothing chooses between them */
    bool may_start_with_year;
} date_reader;

static cell_form scan_word(const date_reader *self, size_t w, ms_date_parts *parts)
{
    const ms_word *word = &self->raw->words.items[w];
    if (!self->uses[w] || !ms_date_scan(word->text, word->length, parts))
        return NO_FORM;
    return !ms_kind_is_date(parts->kind) ? SECONDS : parts->lacks_day ? MONTHS : DAYS;
}

static bool is_possible(const ms_date_parts *parts)
{
    return !isnan(ms_date_value(parts, MS_DATE_ORDER_DMY)) ||
           !isnan(ms_date_value(parts, MS_DATE_ORDER_MDY)) ||
           (parts->has_short_year && !isnan(ms_date_value(parts, MS_DATE_ORDER_YMD)));
}

static bool is_look_alike(const ms_date_parts *parts)
{
    return parts->lacks_day ? parts->date[1] == (parts->date[0] + 1) % 100
                            : parts->kind == MS_KIND_TIME && parts->seconds / 3600 == 1;
}

/* Finds the commonest form, if the column has enough of it. `numbers` counts its plain numbers. */
static void choose_form(date_reader *self, size_t numbers)
{
    form_counts counts[FORM_COUNT] = {0};
    size_t cells = numbers, distinct = numbers;
    for (size_t w = 0; w < self->raw->words.count; w++) {
        ms_date_parts parts;
        size_t uses = self->uses[w];
        form_counts *own = &counts[scan_word(self, w, &parts)];
        cells += uses;
        distinct += uses > 0;
        if (own == &counts[NO_FORM]) {
            if (++own->distinct == MAX_LEADING_TEXTS && w + 1 == MAX_LEADING_TEXTS)
                return;
            continue;
        }
        own->cells += uses;
        own->distinct++;
        own->supporting += !parts.needs_support || (parts.needs_order && self->order);
        own->doubtful += parts.is_doubtful ? uses : 0;
        own->possible += !parts.is_doubtful || is_possible(&parts) ? uses : 0;
        own->look_alikes += parts.is_doubtful && is_look_alike(&parts) ? uses : 0;
        *(parts.has_zone ? &own->zoned : &own->unzoned) += parts.kind == MS_KIND_DATE_TIME;
    }
    cell_form form = DAYS;
    for (cell_form other = MONTHS; other < FORM_COUNT; other++)
        form = counts[other].cells > counts[form].cells ? other : form;
    const form_counts *best = &counts[form];
    bool is_common = 2 * best->cells >= cells || (2 * best->distinct > distinct && !best->doubtful);
    /* One slip is allowed for even in a short column. */
    bool is_credible = (double)best->possible >= MIN_POSSIBLE_SHARE * (double)best->cells ||
                       (best->possible + 1 == best->cells && best->possible > 3);
    if (best->supporting > 0 && is_common && is_credible && best->look_alikes < best->cells)
        self->form = form;
    self->has_zones = best->zoned > best->unzoned;
}

typedef struct reading {
    size_t impossible;
    double first, last;
} reading;

/* Takes the order under which fewest cells are impossible. */
static void choose_order(date_reader *self)
{
    reading under[MS_DATE_ORDER_YMD + 1];
    for (ms_date_order order = MS_DATE_ORDER_DMY; order <= MS_DATE_ORDER_YMD; order++)
        under[order] = (reading){0, INFINITY, -INFINITY};
    const ms_word *first = NULL, *two_ways = NULL;
    bool has_hyphens = false, years_are_short = true;
    for (size_t w = 0; w < self->raw->words.count; w++) {
        ms_date_parts parts;
        if (scan_word(self, w, &parts) != DAYS || !parts.needs_order)
            continue;
        for (ms_date_order order = MS_DATE_ORDER_DMY; order <= MS_DATE_ORDER_YMD; order++) {
            double value = ms_date_value(&parts, order);
            under[order].impossible += isnan(value) != 0;
            under[order].first = fmin(under[order].first, value);
            under[order].last = fmax(under[order].last, value);
        }
        first = first ? first : &self->raw->words.items[w];
        if (!two_ways && parts.date[0] != parts.date[1] && parts.date[0] <= 12 &&
            parts.date[1] <= 12)
            two_ways = &self->raw->words.items[w];
        has_hyphens |= parts.separator == '-';
        years_are_short &= parts.has_short_year;
    }
    const reading *dmy = &under[MS_DATE_ORDER_DMY], *mdy = &under[MS_DATE_ORDER_MDY],
                  *ymd = &under[MS_DATE_ORDER_YMD];
    if (!first ||
        (dmy->impossible == mdy->impossible && !two_ways && !dmy->impossible && !years_are_short))
        return;
    self->order = mdy->impossible < dmy->impossible ? MS_DATE_ORDER_MDY : MS_DATE_ORDER_DMY;
    if (dmy->impossible == mdy->impossible)
        self->unsettled = two_ways;
    /* Nearly any 31/12/24 could start with its year, which is rare. That is suspected only with
     * hyphens, or where it would bring the dates closer together. */
    const reading *best = &under[self->order];
    self->may_start_with_year =
        years_are_short && ymd->impossible == 0 &&
        (has_hyphens || best->impossible > 0 || ymd->last - ymd->first < best->last - best->first);
    if (self->may_start_with_year)
        self->unsettled = first;
}

/* Gives the word's value, and returns its fault or NULL. */
static const char *read_word(const date_reader *self, size_t w, ms_date_parts *parts, double *value)
{
    static const char *const STRAYS[] = {
        [DAYS] = "is not a date, as the other cells are; correct it, or write NA to leave the row "
                 "out",
        [MONTHS] = "is not a month, as the other cells are; correct it, or write NA to leave the "
                   "row out",
        [SECONDS] = "is not a time, as the other cells are; correct it, or write NA to leave the "
                    "row out"};
    *value = NAN;
    if (scan_word(self, w, parts) != self->form)
        return STRAYS[self->form];
    if (parts->has_unknown_zone)
        return "ends in a time zone that is not known; write its offset, such as +01:00";
    if (parts->has_impossible_time)
        return "is not a possible time; correct it, or write NA to leave the row out";
    if (parts->kind == MS_KIND_DATE_TIME && parts->has_zone != self->has_zones)
        return parts->has_zone ? "has a time zone, but other cells have none; write them one way"
                               : "has no time zone, but other cells have one; write them one way";
    *value = ms_date_value(parts, self->order);
    if (!isnan(*value))
        return NULL;
    if (!is_possible(parts))
        return "is not a day of the calendar; correct it, or write NA to leave the row out";
    return self->order == MS_DATE_ORDER_DMY
               ? "is not a date where the day comes first; correct it, or check --date-order"
           : self->order == MS_DATE_ORDER_MDY
               ? "is not a date where the month comes first; correct it, or check --date-order"
               : "is not a date where the year comes first; correct it, or check --date-order";
}

static const char *describe(ms_table *table, const ms_column *column, const ms_word *word,
                            const char *fault)
{
    int shown = word->length < SHOWN_CELL_SIZE ? (int)word->length : SHOWN_CELL_SIZE;
    while (((unsigned char)word->text[shown] & 0xC0) == 0x80)
        shown--;
    return ms_arena_printf(&table->arena, "%s%s %zu, column '%s': '%.*s%s' %s",
                           table->source ? table->source : "", table->source ? ", line" : "row",
                           word->line, column->name, shown, word->text,
                           word->text[shown] ? "..." : "", fault);
}

/* Keeps the cells as a factor if their values cannot tell them apart, since a saved model may have
 * a level for each of two spellings of one date, or for a mark such as "-". */
static ms_status keep_spellings(ms_task *task, const ms_raw_column *raw, const double *of_word,
                                ms_table *table, ms_column *column)
{
    if (raw->holds_dates || raw->words.count > MAX_SPELLINGS_KEPT)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_dictionary distinct = {0};
    for (size_t w = 0, index; w < raw->words.count; w++)
        if (!isnan(of_word[w]))
            MS_TRY(ms_dictionary_add(task, &scratch, &distinct, (const char *)&of_word[w],
                                     sizeof *of_word, 0, &index));
    if (distinct.count == raw->words.count)
        return MODSEL_OK;
    ms_column *original;
    double *codes;
    MS_ALLOC(task, &table->arena, original, 1);
    MS_ALLOC(task, &table->arena, codes, table->row_count);
    for (size_t i = 0; i < table->row_count; i++) {
        size_t word = ms_raw_unbox_word(raw->values[i]);
        codes[i] = word == SIZE_MAX ? NAN : (double)word;
    }
    original->name = column->name;
    column->original = original;
    return ms_dictionary_to_factor(task, &raw->words, table->row_count, codes, &table->arena,
                                   original);
}

ms_status ms_date_column_read(ms_task *task, ms_raw_column *raw, const uint32_t *uses,
                              ms_table *table, ms_column *column)
{
    date_reader self = {raw, uses, DAYS, raw->has_zones, .order = task->options->date_order};
    size_t numbers = 0, first_number = 0;
    if (!raw->holds_dates) {
        for (size_t i = 0; i < table->row_count; i++)
            if (!isnan(raw->values[i]) && numbers++ == 0)
                first_number = i;
        self.form = NO_FORM;
        choose_form(&self, numbers);
    }
    if (self.form == NO_FORM)
        return MODSEL_OK;
    if (!self.order && self.form == DAYS)
        choose_order(&self);

    MS_SCRATCH(scratch);
    double *values;
    MS_ALLOC(task, &scratch, values, raw->words.count);
    const ms_word *faulty = self.may_start_with_year ? self.unsettled : NULL;
    const char *fault =
        faulty ? "may start or end with its year; give --date-order dmy, mdy or ymd" : NULL;
    ms_column_kind kind = MS_KIND_DATE;
    bool has_short_year = false;
    for (size_t w = 0; w < raw->words.count; w++) {
        ms_date_parts parts = {0};
        values[w] = NAN;
        const char *own = uses[w] ? read_word(&self, w, &parts, &values[w]) : NULL;
        faulty = own && !fault ? &raw->words.items[w] : faulty;
        fault = fault ? fault : own;
        kind = parts.kind > kind ? parts.kind : kind;
        has_short_year |= parts.has_short_year;
    }
    if (!fault && self.unsettled) {
        faulty = self.unsettled;
        fault = "may start with its day or its month, and no other cell shows which; give "
                "--date-order dmy or --date-order mdy";
    }
    if (fault || numbers > 0) {
        column->error =
            fault ? describe(table, column, faulty, fault)
                  : ms_arena_printf(&table->arena,
                                    "%s, row %zu, column '%s': %.15g is a number among dates or "
                                    "times; correct it, or write NA to leave the row out",
                                    table->source, first_number + 1, column->name,
                                    raw->values[first_number]);
        MS_NEED(task, column->error);
        column->as_factor = !raw->holds_dates;
        if (column->as_factor)
            return MODSEL_OK;
    }
    MS_TRY(keep_spellings(task, raw, values, table, column));
    for (double *value = raw->values; value < raw->values + table->row_count; value++) {
        if (ms_raw_unbox_word(*value) != SIZE_MAX)
            *value = values[ms_raw_unbox_word(*value)];
        if (kind == MS_KIND_DATE && *value > floor(*value))
            kind = MS_KIND_DATE_TIME;
    }
    column->kind = kind;
    column->date_order = self.form == DAYS ? self.order : MS_DATE_ORDER_UNSET;
    if (has_short_year && table->source)
        ms_task_note(task, "%s: the two-digit years of column '%s' are read as 1969 to 2068",
                     table->source, column->name);
    return MODSEL_OK;
}
