/* Type inference: each raw column becomes numeric, a factor, or numeric with an error. */
#include "base/number.h"
#include "table/cells.h"
#include "table/date_column.h"
#include "table/dates.h"
#include "table/levels.h"
#include "table/missing.h"
#include "table/raw_table.h"

enum {
    SHOWN_CELL_SIZE = 60,      /* keeps an error message short */
    MAX_NUMERIC_LEVELS = 1000, /* more distinct numbers than this are not category codes */
    MIN_MEASUREMENTS = 4       /* fewer distinct numbers among text are taken to be levels */
};

typedef struct word_info {
    ms_cell_value parsed;
    uint32_t uses;
    bool missing; /* if the column is numbers */
} word_info;

/* Counts of the kinds of cell in a column, over the rows that are kept. */
typedef struct cell_counts {
    word_info *words;
    size_t numbers, distinct_numbers; /* the second is counted only as far as it matters */
    size_t texts, distinct_texts;
    size_t marks, distinct_marks; /* such as "." and "-" */
    const char *first_mark;
    size_t distinct_quantities;
    size_t percents;
    bool has_fractions; /* among the plain numbers */
    bool shows_point, shows_comma;
} cell_counts;

static ms_status count_distinct_plain(ms_task *task, const double *values, size_t row_count,
                                      cell_counts *counts)
{
    MS_SCRATCH(scratch);
    ms_dictionary seen = {0};
    size_t limit = counts->numbers < counts->texts ? SIZE_MAX : MAX_NUMERIC_LEVELS + 1;
    for (size_t i = 0, index; i < row_count && seen.count < limit; i++)
        if (!isnan(values[i]))
            MS_TRY(ms_dictionary_add(task, &scratch, &seen, (const char *)&values[i],
                                     sizeof *values, 0, &index));
    counts->distinct_numbers += seen.count;
    return MODSEL_OK;
}

