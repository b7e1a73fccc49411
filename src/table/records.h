/* A stream, cut into records and their cells. */
#pragma once

#include "base/text.h"
#include "table/line.h"
#include "table/stream.h"

enum { MS_MAX_RECORD_SIZE = 64 << 20, MS_LINE_PADDING = 8 };

/* Valid until the next is read. */
typedef struct ms_record {
    ms_cell *items;
    size_t count; /* 0 past the end */
    size_t capacity;
    size_t line;  /* where it starts, from 1 */
    char opening; /* its first byte, which tells comments and quotes */
} ms_record;

typedef struct ms_place {
    size_t offset;
    size_t lines_read;
} ms_place;

typedef struct ms_listed_line {
    ms_cell text; /* followed by MS_LINE_PADDING bytes, the first a line end */
    ms_place after;
} ms_listed_line;

typedef struct ms_records {
    ms_task *task;
    ms_stream *stream;
    const char *name;
    char separator;
    bool holds;       /* keeps all that was read, so that `place` can be set back */
    bool only_libcsv; /* forgoes the short ways for simple lines; tests compare the two */
    ms_place place;
    ms_record record;

    char *buffer; /* line feeds pad it past `size` */
    size_t size;
    size_t capacity;
    size_t next_feed;   /* no line feed lies between `place` and this */
    size_t next_return; /* nor a carriage return before this */
    bool at_end;
    ms_text unquoted;
    ms_arena arena;
} ms_records;

/* Starts out holding. Close it even after a failure. */
ms_status ms_records_open(ms_task *task, const char *path, ms_records *records);
void ms_records_close(ms_records *records);

/* Goes back to a place that is still held. */
void ms_records_seek(ms_records *records, ms_place place);

/* Passes over lines, whatever quotes they hold. */
ms_status ms_records_skip(ms_records *records, size_t line_count);

/* Reads the next record that is not empty. */
ms_status ms_records_next(ms_records *records);

/* Makes room to read about `bytes` past the place, without a move of what has been read. */
ms_status ms_records_reserve(ms_records *records, size_t bytes);

/* Lists up to `most` lines that may start a record, from about `bytes` of the file at `*ahead`, and
 * moves that past them. It reads only into the room reserved, so other threads may use earlier
 * lists meanwhile. Once done, seek the place again. Lists are valid until a record past them is
 * read. */
ms_status ms_records_list(ms_task *task, ms_records *records, size_t bytes, size_t most,
                          ms_place *ahead, ms_listed_line *lines, size_t *count);
