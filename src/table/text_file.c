#include "table/text_file.h"

#include "base/text.h"
#include "table/dictionary.h"

enum { CHUNK_SIZE = 16384, MAX_SIZE = 1 << 30 };

static ms_status check_lines(const ms_stream *stream, const char *text, size_t size)
{
    for (size_t i = 0, first = 0, line = 1; i <= size; i++) {
        if (i < size && text[i] != '\n' && (text[i] != '\r' || text[i + 1] == '\n'))
            continue;
        if (!ms_is_text(text + first, i - first))
            return ms_stream_fail_encoding(stream, line);
        first = i + 1;
        line++;
    }
    return MODSEL_OK;
}

ms_status ms_text_file_read(ms_task *task, const char *path, ms_encoding encoding, ms_arena *arena,
                            char **text, size_t *size)
{
    ms_stream *stream __attribute__((cleanup(ms_stream_close))) = NULL;
    MS_TEXT(whole);
    size_t bom_size = 0;
    MS_TRY(ms_stream_open(task, path, encoding, &stream));
    for (size_t count = 1; count > 0;) {
        char chunk[CHUNK_SIZE];
        MS_TRY(ms_stream_read(task, stream, chunk, sizeof chunk, &count));
        ms_text_append(&whole, chunk, count);
        MS_TRY(ms_text_finish(&whole, task));
        if (whole.size <= CHUNK_SIZE)
            MS_TRY(ms_stream_check_start(stream, ms_text_string(&whole), whole.size, &bom_size));
        if (whole.size > MAX_SIZE)
            return ms_fail(task, MODSEL_ERROR_LIMIT, "%s is over the limit of %d MB",
                           ms_stream_name(stream), MAX_SIZE >> 20);
    }
    *size = whole.size - bom_size;
    MS_NEED(task, *text = ms_arena_string(arena, ms_text_string(&whole) + bom_size, *size));
    return check_lines(stream, *text, *size);
}
