/* Formats errors that point with a caret at a position in a model's text. */
#include "expr/lexer.h"

#include <string.h>
#include <utf8proc.h>

/* A long text is cut to this many bytes around the position, to fit an 80-column terminal. */
enum { SHOWN_BEFORE = 56, SHOWN_TOTAL = 72 };

static size_t character_start(const char *text, size_t at)
{
    while (at > 0 && (text[at] & 0xC0) == 0x80)
        at--;
    return at;
}

/* Appends `text[first..last)` as one line of valid UTF-8, and returns its width on a screen. */
static int append_printable(const char *text, size_t first, size_t last, ms_text *out)
{
    int width = 0;
    while (first < last) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text + first,
                                                 (utf8proc_ssize_t)(last - first), &code);
        if (size < 1 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
            ms_text_char(out, size < 1 ? '?' : ' ');
            width++;
        } else {
            ms_text_append(out, text + first, (size_t)size);
            width += utf8proc_charwidth(code);
        }
        first += size < 1 ? 1 : (size_t)size;
    }
    return width;
}

ms_status ms_fail_at(ms_task *task, const char *text, size_t position, const char *format, ...)
{
    MS_SCRATCH(scratch);
    va_list arguments;
    va_start(arguments, format);
    const char *cause = ms_arena_vprintf(&scratch, format, arguments);
    va_end(arguments);
    MS_NEED(task, cause);

    size_t length = strlen(text);
    position = position < length ? position : length;
    bool cut_front = length > SHOWN_TOTAL && position > SHOWN_BEFORE;
    size_t first = cut_front ? character_start(text, position - SHOWN_BEFORE) : 0;
    size_t last =
        length - first > SHOWN_TOTAL ? character_start(text, first + SHOWN_TOTAL) : length;

    MS_TEXT(message);
    size_t cause_length = strlen(cause);
    append_printable(cause, 0,
                     cause_length < MS_MESSAGE_SIZE / 2 ? cause_length : MS_MESSAGE_SIZE / 2,
                     &message);
    ms_text_add(&message, cut_front ? "\n  ..." : "\n  ");
    int indent = (cut_front ? 5 : 2) + append_printable(text, first, position, &message);
    append_printable(text, position, last, &message);
    ms_text_printf(&message, "%s\n%*s^", last < length ? "..." : "", indent, "");
    MS_TRY(ms_text_finish(&message, task));
    return ms_fail(task, MODSEL_ERROR_MODEL, "%s", ms_text_string(&message));
}
