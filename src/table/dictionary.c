#include "table/dictionary.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static size_t find(const ms_dictionary *words, const char *text, size_t length, uint32_t hash)
{
    for (ms_hash_probe probe = {.hash = hash}; ms_hash_table_next(&words->index, &probe);) {
        const ms_word *word = &words->items[probe.item];
        if (word->length == length && !memcmp(word->text, text, length))
            return probe.item;
    }
    return SIZE_MAX;
}

size_t ms_dictionary_find(const ms_dictionary *words, const char *text, size_t length)
{
    return words->count ? find(words, text, length, (uint32_t)ms_hash(0, text, length)) : SIZE_MAX;
}

ms_status ms_dictionary_add(ms_task *task, ms_arena *arena, ms_dictionary *words, const char *text,
                            size_t length, size_t line, size_t *number)
{
    uint32_t hash = (uint32_t)ms_hash(0, text, length);
    if ((*number = find(words, text, length, hash)) != SIZE_MAX)
        return MODSEL_OK;
    MS_TRY(ms_hash_table_reserve(task, arena, &words->index, words->count + 1));
    ms_word word = {ms_arena_string(arena, text, length), (uint32_t)length, line};
    MS_NEED(task, word.text);
    const ms_word *before = words->items;
    MS_PUSH(task, arena, words, word);
    if (words->items != before)
        ms_arena_release(arena, before, (words->count - 1) * sizeof word);
    *number = ms_hash_table_add(&words->index, hash);
    return MODSEL_OK;
}

/* Most comparisons are decided by the keys, which avoids a cache miss on the text. */
typedef struct keyed_word {
    uint64_t key; /* the 8 bytes after those that all the words share */
    const ms_word *word;
} keyed_word;

static int compare_words(const void *first, const void *second)
{
    const keyed_word *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : strcmp(a->word->text, b->word->text);
}

static void sort_words(keyed_word *items, size_t count)
{
    size_t prefix_length = count ? items[0].word->length : 0;
    for (size_t i = 1; i < count; i++) {
        size_t length = 0;
        while (length < prefix_length && items[i].word->text[length] == items[0].word->text[length])
            length++;
        prefix_length = length;
    }
    for (size_t i = 0; i < count; i++) {
        const ms_word *word = items[i].word;
        for (size_t at = prefix_length; at < prefix_length + sizeof items->key; at++)
            items[i].key = items[i].key << 8 | (at < word->length ? (uint8_t)word->text[at] : 0);
    }
    qsort(items, count, sizeof *items, compare_words);
}

ms_status ms_dictionary_to_factor(ms_task *task, const ms_dictionary *words, size_t count,
                                  double *values, ms_arena *arena, ms_column *column)
{
    MS_SCRATCH(scratch);
    keyed_word *used;
    uint32_t *new_codes;
    const char **levels;
    size_t level_count = 0;
    MS_ALLOC(task, &scratch, used, words->count);
    MS_ALLOC(task, &scratch, new_codes, words->count);
    for (size_t i = 0; i < count; i++) {
        if (!isnan(values[i]) && !new_codes[(size_t)values[i]]) {
            new_codes[(size_t)values[i]] = 1;
            used[level_count++].word = &words->items[(size_t)values[i]];
        }
    }
    sort_words(used, level_count);
    MS_ALLOC(task, arena, levels, level_count);
    for (size_t level = 0; level < level_count; level++) {
        const ms_word *word = used[level].word;
        MS_NEED(task, levels[level] = ms_arena_string(arena, word->text, word->length));
        new_codes[word - words->items] = (uint32_t)level;
    }
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[i] = new_codes[(size_t)values[i]];
    column->values = values;
    column->levels = levels;
    column->level_count = level_count;
    return MODSEL_OK;
}

bool ms_is_text(const char *bytes, size_t size)
{
    const utf8proc_uint8_t *next = (const utf8proc_uint8_t *)bytes;
    for (const utf8proc_uint8_t *end = next + size; next < end;) {
        utf8proc_int32_t character = *next;
        utf8proc_ssize_t step =
            character < 0x80 ? 1 : utf8proc_iterate(next, end - next, &character);
        if (step < 0 || character == 0)
            return false;
        next += step;
    }
    return true;
}

/* Text with no byte from `first_affected` up is returned as it is. */
static ms_status map_text(ms_task *task, const char *text, unsigned char first_affected,
                          utf8proc_option_t options, ms_arena *arena, const char **result)
{
    *result = text;
    const char *end = text;
    while (*end && (unsigned char)*end < first_affected)
        end++;
    if (!*end)
        return MODSEL_OK;
    utf8proc_uint8_t *mapped = NULL;
    utf8proc_ssize_t size =
        utf8proc_map((const utf8proc_uint8_t *)text, 0, &mapped,
                     UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | options);
    if (size >= 0 && (options || strcmp((const char *)mapped, text) != 0))
        *result = ms_arena_string(arena, (const char *)mapped, (size_t)size);
    free(mapped);
    MS_NEED(task, *result && size != UTF8PROC_ERROR_NOMEM);
    return MODSEL_OK;
}

ms_status ms_normalise_text(ms_task *task, const char *text, ms_arena *arena,
                            const char **normalised)
{
    /* NFC changes nothing below U+0300, whose first byte this is. */
    return map_text(task, text, 0xCC, 0, arena, normalised);
}

ms_status ms_fold_text(ms_task *task, const char *text, ms_arena *arena, const char **folded)
{
    return map_text(task, text, 0x80, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD, arena, folded);
}
