/* The options that would read a file whose layout was refused. */
#pragma once

#include "table/records.h"

/* Consecutive rows of a file. */
typedef struct ms_block {
    size_t header_line; /* 0 if it has none */
    size_t first_line;
    size_t last_line;
    size_t row_count;
    size_t width;  /* the names that --columns needs; 0 if those given will do */
    bool has_more; /* other lines follow it */
} ms_block;

/* Ends the task's message with the options that read a block: the one with the most numbers near
 * the file's start, or `known`, the rows that were read. Returns the status of the refusal. */
ms_status ms_advise_layout(ms_records *records, ms_block known);
