/* Escapes text for each page style, and measures its display width. */
#include "report/page.h"

#include <string.h>
#include <utf8proc.h>

enum { REPLACEMENT = 0xFFFD };

/* Decodes one character and advances. Control and bidirectional characters are replaced. */
static int32_t next_character(const char **text)
{
    utf8proc_int32_t character = (unsigned char)**text;
    utf8proc_ssize_t size =
        character < 0x80 ? 1 : utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &character);
    *text += size < 0 ? 1 : size;
    if (character == '\n' || character == '\t' || character == 0x2028 || character == 0x2029)
        return ' ';
    bool control = character < ' ' || (character >= 0x7F && character < 0xA0);
    bool reorders = (character >= 0x202A && character <= 0x202E) ||
                    (character >= 0x2066 && character <= 0x2069);
    return size < 0 || control || reorders ? REPLACEMENT : character;
}

static size_t width_of(int32_t character)
{
    return character < 0x80 ? 1 : (size_t)utf8proc_charwidth(character);
}

size_t ms_display_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += width_of(next_character(&text));
    return width;
}

size_t ms_display_fit(const char *text, size_t width)
{
    const char *end = text;
    size_t used = 0;
    for (const char *next = text; *next && (used += width_of(next_character(&next))) <= width;)
        end = next;
    return (size_t)(end - text);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whether a cut before text[at] would split a number, such as -1.5e-07. */
static bool splits_number(const char *text, size_t at)
{
    if (at == 0 || !text[at])
        return false;
    const char before = text[at - 1], after = text[at];
    if (is_digit(after))
        return is_digit(before) || before == '.' || before == '-' ||
               (at > 1 && ((before == 'e' && is_digit(text[at - 2])) ||
                           (before == '+' && text[at - 2] == 'e')));
    if (is_digit(before))
        return after == '.' ||
               (after == 'e' && text[at + 1] && strchr("+-0123456789", text[at + 1]));
    return before == 'e' && at > 1 && is_digit(text[at - 2]) && (after == '-' || after == '+');
}

/* As ms_display_fit(), but ends before a number that does not fit whole. */
static size_t fit_whole_numbers(const char *text, size_t width)
{
    size_t size = ms_display_fit(text, width);
    while (splits_number(text, size))
        size--;
    return size;
}

void ms_display_shorten(const char *text, size_t width, const char *ellipsis, ms_text *out)
{
    size_t full = ms_display_width(text);
    if (full <= width) {
        ms_text_add(out, text);
        return;
    }
    size_t available = width - ms_display_width(ellipsis);
    /* One column more, in case the cut falls inside a wide character. */
    const char *tail = text + ms_display_fit(text, full - available / 2 + 1);
    while (splits_number(text, (size_t)(tail - text)))
        tail++;
    ms_text_append(out, text, fit_whole_numbers(text, available - ms_display_width(tail)));
    ms_text_printf(out, "%s%s", ellipsis, tail);
}

void ms_display_shorten_around(const char *text, size_t focus, size_t width, const char *ellipsis,
                               ms_text *out)
{
    const size_t gap = ms_display_width(ellipsis);
    /* Start with the word, if that is near, and never inside a character or a number. */
    for (size_t back = 0; back < width / 4 && focus > 0 && text[focus - 1] != ' '; back++)
        focus--;
    while (focus > 0 && (((unsigned char)text[focus] & 0xC0) == 0x80 || splits_number(text, focus)))
        focus--;
    const size_t head = fit_whole_numbers(text, width / 4);
    const char *rest = text;
    if (focus > head) {
        ms_text_append(out, text, head);
        ms_text_add(out, ellipsis);
        width -= width / 4 + gap;
        rest += focus;
    }
    const bool fits = ms_display_width(rest) <= width;
    ms_text_append(out, rest, fits ? strlen(rest) : fit_whole_numbers(rest, width - gap));
    ms_text_add(out, fits ? "" : ellipsis);
}

/* Returns the LaTeX for a special character, or NULL for an ordinary one. */
static const char *latex_of(int32_t character)
{
    static const struct {
        int32_t character;
        const char *text;
    } SPECIAL[] = {
        {'\\', "\\textbackslash{}"},
        {'^', "\\textasciicircum{}"},
        {'~', "$\\sim$"},
        {'<', "\\textless{}"},
        {'>', "\\textgreater{}"},
        {'|', "\\textbar{}"},
        {'`', "\\textasciigrave{}"},
        {'[', "{[}"},
        {']', "{]}"},
        {'*', "{*}"},
        {REPLACEMENT, "?"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(SPECIAL); i++)
        if (SPECIAL[i].character == character)
            return SPECIAL[i].text;
    return NULL;
}

static void escape_characters(ms_style style, const char *text, ms_text *out)
{
    const char *backslashed = style == MS_STYLE_MARKDOWN ? "\\`*_[]<>|~$&#@"
                              : style == MS_STYLE_LATEX  ? "&%$#_{}"
                                                         : "";
    while (*text) {
        int32_t character = next_character(&text);
        const char *replacement = style == MS_STYLE_LATEX ? latex_of(character) : NULL;
        if (replacement) {
            ms_text_add(out, replacement);
            continue;
        }
        if (character < 0x80 && strchr(backslashed, character))
            ms_text_char(out, '\\');
        if (character == '"' && style == MS_STYLE_CSV)
            ms_text_char(out, '"');
        utf8proc_uint8_t bytes[4];
        ms_text_append(out, bytes, (size_t)utf8proc_encode_char(character, bytes));
    }
}

/* Prevents CSV injection: a leading apostrophe stops a spreadsheet from reading a formula. Some
 * locales split cells at semicolons whatever the quotes, so text after those gets one too. */
static void escape_cell(const char *text, ms_text *out)
{
    bool quoted = strpbrk(text, ",;\"") != NULL;
    MS_TEXT(guarded);
    for (const char *field = text; *field;) {
        size_t length = strcspn(field, ";");
        length += field[length] == ';';
        char first = field[strspn(field, " \t\n\"")];
        if (first && strchr("=+-@", first))
            ms_text_char(&guarded, '\'');
        ms_text_append(&guarded, field, length);
        field += length;
    }
    ms_output_inherit(out, &guarded);
    ms_text_append(out, "\"", quoted);
    escape_characters(MS_STYLE_CSV, ms_text_string(&guarded), out);
    ms_text_append(out, "\"", quoted);
}

void ms_style_escape(ms_style style, const char *text, ms_text *out)
{
    if (style == MS_STYLE_CSV)
        escape_cell(text, out);
    else
        escape_characters(style, text, out);
}
