#include "report/page.h"

#include "report/html/markup.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Outside this range, numbers are clearer with an exponent. */
static const double MIN_FIXED = 1e-4, MAX_FIXED = 1e15;
/* Below this, every digit before the point is printed. */
static const double MAX_WHOLE = 1e9;

enum { MAX_HTML_LINE = 4000 }; /* A longer line is shortened, to keep the report small. */

ms_style ms_style_of(const char *format)
{
    return strcmp(format, "csv") == 0        ? MS_STYLE_CSV
           : strcmp(format, "markdown") == 0 ? MS_STYLE_MARKDOWN
           : strcmp(format, "latex") == 0    ? MS_STYLE_LATEX
                                             : MS_STYLE_TERMINAL;
}

void ms_page_finish(ms_page *page)
{
    if (page->style == MS_STYLE_HTML && page->last == MS_PAGE_ITEM)
        ms_text_add(page->out, "</ul>\n");
    page->last = MS_PAGE_EMPTY;
}

void ms_page_block(ms_page *page)
{
    bool follows_heading = page->last == MS_PAGE_HEADING && page->style == MS_STYLE_TERMINAL;
    if (page->style == MS_STYLE_HTML)
        ms_page_finish(page);
    else if (page->last != MS_PAGE_EMPTY && !follows_heading && page->style != MS_STYLE_CSV)
        ms_text_char(page->out, '\n');
    page->last = MS_PAGE_BLOCK;
}

/* Wraps text at spaces to the page's width. Lines after the first start with `indent`. */
static void wrap(ms_page *page, const char *text, const char *first_indent, const char *indent)
{
    MS_TEXT(line);
    for (const char *start = first_indent; *text; start = indent) {
        size_t size = ms_display_fit(text, ms_page_width(page) - strlen(start));
        size_t line_end = strcspn(text, "\n");
        size_t end = line_end < size ? line_end : size;
        while (end > 0 && end < line_end && text[end] != ' ')
            end--;
        end = end > 0 || line_end == 0 ? end : size;
        line.size = 0;
        ms_text_append(&line, text, end);
        ms_text_add(page->out, start);
        ms_style_escape(page->style, ms_text_string(&line), page->out);
        ms_text_char(page->out, '\n');
        text += end == line_end ? end + (text[end] == '\n') : end + strspn(text + end, " ");
    }
    ms_output_inherit(page->out, &line);
}

static void write_line(ms_page *page, const char *text)
{
    if (page->style == MS_STYLE_HTML)
        ms_markup_fitted(page->out, text, MAX_HTML_LINE);
    else
        ms_style_escape(page->style, text, page->out);
}

/* For each style, the markup before and after some text. For a terminal, these are the indents of
 * the first line and of later lines. */
typedef const char *const delimiters[MS_STYLE_HTML + 1][2];

__attribute__((format(printf, 3, 0))) static void write_prose(ms_page *page, delimiters by_style,
                                                              const char *format, va_list arguments)
{
    MS_SCRATCH(scratch);
    char *text = ms_arena_vprintf(&scratch, format, arguments);
    const char *const *sides = by_style[page->style];
    if (!text) {
        page->out->status = MODSEL_ERROR_MEMORY;
    } else if (page->style == MS_STYLE_TERMINAL) {
        wrap(page, text, sides[0], sides[1]);
    } else if (page->style != MS_STYLE_CSV) {
        ms_text_add(page->out, sides[0]);
        for (char *end; (end = strchr(text, '\n')); text = end + 1) {
            *end = '\0';
            write_line(page, text);
            ms_text_add(page->out, page->style == MS_STYLE_LATEX ? "\\newline\n" : "<br>");
        }
        write_line(page, text);
        ms_text_add(page->out, sides[1]);
    }
}

void ms_page_heading(ms_page *page, const char *format, ...)
{
    static delimiters DELIMITERS = {
        {"", ""}, {"", ""}, {"### ", "\n"}, {"\\paragraph{", "}\\mbox{}\n"}, {"<h3>", "</h3>\n"}};
    va_list arguments;
    va_start(arguments, format);
    ms_page_block(page);
    write_prose(page, DELIMITERS, format, arguments);
    page->last = MS_PAGE_HEADING;
    va_end(arguments);
}

