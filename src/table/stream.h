/* An input stream that decompresses gzip and converts text to UTF-8. */
#pragma once

#include "base/task.h"

/* To stop decompression bombs, the expansion ratio is limited after MS_GZIP_ALLOWANCE bytes. */
enum { MS_MAX_GZIP_RATIO = 500, MS_GZIP_ALLOWANCE = 256 << 20 };

typedef struct ms_stream ms_stream;

typedef struct ms_encoding {
    const char *name;   /* as iconv knows it; NULL for UTF-8 */
    const char *option; /* the option that sets it, for messages */
} ms_encoding;

/* "-" is standard input. Close the stream even after a failure. */
ms_status ms_stream_open(ms_task *task, const char *path, ms_encoding encoding, ms_stream **opened);
void ms_stream_close(ms_stream **closing);

/* `*size` is 0 only at the end. `capacity` must fit any character. `task` is the caller's own.
 * Bytes that are invalid in the given encoding become NULs. */
ms_status ms_stream_read(ms_task *task, ms_stream *stream, char *bytes, size_t capacity,
                         size_t *size);

/* Reports the fraction of the file that has been read. */
ms_status ms_stream_report(ms_task *task, const ms_stream *stream);

/* Returns the file's name as messages give it. */
const char *ms_stream_name(const ms_stream *stream);

/* Rejects binary formats by their signature, and gives the size of any byte-order mark. */
ms_status ms_stream_check_start(const ms_stream *stream, const char *start, size_t size,
                                size_t *bom_size);

/* Reports the error for bytes that are not UTF-8. */
ms_status ms_stream_fail_encoding(const ms_stream *stream, size_t line);
