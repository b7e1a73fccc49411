/* What each drafted column turns out to be: numbers, a factor, or numbers with a fault. */
#include "base/number.h"
#include "table/cells.h"
#include "table/draft.h"

enum { SHOWN_CELL_SIZE = 60, MOST_NUMBERS_AS_LEVELS = 1000 };

typedef struct word_facts {
    ms_readings readings;
    uint32_t uses;
    bool missing; /* if the column is numbers */
} word_facts;

/* What a column's cells are, over the rows that are kept. */
typedef struct census {
    word_facts *words;
    size_t numbers,
        distinct_numbers; /* plain or not; distinct ones are counted as far as it matters */
    size_t texts, distinct_texts;
    size_t distinct_quantities;
    size_t percents;
    bool has_fractions; /* among the plain numbers */
    bool shows_point, shows_comma;
} census;

static void count_uses(const double *values, size_t row_count, census *found)
{
    for (size_t i = 0; i < row_count; i++) {
        if (!isnan(values[i])) {
            found->numbers++;
            found->has_fractions = found->has_fractions || values[i] != trunc(values[i]);
        } else if (ms_draft_word(values[i]) != SIZE_MAX) {
            found->words[ms_draft_word(values[i])].uses++;
        }
    }
}

static ms_status count_distinct_plain(ms_task *task, const double *values, size_t row_count,
                                      census *found)
{
    MS_SCRATCH(scratch);
    ms_words seen = {0};
    size_t enough = found->numbers < found->texts ? SIZE_MAX : MOST_NUMBERS_AS_LEVELS + 1;
    for (size_t i = 0, place; i < row_count && seen.count < enough; i++)
        if (!isnan(values[i]))
            MS_TRY(ms_words_add(task, &scratch, &seen, (const char *)&values[i], sizeof *values, 0,
                                &place));
    found->distinct_numbers += seen.count;
    return MODSEL_OK;
}

static ms_status take_census(ms_drafts *drafts, const ms_draft *draft, size_t row_count,
                             census *found)
{
    MS_ALLOC(drafts->records->task, &drafts->arena, found->words, draft->words.count);
    count_uses(draft->values, row_count, found);
    for (size_t w = 0; w < draft->words.count; w++) {
        word_facts *word = &found->words[w];
        ms_cell cell = {draft->words.items[w].text, draft->words.items[w].length};
        word->readings = ms_cell_readings(cell);
        word->missing = ms_cell_may_be_missing(cell);
        if (word->uses == 0 || word->missing)
            continue;
        if (isnan(word->readings.point) && isnan(word->readings.comma)) {
            found->texts += word->uses;
            found->distinct_texts++;
            found->distinct_quantities += ms_cell_is_quantity(cell);
            continue;
        }
        found->numbers += word->uses;
        found->distinct_numbers++;
        found->percents += word->readings.percent ? word->uses : 0;
        found->shows_point = found->shows_point || ms_readings_mark(word->readings) == '.';
        found->shows_comma = found->shows_comma || ms_readings_mark(word->readings) == ',';
    }
    return count_distinct_plain(drafts->records->task, draft->values, row_count, found);
}

/* Levels repeat, or are names. Measurements that are spoilt by "<0.5" or "12 kg" do neither. */
static bool is_factor(const census *found)
{
    size_t measured = found->distinct_numbers + found->distinct_quantities;
    if (found->numbers >= found->texts || found->distinct_numbers > found->distinct_texts)
        return false;
    return measured < 4 || 2 * measured <= found->numbers + found->texts;
}

static ms_status make_factor(ms_drafts *drafts, ms_draft *draft, ms_table *table, ms_column *column)
{
    ms_task *task = drafts->records->task;
    double *values = draft->values;
    for (size_t i = 0; i < table->row_count; i++) {
        size_t word = ms_draft_word(values[i]);
        if (!isnan(values[i])) {
            char digits[MS_NUMBER_SIZE];
            size_t length = ms_number_format(values[i], digits);
            MS_TRY(ms_words_add(task, &drafts->arena, &draft->words, digits, length, 0, &word));
        }
        values[i] = word == SIZE_MAX ? NAN : (double)word;
    }
    return ms_words_to_factor(task, &draft->words, table->row_count, values, &table->arena, column);
}

