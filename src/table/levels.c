#include "table/levels.h"

#include "base/number.h"
#include "table/cells.h"
#include "table/dictionary.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* The words whose letter case means nothing. The first two are in the order of their values. */
enum { WORD_FALSE, WORD_TRUE, WORD_NO, WORD_YES, WORD_OTHER };

static const char *const WORDS[] = {"false", "true", "no", "yes"};

static size_t word_of(const char *text)
{
    size_t word = 0;
    while (word < WORD_OTHER &&
           ((*text | 0x20) != *WORDS[word] || strcasecmp(text, WORDS[word]) != 0))
        word++;
    return word;
}

/* Gives the text that all the spellings of a level share. */
static ms_status key_of(ms_task *task, const char *text, ms_arena *arena, const char **key)
{
    size_t word = word_of(text);
    return ms_normalise_text(task, word == WORD_OTHER ? text : WORDS[word], arena, key);
}

/* True and false are numbers, so what is missing among numbers may stand beside them. */
static bool is_boolean(const ms_column *column)
{
    bool has_value = false;
    for (size_t level = 0; level < column->level_count; level++) {
        ms_cell cell = {column->levels[level], strlen(column->levels[level])};
        if (word_of(cell.text) <= WORD_TRUE)
            has_value = true;
        else if (!ms_cell_may_be_missing(cell) && !ms_cell_is_missing_mark(cell))
            return false;
    }
    return has_value;
}

/* Whether yes or no has two spellings, or yes sorts first and so would not be the success. */
static bool mixes_cases(const ms_column *column)
{
    size_t counts[WORD_OTHER + 1] = {0};
    for (size_t level = 0; level < column->level_count; level++) {
        size_t word = word_of(column->levels[level]);
        if (word == WORD_NO && counts[WORD_YES] > 0)
            return true;
        counts[word]++;
    }
    return counts[WORD_NO] > 1 || counts[WORD_YES] > 1;
}

/* Replaces each value by its entry in `codes`, and keeps the column as it was in `original`. */
static ms_status recode(ms_task *task, const double *codes, size_t count, double *values,
                        ms_arena *arena, ms_column *column)
{
    ms_column *original = ms_arena_copy(arena, column, 1, sizeof *column);
    MS_NEED(task, column->original = original);
    bool is_identity = column->kind == MS_KIND_BOOLEAN;
    original->kind = MS_KIND_NUMBER;
    for (size_t level = 0; level < column->level_count; level++)
        is_identity = is_identity && codes[level] == (double)level;
    if (is_identity)
        return MODSEL_OK;
    MS_NEED(task, original->values = ms_arena_copy(arena, values, count, sizeof *values));
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[i] = codes[(size_t)values[i]];
    return MODSEL_OK;
}

ms_status ms_column_merge_spellings(ms_task *task, size_t count, double *values, ms_arena *arena,
                                    ms_column *column)
{
    MS_SCRATCH(scratch);
    double *codes;
    MS_ALLOC(task, &scratch, codes, column->level_count);
    if (is_boolean(column)) {
        for (size_t level = 0; level < column->level_count; level++) {
            size_t word = word_of(column->levels[level]);
            codes[level] = word <= WORD_TRUE ? (double)word : NAN;
            if (word > WORD_TRUE)
                ms_task_note(task,
                             "column '%s' has '%s' among true and false, which is read as missing",
                             column->name, column->levels[level]);
        }
        column->kind = MS_KIND_BOOLEAN;
        MS_TRY(recode(task, codes, count, values, arena, column));
        column->levels = NULL;
        column->level_count = 0;
        return MODSEL_OK;
    }
    bool lowers = mixes_cases(column), changes = lowers;
    const char **texts;
    MS_ALLOC(task, &scratch, texts, column->level_count);
    for (size_t level = 0; level < column->level_count; level++) {
        const char *text = column->levels[level];
        size_t word = lowers ? word_of(text) : WORD_OTHER;
        MS_TRY(ms_normalise_text(task, word == WORD_NO || word == WORD_YES ? WORDS[word] : text,
                                 &scratch, &texts[level]));
        changes = changes || texts[level] != text;
    }
    if (!changes)
        return MODSEL_OK;
    ms_dictionary words = {0};
    for (size_t level = 0, word; level < column->level_count; level++) {
        MS_TRY(ms_dictionary_add(task, &scratch, &words, texts[level], strlen(texts[level]), 0,
                                 &word));
        codes[level] = (double)word;
    }
    MS_TRY(recode(task, codes, count, values, arena, column));
    return ms_dictionary_to_factor(task, &words, count, values, arena, column);
}

