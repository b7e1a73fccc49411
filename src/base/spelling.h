/* Looking up keywords, and edit distances with which to suggest one for a misspelling. */
#pragma once

#include <stddef.h>

/* Returns the position, from 1, of `word` in a list such as "a|b" or "a b", or 0 if absent. */
int ms_keyword_position(const char *words, const char *word);

/* The edit distance, with transpositions and ignoring ASCII case, up to the cap. Words that far
 * apart are unlikely to be misspellings of each other. */
enum { MS_EDIT_DISTANCE_CAP = 3 };
size_t ms_edit_distance(const char *a, const char *b);
