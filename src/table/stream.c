#include "table/stream.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_CODE_UNIT = 4 };
enum { BUFFER_SIZE = 1 << 16, WAIT_MILLISECONDS = 50, GZIP_WINDOW = 16 + MAX_WBITS };

struct ms_stream {
    ms_task *task;
    const char *name;
    int descriptor;
    bool owns_descriptor;
    double file_size; /* 0 for a pipe */
    double bytes_read;

    /* Its input is what was read from the file and is not yet used, gzipped or not. */
    z_stream zlib;
    bool gzipped;
    bool inside_member;
    double bytes_inflated;

    ms_encoding encoding;
    bool converts;
    bool has_input_ended;
    iconv_t converter;
    size_t encoded_size;

    unsigned char raw[BUFFER_SIZE];
    char encoded[BUFFER_SIZE];
};

ms_status ms_stream_report(ms_task *task, const ms_stream *stream)
{
    double done = stream->file_size > 0 ? stream->bytes_read / stream->file_size : 0;
    return ms_task_progress(task, "reading", done);
}

/* Waits in short steps, so that a silent pipe can be interrupted. */
static ms_status read_file(ms_task *task, ms_stream *stream, void *bytes, size_t capacity,
                           size_t *size)
{
    for (;;) {
        MS_TRY(ms_stream_report(task, stream));
        struct pollfd wanted = {.fd = stream->descriptor, .events = POLLIN};
        if (stream->file_size == 0 && poll(&wanted, 1, WAIT_MILLISECONDS) <= 0)
            continue;
        ssize_t count = read(stream->descriptor, bytes, capacity);
        if (count >= 0) {
            *size = (size_t)count;
            stream->bytes_read += (double)count;
            return MODSEL_OK;
        }
        if (errno != EINTR && errno != EAGAIN)
            return ms_fail_file(task, "read", stream->name, errno);
    }
}