/* A factor's levels by spelling and by key. A key's `line` is its level, or SIZE_MAX if shared. */
typedef struct level_index {
    ms_dictionary spellings, keys;
} level_index;

static ms_status index_levels(ms_task *task, const ms_column *factor, ms_arena *arena,
                              level_index *index)
{
    for (size_t level = 0, word; level < factor->level_count; level++) {
        const char *text = factor->levels[level];
        MS_TRY(ms_dictionary_add(task, arena, &index->spellings, text, strlen(text), level, &word));
        MS_TRY(key_of(task, text, arena, &text));
        MS_TRY(ms_dictionary_add(task, arena, &index->keys, text, strlen(text), level, &word));
        if (index->keys.items[word].line != level)
            index->keys.items[word].line = SIZE_MAX;
    }
    return MODSEL_OK;
}

/* Gives the level that `text` spells, or SIZE_MAX. */
static ms_status find_level(ms_task *task, const level_index *index, const char *text,
                            ms_arena *arena, size_t *level)
{
    if ((*level = ms_dictionary_find(&index->spellings, text, strlen(text))) != SIZE_MAX)
        return MODSEL_OK;
    MS_TRY(key_of(task, text, arena, &text));
    size_t word = ms_dictionary_find(&index->keys, text, strlen(text));
    *level = word == SIZE_MAX ? SIZE_MAX : index->keys.items[word].line;
    return MODSEL_OK;
}

ms_status ms_column_respell(ms_task *task, const ms_column *known, size_t count, ms_arena *arena,
                            ms_column *column)
{
    ms_column written = column->original ? *column->original : *column;
    if (written.kind == MS_KIND_BOOLEAN) {
        written.levels = WORDS;
        written.level_count = 2;
    }
    if (!written.levels)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    level_index index = {0};
    ms_dictionary words = {0};
    double *values, *codes; /* a word's index plus 1; 0 until a row shows it */
    MS_TRY(index_levels(task, known, &scratch, &index));
    MS_ALLOC(task, arena, values, count);
    MS_ALLOC(task, &scratch, codes, written.level_count);
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i] = written.values[i]))
            continue;
        size_t own = (size_t)written.values[i], level, word;
        if (codes[own] == 0) {
            MS_TRY(find_level(task, &index, written.levels[own], &scratch, &level));
            const char *text = level != SIZE_MAX          ? known->levels[level]
                               : isnan(column->values[i]) ? NULL
                               : column->levels ? column->levels[(size_t)column->values[i]]
                                                : written.levels[own];
            if (!text) {
                values[i] = NAN;
                continue;
            }
            MS_TRY(ms_dictionary_add(task, &scratch, &words, text, strlen(text), 0, &word));
            codes[own] = (double)word + 1;
        }
        values[i] = codes[own] - 1;
    }
    column->kind = MS_KIND_NUMBER;
    column->original = NULL;
    return ms_dictionary_to_factor(task, &words, count, values, arena, column);
}

ms_status ms_column_value_of(ms_task *task, const ms_column *column, const char *text,
                             double *value)
{
    if (!column->levels) {
        if (column->kind == MS_KIND_BOOLEAN && word_of(text) <= WORD_TRUE)
            *value = (double)word_of(text);
        else if (!ms_number_parse(text, value))
            *value = NAN;
        return MODSEL_OK;
    }
    MS_SCRATCH(scratch);
    level_index index = {0};
    size_t level;
    MS_TRY(index_levels(task, column, &scratch, &index));
    MS_TRY(find_level(task, &index, text, &scratch, &level));
    *value = level == SIZE_MAX ? NAN : (double)level;
    return MODSEL_OK;
}
