/* A dictionary (a hash set) of distinct strings, called words, indexed in order of insertion. */
#pragma once

#include "base/hash_table.h"
#include "table/table.h"

typedef struct ms_word {
    const char *text;
    uint32_t length;
    size_t line; /* where it was first seen, or any other tag that the caller gave */
} ms_word;

/* A zeroed one is empty and ready. */
typedef struct ms_dictionary {
    MS_LIST(ms_word);
    ms_hash_table index;
} ms_dictionary;

/* Returns the word's index, or SIZE_MAX. */
size_t ms_dictionary_find(const ms_dictionary *words, const char *text, size_t length);

/* Gives the word's index. A new word is copied, which may move the items. */
ms_status ms_dictionary_add(ms_task *task, ms_arena *arena, ms_dictionary *words, const char *text,
                            size_t length, size_t line, size_t *number);

/* Makes `column` a factor of the words that `values` number (NaN is missing), and renumbers those
 * in place to follow its levels. */
ms_status ms_dictionary_to_factor(ms_task *task, const ms_dictionary *words, size_t count,
                                  double *values, ms_arena *arena, ms_column *column);

/* Whether the bytes are UTF-8 without a NUL. */
bool ms_is_text(const char *bytes, size_t size);

/* Applies Unicode normalisation NFC. Text that is already so is returned itself. */
ms_status ms_normalise_text(ms_task *task, const char *text, ms_arena *arena,
                            const char **normalised);

/* Applies Unicode case folding and NFKC normalisation. ASCII text is returned unchanged, so compare
 * the results with strcasecmp(). */
ms_status ms_fold_text(ms_task *task, const char *text, ms_arena *arena, const char **folded);
