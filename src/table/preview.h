/* A preview of a file's first records, from which its separator and header are detected. */
#pragma once

#include "table/records.h"

/* The separators that are recognised, in order of preference. */
#define MS_SEPARATORS "\t;,| "

/* Text and times contain spaces, so a space must win by a margin. */
#define MS_SPACE_DISCOUNT 0.7

typedef enum { MS_CELL_EMPTY, MS_CELL_MISSING, MS_CELL_NUMBER, MS_CELL_TEXT } ms_cell_kind;

typedef struct ms_record_profile {
    ms_file_position before;
    size_t line;
    char first_byte;
    size_t count;
    size_t filled; /* cells that are not empty */
    size_t numbers;
    size_t malformed;     /* text where a number was probably meant */
    size_t units;         /* cells that name a unit of measurement */
    const uint8_t *kinds; /* an ms_cell_kind for each cell */
} ms_record_profile;

typedef struct ms_preview {
    MS_LIST(ms_record_profile);
    char separator;
    size_t width;      /* the commonest count of cells */
    size_t first, end; /* the columns from the first that a row of that width fills to the last */
} ms_preview;

/* Reads from the current position, and then returns to it. Where the options give the table's start
 * and length, nothing past its end is read. */
ms_status ms_preview_read(ms_records *records, char separator, ms_arena *arena,
                          ms_preview *preview);

/* As ms_preview_read(), with the `separator` option or else the best of the usual separators. */
ms_status ms_preview_detect(ms_records *records, ms_arena *arena, ms_preview *preview);
