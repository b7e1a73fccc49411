/* Splitting a stream of delimited text into records and their cells. */
#pragma once

#include "base/text.h"
#include "table/line.h"
#include "table/stream.h"

enum { MS_MAX_RECORD_SIZE = 64 << 20, MS_LINE_PADDING = 8, MS_SIGNATURE_SIZE = 8 };

/* A record is valid until the next is read. */
typedef struct ms_record {
    MS_LIST(ms_cell); /* empty past the end */
    size_t line;      /* where it starts, from 1 */
    char first_byte;  /* which identifies comments and quotes */
} ms_record;

typedef struct ms_file_position {
    size_t offset;
    size_t lines_read;
} ms_file_position;

typedef struct ms_listed_line {
    ms_cell text; /* followed by MS_LINE_PADDING bytes, the first a line end */
    ms_file_position after;
} ms_listed_line;

typedef struct ms_records {
    ms_task *task;
    ms_stream *stream;
    const char *name;
    char separator;
    bool can_rewind;  /* keeps all that was read, so that a seek can go back */
    bool only_libcsv; /* disables the fast paths for simple lines; tests compare the two */
    ms_file_position position;
    ms_record record;

    char *buffer; /* line feeds pad it past `size` */
    size_t size;
    size_t capacity;
    size_t next_feed;   /* no line feed lies between `position` and this */
    size_t next_return; /* nor a carriage return before this */
    bool at_end;
    bool has_failed;    /* the stream could not be read */
    bool has_discarded; /* the buffer no longer starts where the file does */
    char signature[MS_SIGNATURE_SIZE];
    size_t signature_size;
    size_t bom_size;
    ms_text unquoted;
    ms_arena arena;
} ms_records;

/* Opens with `can_rewind` set. Close the records even after a failure. */
ms_status ms_records_open(ms_task *task, const char *path, ms_records *records);
void ms_records_close(ms_records *records);

/* Fails if the file starts as a binary format or another encoding does. */
ms_status ms_records_check_start(ms_records *records);

/* Goes back to a position that is still buffered. */
void ms_records_seek(ms_records *records, ms_file_position position);

/* Passes over lines, whatever quotes they hold. */
ms_status ms_records_skip(ms_records *records, size_t line_count);

/* Reads the next line that is not empty, whatever quotes it holds. Its text is NULL at the end. */
ms_status ms_records_next_line(ms_records *records, ms_cell *line);

/* Reads the next record that is not empty. */
ms_status ms_records_next(ms_records *records);

/* Reserves capacity to read about `bytes` more without moving the buffer. */
ms_status ms_records_reserve(ms_records *records, size_t bytes);

/* Lists up to `max_lines` lines that may start a record, from about `bytes` of the file at
 * `*ahead`, which it advances. It reads only into reserved capacity, so other threads may use
 * earlier lists meanwhile. Afterwards, seek to `position` again. Lists are valid until a later
 * record is read. */
ms_status ms_records_list(ms_task *task, ms_records *records, size_t bytes, size_t max_lines,
                          ms_file_position *ahead, ms_listed_line *lines, size_t *count);