/* Empties the cells whose words --na-values lists, so that they have no say in the type. */
static ms_status blank_listed_words(ms_raw_table *raw_table, ms_raw_column *raw, size_t row_count)
{
    ms_task *task = raw_table->records->task;
    if (task->options->na_values.count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    bool *is_listed;
    MS_ALLOC(task, &scratch, is_listed, raw->words.count);
    for (size_t w = 0; w < raw->words.count; w++)
        MS_TRY(ms_na_values_list(task, raw->words.items[w].text, &is_listed[w]));
    for (double *value = raw->values; value < raw->values + row_count; value++)
        if (ms_raw_unbox_word(*value) != SIZE_MAX && is_listed[ms_raw_unbox_word(*value)])
            *value = NAN;
    return MODSEL_OK;
}

static ms_status count_cells(ms_raw_table *raw_table, const ms_raw_column *raw, size_t row_count,
                             cell_counts *counts)
{
    MS_ALLOC(raw_table->records->task, &raw_table->arena, counts->words, raw->words.count);
    for (const double *value = raw->values; value < raw->values + row_count; value++) {
        if (!isnan(*value)) {
            counts->numbers++;
            counts->has_fractions = counts->has_fractions || *value != trunc(*value);
        } else if (ms_raw_unbox_word(*value) != SIZE_MAX) {
            counts->words[ms_raw_unbox_word(*value)].uses++;
        }
    }
    for (size_t w = 0; w < raw->words.count; w++) {
        word_info *word = &counts->words[w];
        ms_cell cell = {raw->words.items[w].text, raw->words.items[w].length};
        word->parsed = ms_cell_parse(cell);
        word->missing = ms_cell_may_be_missing(cell);
        if (word->uses == 0 || word->missing)
            continue;
        if (ms_cell_is_missing_mark(cell)) {
            word->missing = true;
            counts->marks += word->uses;
            counts->first_mark = counts->distinct_marks++ ? counts->first_mark : cell.text;
            continue;
        }
        if (isnan(word->parsed.point) && isnan(word->parsed.comma)) {
            counts->texts += word->uses;
            counts->distinct_texts++;
            counts->distinct_quantities += ms_cell_is_quantity(cell);
            continue;
        }
        counts->numbers += word->uses;
        counts->distinct_numbers++;
        counts->percents += word->parsed.percent ? word->uses : 0;
        counts->shows_point = counts->shows_point || ms_cell_implied_mark(word->parsed) == '.';
        counts->shows_comma = counts->shows_comma || ms_cell_implied_mark(word->parsed) == ',';
    }
    /* Beside other words, the marks may be levels too. */
    if (counts->texts > 0) {
        counts->texts += counts->marks;
        counts->distinct_texts += counts->distinct_marks;
    }
    return count_distinct_plain(raw_table->records->task, raw->values, row_count, counts);
}

/* Levels repeat, or are names. Measurements such as "<0.5" or "12 kg" do neither. */
static bool is_factor(const cell_counts *counts)
{
    size_t measured = counts->distinct_numbers + counts->distinct_quantities;
    if (counts->numbers >= counts->texts || counts->distinct_numbers > counts->distinct_texts)
        return false;
    return measured < MIN_MEASUREMENTS || 2 * measured <= counts->numbers + counts->texts;
}

/* `values` are those of `raw` or a copy, and become the factor's. */
static ms_status make_factor(ms_raw_table *raw_table, ms_raw_column *raw, double *values,
                             ms_table *table, ms_column *column)
{
    ms_task *task = raw_table->records->task;
    for (size_t i = 0; i < table->row_count; i++) {
        size_t word = ms_raw_unbox_word(values[i]);
        if (!isnan(values[i])) {
            char digits[MS_NUMBER_SIZE];
            size_t length = ms_number_format(values[i], digits);
            MS_TRY(
                ms_dictionary_add(task, &raw_table->arena, &raw->words, digits, length, 0, &word));
        }
        values[i] = word == SIZE_MAX ? NAN : (double)word;
    }
    return ms_dictionary_to_factor(task, &raw->words, table->row_count, values, &table->arena,
                                   column);
}

/* Notes the marks that are read as missing. Where they could be levels, as they may be for a saved
 * model, the column keeps them in its original. */
static ms_status keep_marks(ms_raw_table *raw_table, const ms_raw_column *raw,
                            const cell_counts *counts, ms_table *table, ms_column *column)
{
    ms_task *task = raw_table->records->task;
    if (counts->numbers > 0)
        ms_task_note(task, "%s: column '%s' has '%s'%s in %zu row%s, which is read as missing",
                     table->source, column->name, counts->first_mark,
                     counts->distinct_marks > 1 ? " or a like mark" : "", counts->marks,
                     counts->marks == 1 ? "" : "s");
    if (counts->distinct_numbers > MAX_NUMERIC_LEVELS)
        return MODSEL_OK;
    ms_raw_column copy = {0};
    for (size_t w = 0, word; w < raw->words.count; w++)
        MS_TRY(ms_dictionary_add(task, &raw_table->arena, &copy.words, raw->words.items[w].text,
                                 raw->words.items[w].length, 0, &word));
    ms_column *original = ms_arena_copy(&table->arena, column, 1, sizeof *column);
    copy.values = ms_arena_copy(&table->arena, raw->values, table->row_count, sizeof(double));
    MS_NEED(task, (column->original = original) && copy.values);
    return make_factor(raw_table, &copy, copy.values, table, original);
}

static ms_status make_dates(ms_raw_table *raw_table, ms_raw_column *raw, const cell_counts *counts,
                            ms_table *table, ms_column *column, bool *is_made)
{
    ms_task *task = raw_table->records->task;
    MS_SCRATCH(scratch);
    uint32_t *uses;
    MS_ALLOC(task, &scratch, uses, raw->words.count);
    for (size_t w = 0; w < raw->words.count; w++)
        uses[w] = counts->words[w].missing ? 0 : counts->words[w].uses;
    MS_TRY(ms_date_column_read(task, raw, uses, table, column));
    *is_made = column->error || ms_kind_is_temporal(column->kind);
    return column->as_factor ? make_factor(raw_table, raw, raw->values, table, column) : MODSEL_OK;
}

static const char STRAY_WORD[] = "is not a number; correct it, or write NA to leave the row out "
                                 "(for categories, start every label with a letter)";

/* Parses a word of a numeric column, and returns its error or NULL. `mark` is 0 if unknown. */
static const char *read_word(const cell_counts *counts, const word_info *word, ms_cell cell,
                             char mark, double *value)
{
    *value = NAN;
    if (word->missing)
        return NULL;
    if (!mark && ms_cell_is_ambiguous(word->parsed))
        return "may have a decimal mark or a thousands separator; give the decimal mark, as "
               "--decimal . or --decimal ,";
    if (word->parsed.percent && counts->percents < counts->numbers && ms_cell_is_number(cell))
        return "is a percentage among plain numbers; write the whole column one way";
    *value = mark == ',' ? word->parsed.comma : word->parsed.point;
    if (!isnan(*value))
        return NULL;
    if (ms_cell_implied_mark(word->parsed))
        return mark == ',' ? "is not a number where the decimal mark is a comma; correct it, or "
                             "check --decimal"
                           : "is not a number where the decimal mark is a point; correct it, or "
                             "check --decimal";
    if (ms_cell_among(cell, "inf|-inf|+inf|infinity|-infinity"))
        return "is not finite; correct it, or write NA to leave the row out";
    if (cell.text[0] == '#')
        return "is a spreadsheet's error; correct it, or write NA to leave the row out";
    if (ms_cell_is_quantity(cell))
        return "is not a number; write the number alone, or NA to leave the row out";
    return STRAY_WORD;
}

/* Keeps the numbers of a column that has bad cells, in case those are left out. */
static ms_status keep_readable(ms_task *task, const ms_raw_column *raw, const cell_counts *counts,
                               const double *word_values, ms_table *table, ms_column *column)
{
    double *readable;
    MS_ALLOC(task, &table->arena, readable, table->row_count);
    for (size_t i = 0; i < table->row_count; i++) {
        const size_t word = ms_raw_unbox_word(raw->values[i]);
        readable[i] = word == SIZE_MAX ? raw->values[i] : word_values[word];
        if (word != SIZE_MAX && isnan(readable[i]) && !counts->words[word].missing)
            readable[i] = INFINITY;
    }
    column->readable = readable;
    return MODSEL_OK;
}

static ms_status make_numbers(ms_raw_table *raw_table, ms_raw_column *raw,
                              const cell_counts *counts, char mark, ms_table *table,
                              ms_column *column)
{
    ms_task *task = raw_table->records->task;
    ms_word first_bad = {0};
    const char *first_cause = NULL;
    size_t bad_count = 0;
    double *values;
    MS_ALLOC(task, &raw_table->arena, values, raw->words.count);
    for (size_t w = 0; w < raw->words.count; w++) {
        const ms_word *word = &raw->words.items[w];
        ms_cell cell = {word->text, word->length};
        const char *cause = read_word(counts, &counts->words[w], cell, mark, &values[w]);
        bad_count += cause ? counts->words[w].uses : 0;
        if (!first_cause && bad_count > 0) {
            first_bad = *word;
            first_cause = cause;
        }
    }
    if (first_cause)
        MS_TRY(keep_readable(task, raw, counts, values, table, column));
    /* If every cell is a number, the error is an ambiguous format, which a factor would hide. */
    column->as_factor = counts->texts > 0 && counts->distinct_numbers <= MAX_NUMERIC_LEVELS;
    if (column->as_factor)
        MS_TRY(make_factor(raw_table, raw, raw->values, table, column));
    else if (counts->marks > 0 && !first_cause)
        MS_TRY(keep_marks(raw_table, raw, counts, table, column));
    for (size_t i = 0; i < table->row_count && !column->as_factor; i++)
        if (ms_raw_unbox_word(raw->values[i]) != SIZE_MAX)
            raw->values[i] = values[ms_raw_unbox_word(raw->values[i])];
    if (!first_cause) {
        if (counts->percents > 0)
            ms_task_note(task,
                         "%s: the percentages of column '%s' are read as shares: 12%% is 0.12",
                         table->source, column->name);
        return MODSEL_OK;
    }
    int shown = first_bad.length < SHOWN_CELL_SIZE ? (int)first_bad.length : SHOWN_CELL_SIZE;
    while (((unsigned char)first_bad.text[shown] & 0xC0) == 0x80)
        shown--;
    MS_NEED(task, column->first_unreadable =
                      ms_arena_string(&table->arena, first_bad.text, (size_t)shown));
    const char *others = "";
    if (bad_count > 1)
        MS_NEED(task,
                others = ms_arena_printf(&raw_table->arena, " (the first of %zu)", bad_count));
    if (first_cause == STRAY_WORD) {
        /* Only a word that a shell would leave alone is written into the advice. */
        const size_t letters =
            strspn(first_bad.text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz./_");
        const bool is_plain = letters == first_bad.length && letters <= SHOWN_CELL_SIZE;
        MS_NEED(task, first_cause = ms_arena_printf(
                          &raw_table->arena, "%s; if it means missing, %s%s", STRAY_WORD,
                          is_plain ? "give --na-values " : "list it in --na-values",
                          is_plain ? first_bad.text : ""));
    }
    bool on_first_row = first_bad.line == raw_table->first_line && bad_count == 1;
    column->error = ms_arena_printf(
        &table->arena, "%s, line %zu, column '%s': '%.*s%s'%s %s%s", table->source, first_bad.line,
        column->name, shown, first_bad.text, first_bad.text[shown] ? "..." : "", others,
        first_cause, on_first_row ? "; if the header has two lines, delete one" : "");
    MS_NEED(task, column->error);
    return MODSEL_OK;
}

static ms_status check_integer_collisions(ms_raw_table *raw_table, const ms_raw_column *raw,
                                          const cell_counts *counts, ms_table *table,
                                          ms_column *column)
{
    ms_task *task = raw_table->records->task;
    MS_SCRATCH(scratch);
    ms_dictionary seen = {0};
    for (size_t w = 0; !column->error && w < raw->words.count; w++) {
        const ms_word *word = &raw->words.items[w];
        double value = counts->words[w].parsed.point;
        if (!counts->words[w].uses ||
            !ms_is_inexact_integer((ms_cell){word->text, word->length}, value))
            continue;
        char digits[MS_NUMBER_SIZE];
        size_t length = ms_number_format(value, digits), index;
        MS_TRY(ms_dictionary_add(task, &scratch, &seen, digits, length, w, &index));
        const ms_word *first = &raw->words.items[seen.items[index].line];
        if (first != word)
            MS_NEED(task, column->error = ms_arena_printf(
                              &table->arena,
                              "%s, line %zu, column '%s': '%s' and '%s' are equal to the 16 digits "
                              "that a number keeps; start identifiers with a letter, or subtract "
                              "a constant from measurements",
                              table->source, word->line, column->name, word->text, first->text));
    }
    return MODSEL_OK;
}

/* Whether some cell has `mark` where it might be a decimal mark or a thousands separator. */
static bool has_ambiguous(const ms_raw_column *raw, const cell_counts *counts, char mark)
{
    for (size_t w = 0; w < raw->words.count; w++)
        if (counts->words[w].uses && ms_cell_is_ambiguous(counts->words[w].parsed) &&
            strchr(raw->words.items[w].text, mark))
            return true;
    return false;
}

/* Chooses a column's decimal mark from its own cells, or else from the rest of the file. */
static char mark_of(const ms_raw_table *raw_table, const ms_raw_column *raw,
                    const cell_counts *counts, bool file_shows_point, bool file_shows_comma)
{
    if (raw_table->mark_is_given || (counts->has_fractions && raw_table->mark))
        return raw_table->mark;
    if (counts->shows_point || counts->shows_comma)
        return counts->shows_point ? '.' : ',';
    if (file_shows_point != file_shows_comma)
        return file_shows_point ? '.' : ',';
    /* Without other evidence, only a semicolon suggests that the point in 1.234 groups digits. */
    bool has_comma = has_ambiguous(raw, counts, ',');
    return has_comma || file_shows_comma || raw_table->records->separator == ';' ? 0 : '.';
}

/* Programs separate cells with semicolons when the comma is their decimal mark. */
static bool implies_comma(const ms_raw_table *raw_table, const cell_counts *counts)
{
    bool has_comma = false;
    for (size_t j = 0; raw_table->records->separator == ';' && j < raw_table->count; j++) {
        if (has_ambiguous(&raw_table->columns[j], &counts[j], '.'))
            return false;
        has_comma = has_comma || has_ambiguous(&raw_table->columns[j], &counts[j], ',');
    }
    return has_comma;
}

ms_status ms_raw_table_infer_types(ms_raw_table *raw_table, ms_table *table)
{
    cell_counts *counts;
    bool shows_point = raw_table->mark == '.';
    bool shows_comma = raw_table->mark == ',';
    MS_ALLOC(raw_table->records->task, &raw_table->arena, counts, raw_table->count);
    for (size_t j = 0; j < raw_table->count; j++) {
        const char **name = &table->columns[j].name;
        MS_TRY(ms_normalise_text(raw_table->records->task, *name, &table->arena, name));
        if (raw_table->columns[j].words.count == 0)
            continue;
        MS_TRY(ms_task_poll(raw_table->records->task));
        MS_TRY(blank_listed_words(raw_table, &raw_table->columns[j], table->row_count));
        MS_TRY(count_cells(raw_table, &raw_table->columns[j], table->row_count, &counts[j]));
        shows_point = shows_point || (counts[j].shows_point && !is_factor(&counts[j]));
        shows_comma = shows_comma || (counts[j].shows_comma && !is_factor(&counts[j]));
    }
    if (!shows_point && !shows_comma && implies_comma(raw_table, counts)) {
        shows_comma = true;
        ms_task_note(raw_table->records->task,
                     "%s: the comma of numbers such as 1,234 is read as a decimal mark; if it "
                     "parts thousands, give --decimal .",
                     table->source);
    }
    for (size_t j = 0; j < raw_table->count; j++) {
        ms_raw_column *raw = &raw_table->columns[j];
        if (raw->words.count == 0)
            continue;
        bool has_dates;
        MS_TRY(make_dates(raw_table, raw, &counts[j], table, &table->columns[j], &has_dates));
        if (has_dates)
            continue;
        char mark = mark_of(raw_table, raw, &counts[j], shows_point, shows_comma);
        if (is_factor(&counts[j])) {
            ms_arena_release(&raw_table->arena, counts[j].words,
                             raw->words.count * sizeof(word_info));
            MS_TRY(make_factor(raw_table, raw, raw->values, table, &table->columns[j]));
            MS_TRY(ms_column_merge_spellings(raw_table->records->task, table->row_count,
                                             raw->values, &table->arena, &table->columns[j]));
            continue;
        }
        MS_TRY(make_numbers(raw_table, raw, &counts[j], mark, table, &table->columns[j]));
        MS_TRY(check_integer_collisions(raw_table, raw, &counts[j], table, &table->columns[j]));
    }
    return MODSEL_OK;
}