static ms_status read_gzip(ms_task *task, ms_stream *stream, char *bytes, size_t capacity,
                           size_t *size)
{
    z_stream *zlib = &stream->zlib;
    zlib->next_out = (unsigned char *)bytes;
    zlib->avail_out = capacity < BUFFER_SIZE ? (unsigned)capacity : BUFFER_SIZE;
    while (zlib->next_out == (unsigned char *)bytes) {
        size_t count = zlib->avail_in;
        if (count == 0) {
            MS_TRY(read_file(task, stream, stream->raw, BUFFER_SIZE, &count));
            zlib->next_in = stream->raw;
            zlib->avail_in = (unsigned)count;
        }
        if (count == 0 && !stream->inside_member)
            break;
        /* Tapes and block devices pad a file with zeros, which gzip accepts. */
        if (!stream->inside_member && *zlib->next_in == 0) {
            zlib->next_in++;
            zlib->avail_in--;
            continue;
        }
        int outcome = inflate(zlib, Z_NO_FLUSH);
        stream->inside_member = outcome != Z_STREAM_END;
        if (outcome == Z_STREAM_END)
            outcome = inflateReset(zlib);
        MS_NEED(task, outcome != Z_MEM_ERROR);
        if (outcome != Z_OK)
            return ms_fail(task, MODSEL_ERROR_DATA, "%s: the gzip data are %s", stream->name,
                           outcome == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    *size = (size_t)((char *)zlib->next_out - bytes);
    stream->bytes_inflated += (double)*size;
    if (stream->bytes_inflated > MS_GZIP_ALLOWANCE &&
        stream->bytes_inflated > MS_MAX_GZIP_RATIO * stream->bytes_read)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "%s expands to over %d times its size; if that is right, gunzip it first",
                       stream->name, MS_MAX_GZIP_RATIO);
    return ms_task_poll(task);
}

static ms_status read_encoded(ms_task *task, ms_stream *stream, char *bytes, size_t capacity,
                              size_t *size)
{
    z_stream *ahead = &stream->zlib;
    if (stream->gzipped)
        return read_gzip(task, stream, bytes, capacity, size);
    if (ahead->avail_in == 0)
        return read_file(task, stream, bytes, capacity, size);
    *size = ms_min_size(ahead->avail_in, capacity);
    memcpy(bytes, ahead->next_in, *size);
    ahead->next_in += *size;
    ahead->avail_in -= (unsigned)*size;
    return MODSEL_OK;
}

/* Replaces a code unit that cannot be converted with a NUL, which no cell may hold. It is thus an
 * error, with its line, only where it is read. A unit is as long as the encoding's own NUL. */
static void replace_code_unit(ms_stream *stream, char **in, char **out, size_t *capacity)
{
    char zeros[MAX_CODE_UNIT] = {0};
    size_t unit = 0;
    for (size_t left = 1; left > 0 && unit < MAX_CODE_UNIT;) {
        char *next = zeros;
        left = ++unit;
        iconv(stream->converter, &next, &left, out, capacity);
    }
    unit = ms_min_size(unit, stream->encoded_size);
    *in += unit;
    stream->encoded_size -= unit;
}

ms_status ms_stream_read(ms_task *task, ms_stream *stream, char *bytes, size_t capacity,
                         size_t *size)
{
    if (!stream->converts)
        return read_encoded(task, stream, bytes, capacity, size);
    for (;;) {
        char *in = stream->encoded, *out = bytes;
        bool stopped =
            iconv(stream->converter, &in, &stream->encoded_size, &out, &capacity) == (size_t)-1;
        if (stopped && out == bytes && (errno == EILSEQ || stream->has_input_ended))
            replace_code_unit(stream, &in, &out, &capacity);
        /* Where an accent might follow, iconv holds a letter back until told of the end. */
        if (!stopped && out == bytes && stream->has_input_ended)
            iconv(stream->converter, NULL, NULL, &out, &capacity);
        memmove(stream->encoded, in, stream->encoded_size);
        *size = (size_t)(out - bytes);
        if (*size > 0 || stream->has_input_ended)
            return MODSEL_OK;
        size_t added;
        MS_TRY(read_encoded(task, stream, stream->encoded + stream->encoded_size,
                            BUFFER_SIZE - stream->encoded_size, &added));
        stream->encoded_size += added;
        stream->has_input_ended = added == 0;
    }
}

static ms_status detect_gzip(ms_stream *stream)
{
    size_t size = 0;
    for (size_t added = 1; size < 2 && added > 0; size += added)
        MS_TRY(read_file(stream->task, stream, stream->raw + size, BUFFER_SIZE - size, &added));
    stream->zlib.next_in = stream->raw;
    stream->zlib.avail_in = (unsigned)size;
    if (size >= 2 && memcmp(stream->raw, "\x1f\x8b", 2) == 0) {
        MS_NEED(stream->task, inflateInit2(&stream->zlib, GZIP_WINDOW) == Z_OK);
        stream->gzipped = true;
    }
    return MODSEL_OK;
}

ms_status ms_stream_open(ms_task *task, const char *path, ms_encoding encoding, ms_stream **opened)
{
    ms_stream *stream = *opened = calloc(1, sizeof *stream);
    MS_NEED(task, stream);
    bool standard_input = strcmp(path, "-") == 0;
    stream->task = task;
    stream->name = standard_input ? "standard input" : path;
    stream->encoding = encoding;

    if (encoding.name) {
        stream->converter = iconv_open("UTF-8", encoding.name);
        stream->converts = (intptr_t)stream->converter != -1;
        if (!stream->converts)
            return ms_fail(task, MODSEL_ERROR_USAGE,
                           "%s takes a name such as windows-1252, latin1 or utf-16, not '%s'",
                           encoding.option, encoding.name);
    }

    struct stat info;
    stream->descriptor = standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    stream->owns_descriptor = !standard_input && stream->descriptor >= 0;
    if (stream->descriptor < 0 || fstat(stream->descriptor, &info) != 0)
        return ms_fail_file(task, "read", stream->name, errno);
    stream->file_size = S_ISREG(info.st_mode) ? (double)info.st_size : 0;
    return detect_gzip(stream);
}

void ms_stream_close(ms_stream **closing)
{
    ms_stream *stream = *closing;
    if (!stream)
        return;
    if (stream->gzipped)
        inflateEnd(&stream->zlib);
    if (stream->converts)
        iconv_close(stream->converter);
    if (stream->owns_descriptor)
        close(stream->descriptor);
    free(stream);
    *closing = NULL;
}

const char *ms_stream_name(const ms_stream *stream)
{
    return stream->name;
}

static bool starts_with(const char *bytes, size_t size, const char *start)
{
    return size >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

ms_status ms_stream_check_start(const ms_stream *stream, const char *start, size_t size,
                                size_t *bom_size)
{
    *bom_size = starts_with(start, size, "\xef\xbb\xbf") ? 3 : 0;
    static const struct {
        const char *start;
        const char *advice;
    } SIGNATURES[] = {
        {"PK\x03\x04", "an .xlsx or .ods workbook, or a zip file; export the sheet as CSV (in "
                       "Excel: File > Save As > CSV UTF-8)"},
        {"\xd0\xcf\x11\xe0",
         "an .xls workbook; export the sheet as CSV (in Excel: File > Save As > CSV UTF-8)"},
        {"PAR1\x15", "a Parquet file; export it as CSV"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(SIGNATURES); i++)
        if (starts_with(start, size, SIGNATURES[i].start))
            return ms_fail(stream->task, MODSEL_ERROR_DATA, "%s is %s", stream->name,
                           SIGNATURES[i].advice);
    if (starts_with(start, size, "\xff\xfe") || starts_with(start, size, "\xfe\xff"))
        return ms_fail(stream->task, MODSEL_ERROR_DATA, "%s is UTF-16 text; add %s utf-16",
                       stream->name, stream->encoding.option);
    if (memchr(start, '\0', size) && stream->converts)
        return ms_fail(stream->task, MODSEL_ERROR_DATA, "%s is not %s text; check %s", stream->name,
                       stream->encoding.name, stream->encoding.option);
    if (memchr(start, '\0', size))
        return ms_fail(stream->task, MODSEL_ERROR_DATA,
                       "%s is not UTF-8 text; export it as CSV, or give its %s, such as utf-16le",
                       stream->name, stream->encoding.option);
    return MODSEL_OK;
}

ms_status ms_stream_fail_encoding(const ms_stream *stream, size_t line)
{
    if (stream->converts)
        return ms_fail(stream->task, MODSEL_ERROR_DATA, "%s, line %zu is not %s text; check %s",
                       stream->name, line, stream->encoding.name, stream->encoding.option);
    return ms_fail(stream->task, MODSEL_ERROR_DATA,
                   "%s, line %zu: not UTF-8 text; give the file's %s, such as windows-1252",
                   stream->name, line, stream->encoding.option);
}
