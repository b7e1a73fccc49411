/* The parallel fast path for long files. Threads take turns to read a chunk and list its lines.
 * Each then parses its own speculatively, into the rows that they will have if all earlier lines
 * are rows too. The reader accepts the regular lines in order, and reads any other as a record. */
#pragma once

#include "table/raw_table.h"

typedef struct ms_line_batch {
    ms_raw_table *raw_table;
    ms_listed_line *lines;
    size_t count;
    size_t capacity;
    size_t first_row;

    size_t chunk_bytes;
    struct ms_line_batch_chunk *chunks;
    struct ms_line_batch_outcome *outcomes; /* one for each line */
} ms_line_batch;

ms_status ms_line_batch_start(ms_line_batch *batch, ms_raw_table *raw_table);

/* Lists and converts up to `max_lines` lines, for which the batch, and the columns from `first_row`
 * on, must have the capacity. There may be none even before the file ends. */
ms_status ms_line_batch_convert(ms_line_batch *batch, size_t first_row, size_t max_lines);

/* Accepts the regular lines from `index` on as rows from `row` on, and advances the records. A
 * regular line has a cell for each column, and cannot be a comment, summary or footnote. */
ms_status ms_line_batch_accept(ms_line_batch *batch, size_t index, size_t row, size_t *count);
