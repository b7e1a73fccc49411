#include "table/cells.h"

#include "base/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Any finite double fits without an exponent, and units of measurement are abbreviations. */
enum { MAX_NUMBER_LENGTH = 400, MAX_UNIT_LENGTH = 24 };

static const char SPACES[] = " |\u00a0|\u202f|\u2009";
static const char CURRENCIES[] = "$|\u20ac|\u00a3|\u00a5|\u20b9";

/* The words here are too short to be worth a call of strcspn(). */
static inline size_t length_of_first(const char *words)
{
    size_t length = 0;
    while (words[length] && words[length] != '|')
        length++;
    return length;
}

/* Returns the length of whichever of `words` starts (or ends) the cell, or 0. */
static size_t match(ms_cell cell, const char *words, bool at_end)
{
    for (size_t length; *words; words += length + (words[length] == '|')) {
        length = length_of_first(words);
        if (length > cell.length)
            continue;
        const char *text = cell.text + (at_end ? cell.length - length : 0);
        if (*text == *words && memcmp(text, words, length) == 0)
            return length;
    }
    return 0;
}

static bool strip_start(ms_cell *cell, const char *words)
{
    size_t length = match(*cell, words, false);
    cell->text += length;
    cell->length -= length;
    return length > 0;
}

static bool strip_end(ms_cell *cell, const char *words)
{
    size_t length = match(*cell, words, true);
    cell->length -= length;
    return length > 0;
}

bool ms_cell_among(ms_cell cell, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == '|')) {
        length = length_of_first(words);
        if (length == cell.length && strncasecmp(words, cell.text, length) == 0)
            return true;
    }
    return false;
}

bool ms_cell_is_missing(ms_cell cell)
{
    return cell.length == 0 || (cell.length == 2 && memcmp(cell.text, "NA", 2) == 0) ||
           (cell.length == 3 && memcmp(cell.text, "NaN", 3) == 0) ||
           (cell.length == 4 && (!memcmp(cell.text, "#N/A", 4) || !memcmp(cell.text, "<NA>", 4)));
}

bool ms_cell_may_be_missing(ms_cell cell)
{
    return cell.length <= 4 && ms_cell_among(cell, "na|nan|-nan|n/a|null|\\N|\u00a0");
}

bool ms_cell_is_missing_mark(ms_cell cell)
{
    return cell.length <= 4 && ms_cell_among(cell, ".|-|?|none");
}

static size_t count_digits(ms_cell cell)
{
    size_t count = 0;
    while (count < cell.length && cell.text[count] >= '0' && cell.text[count] <= '9')
        count++;
    return count;
}

/* Reads an unsigned number, whose integer part may have thousands separators. */
static double read_grouped(ms_cell cell, char mark, bool percent)
{
    char digits[MAX_NUMBER_LENGTH + sizeof "e-2"];
    size_t size = 0;
    size_t run = count_digits(cell);
    if (cell.length == 0 || cell.length > MAX_NUMBER_LENGTH || (run == 0 && cell.text[0] != mark))
        return NAN;
    bool may_group = run >= 1 && run <= 3 && cell.text[0] != '0';
    while (may_group) {
        ms_cell rest = {cell.text + run, cell.length - run};
        if (!strip_start(&rest, mark == '.' ? ",|'|\u2019" : ".|'|\u2019") &&
            !strip_start(&rest, SPACES))
            break;
        memcpy(digits + size, cell.text, run);
        size += run;
        cell = rest;
        run = count_digits(cell);
        if (run != 3)
            return NAN;
    }
    memcpy(digits + size, cell.text, cell.length);
    size += cell.length;
    if (digits[size - 1] == ',')
        return NAN;
    /* Fortran writes 1.5D+03. */
    const char *point = memchr(digits, mark, size);
    for (size_t i = point ? (size_t)(point - digits) : size; i + 1 < size; i++)
        if ((digits[i] == 'D' || digits[i] == 'd') &&
            (digits[i + 1] == '+' || digits[i + 1] == '-'))
            digits[i] = 'e';
    if (percent) {
        memcpy(digits + size, "e-2", sizeof "e-2");
        size += strlen("e-2");
    }
    double value;
    bool whole = ms_number_scan(digits, digits + size, mark, &value) == digits + size;
    return whole && isfinite(value) ? value : NAN;
}

