/* The short way through a long file. The threads convert the next lines at once, each straight into
 * the row that it will have if all before it are rows too. The reader then goes through them in
 * order, accepts those that are plainly data, and reads any other as a record. */
#pragma once

#include "table/draft.h"

typedef struct ms_line_batch {
    ms_drafts *drafts;
    ms_listed_line *lines;
    size_t count;
    size_t capacity;
    size_t first_row;

    size_t bytes;      /* to read ahead */
    size_t piece_size; /* in lines */
    struct ms_line_batch_piece *pieces;
    struct ms_line_batch_outcome *outcomes; /* one for each line */
} ms_line_batch;

ms_status ms_line_batch_start(ms_line_batch *batch, ms_drafts *drafts);

/* Reads ahead, and lists the next lines. There may be none even before the file ends. */
ms_status ms_line_batch_list(ms_line_batch *batch);

/* The drafts must have room for `count` rows from `first_row` on. */
ms_status ms_line_batch_convert(ms_line_batch *batch, size_t first_row);

/* Whether a line has a cell for each column, and can be no comment, summary or remark. */
bool ms_line_batch_is_plain(const ms_line_batch *batch, size_t index);

/* Makes a plain line this row of the drafts, and moves the records past it. */
ms_status ms_line_batch_accept(ms_line_batch *batch, size_t index, size_t row);
