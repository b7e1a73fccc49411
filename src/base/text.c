#include "base/text.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Output is flushed in blocks to save calls. A short message fits the first allocation. */
enum { FLUSH_SIZE = 1 << 16, MIN_CAPACITY = 128, TYPICAL_PRINTF_SIZE = 64 };

static void flush(ms_text *text)
{
    if (text->status != MODSEL_OK || text->size == 0)
        return;
    if (text->sink(text->sink_user, text->bytes, text->size) != 0)
        text->status = MODSEL_ERROR_IO;
    text->size = 0;
    text->bytes[0] = '\0';
}

/* Ensures capacity for `size` more bytes and the NUL. */
static bool reserve(ms_text *text, size_t size)
{
    if (text->sink && text->size >= FLUSH_SIZE)
        flush(text);
    if (text->status != MODSEL_OK)
        return false;
    if (text->size + size < text->capacity)
        return true;
    size_t capacity = 2 * (text->size + size) + MIN_CAPACITY;
    char *bytes = realloc(text->bytes, capacity);
    if (!bytes) {
        text->status = MODSEL_ERROR_MEMORY;
        return false;
    }
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void ms_text_append(ms_text *text, const void *bytes, size_t size)
{
    if (size == 0 || !reserve(text, size))
        return;
    memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
    text->bytes[text->size] = '\0';
}

void ms_text_add(ms_text *text, const char *string)
{
    ms_text_append(text, string, strlen(string));
}

void ms_text_char(ms_text *text, char character)
{
    ms_text_append(text, &character, 1);
}

void ms_text_printf(ms_text *text, const char *format, ...)
{
    for (size_t needed = TYPICAL_PRINTF_SIZE; reserve(text, needed);) {
        va_list arguments;
        va_start(arguments, format);
        size_t available = text->capacity - text->size;
        int length = vsnprintf(text->bytes + text->size, available, format, arguments);
        va_end(arguments);
        if (length < 0) {
            text->status = MODSEL_ERROR_MEMORY;
        } else if ((size_t)length < available) {
            text->size += (size_t)length;
            return;
        }
        needed = (size_t)length;
    }
}

void ms_text_number(ms_text *text, double value)
{
    char digits[MS_NUMBER_SIZE];
    ms_text_append(text, digits, ms_number_format(value, digits));
}

const char *ms_text_string(const ms_text *text)
{
    return text->size ? text->bytes : "";
}

ms_status ms_text_finish(ms_text *text, ms_task *task)
{
    if (text->sink)
        flush(text);
    if (text->status == MODSEL_ERROR_IO)
        return ms_fail(task, MODSEL_ERROR_IO, "the output could not be written");
    return text->status == MODSEL_OK ? MODSEL_OK : ms_fail_memory(task);
}

ms_status ms_text_keep(ms_text *text, ms_task *task, ms_arena *arena, const char **copy)
{
    MS_TRY(ms_text_finish(text, task));
    MS_NEED(task, *copy = ms_arena_string(arena, text->bytes, text->size));
    return MODSEL_OK;
}

void ms_text_free(ms_text *text)
{
    free(text->bytes);
    *text = (ms_text){0};
}

ms_status ms_text_stream(ms_task *task, ms_text_writer write, const void *state,
                         modsel_write_fn sink, void *sink_user)
{
    MS_TEXT(out);
    out.sink = sink;
    out.sink_user = sink_user;
    MS_TRY(write(task, state, &out));
    return ms_text_finish(&out, task);
}

bool ms_text_next_item(ms_text *text, size_t limit)
{
    if (text->item_count > 0 && text->item_count < limit)
        ms_text_add(text, ", ");
    return text->item_count++ < limit;
}

ms_status ms_text_end_list(ms_text *text, ms_task *task, size_t limit)
{
    if (text->item_count > limit)
        ms_text_printf(text, " and %zu more", text->item_count - limit);
    return ms_text_finish(text, task);
}
