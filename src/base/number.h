/* Numbers to and from text, exactly and whatever the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MS_NUMBER_SIZE = 32 };

/* Reads the longest number at `first`, with an optional sign, and returns where it ends: `first`
 * itself when there is none. "inf" and "nan" are numbers. */
const char *ms_number_scan(const char *first, const char *last, char decimal_mark, double *value);

/* Whether all of `text` is one finite number. */
bool ms_number_parse(const char *text, double *value);

/* Writes the fewest digits that read back as `value`, then a NUL, and returns their count. */
size_t ms_number_format(double value, char digits[MS_NUMBER_SIZE]);

#ifdef __cplusplus
}
#endif
