/* A growable buffer of text or bytes. After a failure later appends do nothing, so a writer checks
 * once, at the end. A zeroed buffer is empty and ready. */
#pragma once

#include "base/task.h"

typedef struct ms_text {
    char *bytes; /* ends in a NUL that `size` does not count; NULL before the first append */
    size_t size;
    size_t capacity;
    size_t item_count; /* of a list */
    ms_status status;
    /* When set, the buffer is emptied into this as it fills, and by ms_text_finish(). */
    modsel_write_fn sink;
    void *sink_user;
} ms_text;

void ms_text_append(ms_text *text, const void *bytes, size_t size);
void ms_text_add(ms_text *text, const char *string);
void ms_text_char(ms_text *text, char character);
void ms_text_printf(ms_text *text, const char *format, ...) MS_PRINTF(2);

/* Appends the fewest digits that read back as the same double. */
void ms_text_number(ms_text *text, double value);

/* A list in a message, such as "a, b, c and 4 more". ms_text_next_item() counts an item, and says
 * whether it is within the limit and so should be appended. ms_text_end_list() also finishes. */
bool ms_text_next_item(ms_text *text, size_t limit);
ms_status ms_text_end_list(ms_text *text, ms_task *task, size_t limit);

/* Returns the text so far, and never NULL. */
const char *ms_text_string(const ms_text *text);

/* Flushes to the sink, if any, and reports a failure of any earlier append. */
ms_status ms_text_finish(ms_text *text, ms_task *task);

/* Finishes, and copies the text into `arena`. */
ms_status ms_text_keep(ms_text *text, ms_task *task, ms_arena *arena, const char **copy);

void ms_text_free(ms_text *text);

typedef ms_status (*ms_text_writer)(ms_task *task, const void *state, ms_text *out);

/* Passes what `write` appends to `sink`, a piece at a time. */
ms_status ms_text_stream(ms_task *task, ms_text_writer write, const void *state,
                         modsel_write_fn sink, void *sink_user);

/* Declares a buffer that is freed when its scope ends. */
#define MS_TEXT(name) ms_text name __attribute__((cleanup(ms_text_free))) = {0}