void ms_page_paragraph(ms_page *page, const char *format, ...)
{
    static delimiters DELIMITERS = {
        {"", ""}, {"", ""}, {"", "\n"}, {"\\noindent ", "\n"}, {"<p>", "</p>\n"}};
    va_list arguments;
    va_start(arguments, format);
    ms_page_block(page);
    write_prose(page, DELIMITERS, format, arguments);
    va_end(arguments);
}

void ms_page_footnote(ms_page *page, const char *format, ...)
{
    static delimiters DELIMITERS = {
        {"  ", "  "}, {"", ""}, {"", "\n"}, {"\\noindent ", "\n"}, {"<p>", "</p>\n"}};
    va_list arguments;
    va_start(arguments, format);
    if (page->style != MS_STYLE_TERMINAL)
        ms_page_block(page);
    write_prose(page, DELIMITERS, format, arguments);
    page->last = MS_PAGE_BLOCK;
    va_end(arguments);
}

void ms_page_item(ms_page *page, const char *format, ...)
{
    static delimiters DELIMITERS = {
        {"  ", "      "}, {"", ""}, {"- ", "\n"}, {"\\noindent ", "\\par\n"}, {"<li>", "</li>\n"}};
    va_list arguments;
    va_start(arguments, format);
    if (page->last != MS_PAGE_ITEM) {
        ms_page_block(page);
        if (page->style == MS_STYLE_HTML)
            ms_text_add(page->out, "<ul>\n");
    }
    write_prose(page, DELIMITERS, format, arguments);
    page->last = MS_PAGE_ITEM;
    va_end(arguments);
}

void ms_page_code(ms_page *page, const char *label, const char *code)
{
    ms_text *out = page->out;
    if (page->style == MS_STYLE_CSV)
        return;
    if (page->style == MS_STYLE_HTML) {
        ms_page_block(page);
        ms_text_printf(out, "<p>%s:</p>\n<pre>", label);
        ms_markup_text(out, code);
        ms_text_add(out, "</pre>\n");
        return;
    }
    if (page->last != MS_PAGE_ITEM || page->style == MS_STYLE_MARKDOWN)
        ms_page_block(page);
    page->last = MS_PAGE_ITEM;
    if (page->style == MS_STYLE_LATEX) {
        ms_text_printf(out, "\\noindent %s: \\texttt{", label);
        ms_style_escape(MS_STYLE_LATEX, code, out);
        ms_text_add(out, "}\\par\n");
        return;
    }
    /* Markdown's indented code has no fence that the text could close. */
    ms_text_printf(out, page->style == MS_STYLE_MARKDOWN ? "%s:\n\n    " : "  %-8s", label);
    ms_style_escape(MS_STYLE_TERMINAL, code, out);
    ms_text_char(out, '\n');
}

ms_digits ms_rounded(double value, int digits)
{
    ms_digits result = {"-"};
    bool all_whole = fabs(value) < MAX_WHOLE && fabs(value) >= pow(10, digits) - 0.5;
    if (all_whole)
        snprintf(result.text, sizeof result.text, "%.0f", value);
    else if (!isnan(value))
        snprintf(result.text, sizeof result.text, "%.*g", digits, value == 0 ? 0 : value);
    return result;
}

ms_digits ms_rounded_to_error(double value, double error, int digits)
{
    double decimals = 1 - floor(log10(error));
    double needed = floor(log10(fabs(value))) + 1 + decimals;
    if (!isfinite(value) || !(needed > digits))
        return ms_rounded(value, digits);
    if (needed >= DBL_DIG) /* an exact fit, whose last digits are rounding errors */
        return ms_rounded(value, DBL_DIG);
    ms_digits result;
    if (fabs(value) >= MIN_FIXED && fabs(value) < MAX_FIXED)
        snprintf(result.text, sizeof result.text, "%.*f", (int)fmax(decimals, 0), value);
    else
        snprintf(result.text, sizeof result.text, "%.*e", (int)needed - 1, value);
    return result;
}
