/* A page's sections, in the report. */
#pragma once

#include "base/text.h"

/* Lets a table hold more than text. */
typedef struct ms_table_hooks {
    size_t column; /* whose cells `write_cell` writes */
    void (*write_cell)(const void *state, size_t row, ms_text *out);
    const void *state;
    size_t marked_row; /* SIZE_MAX for none */
} ms_table_hooks;

/* Sets as HTML what an ms_page wrote in the Markdown style, so that the report shares the other
 * formats' sections and rounding. It knows no more of Markdown than that. `hooks` may be NULL. */
void ms_markup_page(ms_text *out, const char *markdown, const ms_table_hooks *hooks);