/* A quick rejection, which matters for a million identifiers or dates: the cell starts with a
 * letter, or its leading digits are followed by a date or time separator. */
static bool is_obviously_text(ms_cell cell)
{
    size_t run = count_digits(cell);
    if (run == cell.length)
        return false;
    char next = cell.text[run];
    return run == 0 ? (next | 0x20) >= 'a' && (next | 0x20) <= 'z'
                    : next == '-' || next == '/' || next == ':';
}

ms_cell_value ms_cell_parse(ms_cell cell)
{
    static const char MINUSES[] = "-|\u2212|\u2013";
    if (is_obviously_text(cell))
        return (ms_cell_value){NAN, NAN, false};
    strip_start(&cell, SPACES);
    strip_end(&cell, SPACES);
    bool negative = strip_start(&cell, MINUSES);
    bool has_sign = negative || strip_start(&cell, "+");
    bool percent = strip_end(&cell, "%");
    if (percent || strip_end(&cell, CURRENCIES)) {
        strip_end(&cell, SPACES);
    } else if (strip_start(&cell, CURRENCIES)) {
        strip_start(&cell, SPACES);
        negative = negative || (!has_sign && strip_start(&cell, MINUSES));
    }
    double sign = negative ? -1 : 1;
    return (ms_cell_value){sign * read_grouped(cell, '.', percent),
                           sign * read_grouped(cell, ',', percent), percent};
}

char ms_cell_implied_mark(ms_cell_value parsed)
{
    if (isnan(parsed.point) == isnan(parsed.comma))
        return 0;
    return isnan(parsed.comma) ? '.' : ',';
}

bool ms_cell_is_ambiguous(ms_cell_value parsed)
{
    return islessgreater(parsed.point, parsed.comma);
}

bool ms_cell_is_number(ms_cell cell)
{
    double value;
    const char *end = cell.text + cell.length;
    if (cell.length > 0 && ms_number_scan(cell.text, end, '.', &value) == end)
        return isfinite(value);
    ms_cell_value parsed = ms_cell_parse(cell);
    return !isnan(parsed.point) || !isnan(parsed.comma);
}

bool ms_cell_is_quantity(ms_cell cell)
{
    if (is_obviously_text(cell))
        return false;
    bool marked = strip_start(&cell, "<=|>=|<|>|~|\u2264|\u2265|(|'");
    strip_start(&cell, SPACES);
    size_t length = 0;
    while (length < cell.length && cell.text[length] && strchr("0123456789.,+-", cell.text[length]))
        length++;
    if (!ms_cell_is_number((ms_cell){cell.text, length}))
        return false;
    ms_cell rest = {cell.text + length, cell.length - length};
    strip_start(&rest, SPACES);
    bool fraction = memchr(cell.text, '.', length) || memchr(cell.text, ',', length);
    return marked || fraction || (rest.length > 1 && ms_cell_is_unit(rest));
}

bool ms_cell_is_malformed(ms_cell cell)
{
    size_t start = cell.length;
    while (start > 0 && cell.text[start - 1] != ' ')
        start--;
    return match(cell, "#", false) || ms_cell_among(cell, "inf|-inf|infinity|?|.") ||
           ms_cell_is_quantity(cell) ||
           ms_cell_is_number((ms_cell){cell.text + start, cell.length - start});
}

bool ms_cell_is_unit(ms_cell cell)
{
    static const char UNITS[] =
        "-|unit|units|s|ms|sec|min|h|hr|hours|d|day|days|yr|year|years|m|km|cm|mm|um|nm|in|ft|g|kg|"
        "mg|ug|lb|lbs|l|ml|mol|mmol|ppm|ppb|pa|kpa|mpa|bar|psi|hz|khz|v|mv|kv|ma|w|kw|j|kj|kcal|"
        "degc|deg|rad|rpm|mph|count|counts|usd|eur|%";
    if (cell.length == 0 || cell.length > MAX_UNIT_LENGTH)
        return false;
    if (match(cell, "(|[", false) && match(cell, ")|]", true))
        return true;
    const char *slash = memchr(cell.text, '/', cell.length);
    ms_cell numerator = {cell.text, slash ? (size_t)(slash - cell.text) : cell.length};
    return match(cell, "\u00b0|\u00b5|\u03bc|1/", false) || ms_cell_among(numerator, UNITS);
}