/* The value of a word in a column of numbers, or what is wrong with it. A `mark` of 0 is not known.
 */
static const char *read_word(const census *found, const word_facts *word, ms_cell cell, char mark,
                             double *value)
{
    *value = NAN;
    if (word->missing)
        return NULL;
    if (!mark && ms_readings_differ(word->readings))
        return "may have a decimal mark or a thousands separator; give the decimal mark, as "
               "--decimal . or --decimal ,";
    if (word->readings.percent && found->percents < found->numbers && ms_cell_is_number(cell))
        return "is a percentage among plain numbers; write the whole column one way";
    *value = mark == ',' ? word->readings.comma : word->readings.point;
    if (!isnan(*value))
        return NULL;
    if (ms_readings_mark(word->readings))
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
    return "is not a number; correct it, or write NA to leave the row out (for categories, start "
           "every label with a letter)";
}

static ms_status make_numbers(ms_drafts *drafts, ms_draft *draft, const census *found, char mark,
                              ms_table *table, ms_column *column)
{
    ms_task *task = drafts->records->task;
    ms_word first_bad = {0};
    const char *first_cause = NULL;
    size_t bad_count = 0;
    double *values;
    MS_ALLOC(task, &drafts->arena, values, draft->words.count);
    for (size_t w = 0; w < draft->words.count; w++) {
        const ms_word *word = &draft->words.items[w];
        ms_cell cell = {word->text, word->length};
        const char *cause = read_word(found, &found->words[w], cell, mark, &values[w]);
        bad_count += cause ? found->words[w].uses : 0;
        if (!first_cause && bad_count > 0) {
            first_bad = *word;
            first_cause = cause;
        }
    }
    /* Where every cell is a number, the doubt is over which, and levels would hide it. */
    column->as_factor = found->texts > 0 && found->distinct_numbers <= MOST_NUMBERS_AS_LEVELS;
    if (column->as_factor)
        MS_TRY(make_factor(drafts, draft, table, column));
    for (size_t i = 0; i < table->row_count && !column->as_factor; i++)
        if (ms_draft_word(draft->values[i]) != SIZE_MAX)
            draft->values[i] = values[ms_draft_word(draft->values[i])];
    if (!first_cause) {
        if (found->percents > 0)
            ms_task_note(task,
                         "%s: the percentages of column '%s' are read as shares: 12%% is 0.12",
                         table->source, column->name);
        return MODSEL_OK;
    }
    int shown = first_bad.length < SHOWN_CELL_SIZE ? (int)first_bad.length : SHOWN_CELL_SIZE;
    while (((unsigned char)first_bad.text[shown] & 0xC0) == 0x80)
        shown--;
    const char *others = "";
    if (bad_count > 1)
        MS_NEED(task, others = ms_arena_printf(&drafts->arena, " (the first of %zu)", bad_count));
    bool on_first_row = first_bad.line == drafts->first_line && bad_count == 1;
    column->fault = ms_arena_printf(
        &table->arena, "%s, line %zu, column '%s': '%.*s%s'%s %s%s", table->source, first_bad.line,
        column->name, shown, first_bad.text, first_bad.text[shown] ? "..." : "", others,
        first_cause, on_first_row ? "; if the header has two lines, delete one" : "");
    MS_NEED(task, column->fault);
    return MODSEL_OK;
}

