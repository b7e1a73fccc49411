/* The short way through a long file. The threads take turns to read a piece of it and list its
 * lines. Each then converts its own, straight into the rows that they will have if all lines before
 * them are rows too. The reader goes through them in order, accepts those that are plainly data,
 * and reads any other as a record. */
#pragma once

#include "table/draft.h"

typedef struct ms_line_batch {
    ms_drafts *drafts;
    ms_listed_line *lines;
    size_t count;
    size_t capacity;
    size_t first_row;

    size_t piece_bytes;
    struct ms_line_batch_piece *pieces;
    struct ms_line_batch_outcome *outcomes; /* one for each line */
} ms_line_batch;

ms_status ms_line_batch_start(ms_line_batch *batch, ms_drafts *drafts);

/* Lists and converts up to `most` of the next lines, for which the batch must have the capacity,
 * and the drafts room from `first_row` on. There may be none even before the file ends. */
ms_status ms_line_batch_convert(ms_line_batch *batch, size_t first_row, size_t most);

/* Accepts the lines from `index` on that are plain, as rows from `row` on, and moves the records
 * past them. A plain line has a cell for each column, and can be no comment, summary or remark. */
ms_status ms_line_batch_accept(ms_line_batch *batch, size_t index, size_t row, size_t *count);
