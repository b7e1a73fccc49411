/* Writes paragraphs and tables for a terminal, or as CSV, Markdown, LaTeX or HTML. All text is
 * escaped. An error is recorded in the output's status, as with any ms_text. */
#pragma once

#include "base/text.h"

enum { MS_PAGE_WIDTH = 80 };

typedef enum {
    MS_STYLE_TERMINAL,
    MS_STYLE_CSV,
    MS_STYLE_MARKDOWN,
    MS_STYLE_LATEX,
    MS_STYLE_HTML
} ms_style;

/* Start with only `out` and `style` set. CSV has tables alone: the rest is left out. */
typedef struct ms_page {
    ms_text *out;
    ms_style style;
    size_t width; /* of a terminal, in columns; 0 means MS_PAGE_WIDTH */
    enum { MS_PAGE_EMPTY, MS_PAGE_HEADING, MS_PAGE_ITEM, MS_PAGE_BLOCK } last;
} ms_page;

static inline size_t ms_page_width(const ms_page *page)
{
    return page->width > 0 ? page->width : MS_PAGE_WIDTH;
}

/* Any format but "csv", "markdown" and "latex" gives the terminal's style. */
ms_style ms_style_of(const char *format);

void ms_page_heading(ms_page *page, const char *format, ...) MS_PRINTF(2);
void ms_page_paragraph(ms_page *page, const char *format, ...) MS_PRINTF(2);

/* Writes a paragraph that belongs to the table above it: on a terminal, with no gap. */
void ms_page_footnote(ms_page *page, const char *format, ...) MS_PRINTF(2);

/* Writes one item of a list. */
void ms_page_item(ms_page *page, const char *format, ...) MS_PRINTF(2);

/* Writes code, which is never wrapped, so that it can be copied. */
void ms_page_code(ms_page *page, const char *label, const char *code);

/* Starts a block of another kind, such as a table. */
void ms_page_block(ms_page *page);

/* Closes an open HTML list, and leaves the page ready to start again. */
void ms_page_finish(ms_page *page);

/* Appends text as the style needs it escaped; for CSV, as one whole cell. HTML is escaped by
 * html/markup.h instead. */
void ms_style_escape(ms_style style, const char *text, ms_text *out);

/* Returns the number of terminal columns that the escaped text takes. */
size_t ms_display_width(const char *text);

/* Returns the length in bytes of the longest prefix that fits in `width` columns. */
size_t ms_display_fit(const char *text, size_t width);

/* Appends text, unescaped. Where it is wider than `width`, `ellipsis` takes the place of its
 * middle, as names often differ at the end. A number is kept or left out whole. */
void ms_display_shorten(const char *text, size_t width, const char *ellipsis, ms_text *out);

/* Likewise, but keeps the part that starts at byte `focus`, where it differs from a like text. */
void ms_display_shorten_around(const char *text, size_t focus, size_t width, const char *ellipsis,
                               ms_text *out);

/* Passes on to `out` any error in a temporary buffer. */
static inline void ms_output_inherit(ms_text *out, const ms_text *part)
{
    if (part->status != MODSEL_OK)
        out->status = part->status;
}

/* A number for display: `digits` significant ones, or all those before the point. It is returned by
 * value, so that ms_rounded(x, 4).text can be an argument. NaN is "-". */
typedef struct ms_digits {
    char text[32];
} ms_digits;
ms_digits ms_rounded(double value, int digits);

/* Rounds likewise, but at least to the second significant digit of `error`, unless it is NaN. */
ms_digits ms_rounded_to_error(double value, double error, int digits);