static ms_status refuse_merged_integers(ms_drafts *drafts, const ms_draft *draft,
                                        const census *found, ms_table *table, ms_column *column)
{
    ms_task *task = drafts->records->task;
    MS_SCRATCH(scratch);
    ms_words seen = {0};
    for (size_t w = 0; !column->fault && w < draft->words.count; w++) {
        const ms_word *word = &draft->words.items[w];
        double value = found->words[w].readings.point;
        if (!found->words[w].uses ||
            !ms_draft_is_long_integer((ms_cell){word->text, word->length}, value))
            continue;
        char digits[MS_NUMBER_SIZE];
        size_t length = ms_number_format(value, digits), place;
        MS_TRY(ms_words_add(task, &scratch, &seen, digits, length, w, &place));
        const ms_word *first = &draft->words.items[seen.items[place].line];
        if (first != word)
            MS_NEED(task, column->fault = ms_arena_printf(
                              &table->arena,
                              "%s, line %zu, column '%s': '%s' and '%s' are equal to the 16 digits "
                              "that a number keeps; start identifiers with a letter, or subtract "
                              "a constant from measurements",
                              table->source, word->line, column->name, word->text, first->text));
    }
    return MODSEL_OK;
}

/* Whether some cell has `mark` where it might be a decimal mark or a thousands separator. */
static bool has_doubtful(const ms_draft *draft, const census *found, char mark)
{
    for (size_t w = 0; w < draft->words.count; w++)
        if (ms_readings_differ(found->words[w].readings) &&
            strchr(draft->words.items[w].text, mark))
            return true;
    return false;
}

/* A column's own cells count first, then the rest of the file's. */
static char mark_of(const ms_drafts *drafts, const ms_draft *draft, const census *found,
                    bool file_shows_point, bool file_shows_comma)
{
    if (drafts->mark_is_given || (found->has_fractions && drafts->mark))
        return drafts->mark;
    if (found->shows_point || found->shows_comma)
        return found->shows_point ? '.' : ',';
    if (file_shows_point != file_shows_comma)
        return file_shows_point ? '.' : ',';
    /* With no sign either way, only a semicolon hints that 1.234 might be a thousand and more. */
    bool has_comma = has_doubtful(draft, found, ',');
    return has_comma || file_shows_comma || drafts->records->separator == ';' ? 0 : '.';
}

/* Programs part cells with semicolons because the comma is their decimal mark. */
static bool implies_comma(const ms_drafts *drafts, const census *found)
{
    bool has_comma = false;
    for (size_t j = 0; drafts->records->separator == ';' && j < drafts->count; j++) {
        if (has_doubtful(&drafts->columns[j], &found[j], '.'))
            return false;
        has_comma = has_comma || has_doubtful(&drafts->columns[j], &found[j], ',');
    }
    return has_comma;
}

ms_status ms_drafts_finish(ms_drafts *drafts, ms_table *table)
{
    census *found;
    bool shows_point = drafts->mark == '.';
    bool shows_comma = drafts->mark == ',';
    MS_ALLOC(drafts->records->task, &drafts->arena, found, drafts->count);
    for (size_t j = 0; j < drafts->count; j++) {
        if (drafts->columns[j].words.count == 0)
            continue;
        MS_TRY(ms_task_poll(drafts->records->task));
        MS_TRY(take_census(drafts, &drafts->columns[j], table->row_count, &found[j]));
        shows_point = shows_point || (found[j].shows_point && !is_factor(&found[j]));
        shows_comma = shows_comma || (found[j].shows_comma && !is_factor(&found[j]));
    }
    if (!shows_point && !shows_comma && implies_comma(drafts, found)) {
        shows_comma = true;
        ms_task_note(drafts->records->task,
                     "%s: the comma of numbers such as 1,234 is read as a decimal mark; if it "
                     "parts thousands, give --decimal .",
                     table->source);
    }
    for (size_t j = 0; j < drafts->count; j++) {
        ms_draft *draft = &drafts->columns[j];
        if (draft->words.count == 0)
            continue;
        char mark = mark_of(drafts, draft, &found[j], shows_point, shows_comma);
        if (is_factor(&found[j])) {
            ms_arena_release(&drafts->arena, found[j].words,
                             draft->words.count * sizeof(word_facts));
            MS_TRY(make_factor(drafts, draft, table, &table->columns[j]));
            continue;
        }
        MS_TRY(make_numbers(drafts, draft, &found[j], mark, table, &table->columns[j]));
        MS_TRY(refuse_merged_integers(drafts, draft, &found[j], table, &table->columns[j]));
    }
    return MODSEL_OK;
}
