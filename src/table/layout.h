/* Detecting a file's separator and header from its first records. */
#pragma once

#include "table/records.h"

typedef struct ms_layout {
    size_t width;          /* cells in a row of data */
    const char **names;    /* "" where a column has none */
    const bool *is_text;   /* mostly so, in the first rows */
    const bool *is_quoted; /* as in ms_column */
    size_t header_line;    /* 0 under --columns */
    bool is_header_cut;    /* it has further cells, which the first rows lack */
} ms_layout;

/* Sets the separator of `records`, and leaves them at the first row of data. */
ms_status ms_layout_find(ms_records *records, ms_arena *arena, ms_layout *layout);
