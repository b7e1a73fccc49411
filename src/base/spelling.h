/* Finding names, and suggestions for misspelt ones. */
#pragma once

#include <stddef.h>

/* The word's place, from 1, among those that bars separate; 0 when it is not there. */
int ms_place_among(const char *words, const char *word);

/* Insertions, deletions, substitutions and swaps of neighbours that turn one into the other,
 * ignoring ASCII letter case; 3 stands for anything above 2. */
size_t ms_edit_distance(const char *a, const char *b);
