#include "base/spelling.h"

#include <stdbool.h>
#include <string.h>

static bool same_letter(char a, char b)
{
    bool letter = (a | 0x20) >= 'a' && (a | 0x20) <= 'z';
    return a == b || (letter && (a | 0x20) == (b | 0x20));
}

/* Whether the edit distance between the two words is at most `edits`. */
static bool within(const char *a, const char *b, size_t edits)
{
    for (; *a && same_letter(*a, *b); a++)
        b++;
    if (!*a && !*b)
        return true;
    if (edits-- == 0)
        return false;
    bool swapped = *a && *b && same_letter(a[0], b[1]) && same_letter(a[1], b[0]);
    return (*a && within(a + 1, b, edits)) || (*b && within(a, b + 1, edits)) ||
           (*a && *b && within(a + 1, b + 1, edits)) || (swapped && within(a + 2, b + 2, edits));
}

size_t ms_edit_distance(const char *a, const char *b)
{
    size_t edits = 0;
    while (edits < MS_EDIT_DISTANCE_CAP && !within(a, b, edits))
        edits++;
    return edits;
}

int ms_keyword_position(const char *words, const char *word)
{
    for (int position = 1;; position++) {
        size_t length = strcspn(words, "| ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return position;
        if (!words[length])
            return 0;
        words += length + 1;
    }
}
