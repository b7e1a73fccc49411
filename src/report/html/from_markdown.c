#include "report/html/from_markdown.h"

#include "report/html/markup.h"
#include "report/page.h"

#include <string.h>

enum { MAX_TEXT_COLUMNS = 64, LONGEST_PIECE = 4000, LONGEST_CELL = 200 };

static bool starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

/* Writes up to the end of the line or cell, and returns that place. `out` may be NULL, to skip. */
static const char *write_inline(ms_text *out, const char *at, size_t width)
{
    MS_TEXT(plain);
    for (;; at += strlen("<br>")) {
        plain.size = 0;
        for (; *at && *at != '\n' && !starts(at, " |") && !starts(at, "<br>"); at++) {
            at += at[0] == '\\' && at[1];
            ms_text_char(&plain, *at);
        }
        if (out && plain.size > 0)
            ms_markup_fitted(out, ms_text_string(&plain), width);
        if (!starts(at, "<br>"))
            break;
        if (out)
            ms_text_add(out, "<br>");
    }
    if (out)
        ms_output_inherit(out, &plain);
    return at;
}

static const char *write_line(ms_text *out, const char *tag, const char *at)
{
    ms_text_printf(out, "<%s>", tag);
    at = write_inline(out, at, LONGEST_PIECE);
    ms_text_printf(out, "</%s>\n", tag);
    return next_line(at);
}

/* A bit for each column that the line under the header sets to the left. */
static uint64_t find_text_columns(const char *rule)
{
    uint64_t columns = 0;
    for (int column = 0; column < MAX_TEXT_COLUMNS && starts(rule, "|") && rule[1] != '\n';
         column++, rule += strlen("|:---"))
        columns |= (uint64_t)(rule[1] == ':') << column;
    return columns;
}

/* `row` is SIZE_MAX for the header. */
static const char *write_row(ms_text *out, const char *at, size_t row, uint64_t text_columns,
                             const ms_table_hooks *hooks)
{
    bool is_header = row == SIZE_MAX;
    ms_text_add(out,
                hooks && !is_header && row == hooks->marked_row ? "<tr class=\"chosen\">" : "<tr>");
    for (size_t column = 0; starts(at, "| "); column++, at += *at == ' ') {
        bool is_text = column < MAX_TEXT_COLUMNS && (text_columns >> column & 1);
        bool is_hooked = hooks && !is_header && column == hooks->column;
        ms_text_printf(out, "<%s%s>", is_header ? "th" : "td", is_text ? " class=\"text\"" : "");
        if (is_hooked)
            hooks->write_cell(hooks->state, row, out);
        at = write_inline(is_hooked ? NULL : out, at + strlen("| "), LONGEST_CELL);
        ms_text_add(out, is_header ? "</th>" : "</td>");
    }
    ms_text_add(out, "</tr>\n");
    return next_line(at);
}

static const char *write_table(ms_text *out, const char *at, const ms_table_hooks *hooks)
{
    uint64_t text_columns = find_text_columns(next_line(at));
    ms_text_add(out, "<div class=\"scroll\"><table>\n<thead>");
    at = next_line(write_row(out, at, SIZE_MAX, text_columns, hooks));
    ms_text_add(out, "</thead><tbody>\n");
    for (size_t row = 0; *at == '|'; row++)
        at = write_row(out, at, row, text_columns, hooks);
    ms_text_add(out, "</tbody></table></div>\n");
    return at;
}

static const char *write_code(ms_text *out, const char *at)
{
    MS_TEXT(code);
    ms_text_append(&code, at, strcspn(at, "\n"));
    ms_text_add(out, "<pre>");
    ms_markup_text(out, ms_text_string(&code));
    ms_text_add(out, "</pre>\n");
    ms_output_inherit(out, &code);
    return next_line(at);
}

void ms_markup_page(ms_text *out, const char *markdown, const ms_table_hooks *hooks)
{
    for (const char *at = markdown; *at;) {
        if (*at == '\n') {
            at++;
        } else if (*at == '|') {
            at = write_table(out, at, hooks);
        } else if (starts(at, "### ")) {
            at = write_line(out, "h3", at + strlen("### "));
        } else if (starts(at, "    ")) {
            at = write_code(out, at + strlen("    "));
        } else if (starts(at, "- ")) {
            ms_text_add(out, "<ul>\n");
            while (starts(at, "- "))
                at = write_line(out, "li", at + strlen("- "));
            ms_text_add(out, "</ul>\n");
        } else {
            at = write_line(out, "p", at);
        }
    }
}
