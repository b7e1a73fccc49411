/* A file's bytes, after gzip and conversion to UTF-8. */
#pragma once

#include "base/task.h"

/* A gzipped file may grow this many times, once past MS_GZIP_ALLOWANCE bytes. */
enum { MS_MAX_GZIP_RATIO = 500, MS_GZIP_ALLOWANCE = 256 << 20 };

typedef struct ms_stream ms_stream;

typedef struct ms_encoding {
    const char *name;   /* as iconv knows it; NULL for UTF-8 */
    const char *option; /* by which the user gives it, for messages */
} ms_encoding;

/* "-" is standard input. Close the stream even after a failure. */
ms_status ms_stream_open(ms_task *task, const char *path, ms_encoding encoding, ms_stream **opened);
void ms_stream_close(ms_stream **closing);

/* `*size` is 0 only at the end. `room` must hold any one character. `task` is the calling thread's.
 */
ms_status ms_stream_read(ms_task *task, ms_stream *stream, char *bytes, size_t room, size_t *size);

/* Reports the share of the file that has been read. */
ms_status ms_stream_report(ms_task *task, const ms_stream *stream);

/* What messages call the file. */
const char *ms_stream_name(const ms_stream *stream);

/* Refuses what `start` shows to be a workbook or the like, and gives the size of its byte-order
 * mark. */
ms_status ms_stream_check_start(const ms_stream *stream, const char *start, size_t size,
                                size_t *mark_size);

/* The error for bytes that are not UTF-8. */
ms_status ms_stream_fail_encoding(const ms_stream *stream, size_t line);
