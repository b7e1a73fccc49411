/* The program never leaves the C locale, so printf() and strtod() use a decimal point. */
#include "external_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_SIZE = 1024, MAX_NAMED_CLASSES = 1024 }; /* the library allows fewer classes */

static const char *const BLANKS = " \t\r\n";

static void write_text(const char *text, FILE *file)
{
    if (text[0] && !strpbrk(text, ",\"\r\n")) {
        fputs(text, file);
        return;
    }
    fputc('"', file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputc('"', file);
}

/* 0.1 stays 0.1 where 15 digits are enough. */
static void write_number(double value, FILE *file)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value)
        snprintf(digits, sizeof digits, "%.17g", value);
    fputs(digits, file);
}

void cli_write_csv(const modsel_table *table, FILE *file)
{
    size_t columns = 0;
    for (const char *name; (name = modsel_table_column_name(table, columns)); columns++) {
        fputs(columns ? "," : "", file);
        write_text(name, file);
    }
    fputc('\n', file);
    for (size_t row = 0; row < modsel_table_rows(table) && !ferror(file); row++) {
        for (size_t column = 0; column < columns; column++) {
            double value = modsel_table_values(table, column)[row];
            fputs(column ? "," : "", file);
            if (isnan(value))
                fputs("NA", file);
            else if (modsel_table_level(table, column, 0))
                write_text(modsel_table_level(table, column, (size_t)value), file);
            else
                write_number(value, file);
        }
        fputc('\n', file);
    }
}

static bool check_count(size_t found, size_t count, char *cause, size_t cause_size)
{
    if (found != count)
        snprintf(cause, cause_size, "the command printed %zu prediction%s for %zu test row%s",
                 found, found == 1 ? "" : "s", count, count == 1 ? "" : "s");
    return found == count;
}

bool cli_read_predictions(FILE *file, size_t count, double *predictions, char *cause,
                          size_t cause_size)
{
    char line[LINE_SIZE];
    size_t found = 0;
    for (size_t number = 1; fgets(line, sizeof line, file); number++) {
        char *text = line + strspn(line, BLANKS), *end;
        if (!*text)
            continue;
        double value = strtod(text, &end);
        if (end[strspn(end, BLANKS)] || !isfinite(value) || strlen(line) + 1 == sizeof line) {
            text[strcspn(text, "\r\n")] = '\0';
            snprintf(cause, cause_size,
                     "line %zu of the command's output is '%.60s', not one finite number", number,
                     text);
            return false;
        }
        if (found < count)
            predictions[found] = value;
        found++;
    }
    return check_count(found, count, cause, cause_size);
}

/* Reads one cell, cut to LINE_SIZE bytes, and returns whether its line has another. */
static bool read_cell(FILE *file, char *cell)
{
    size_t size = 0;
    bool quoted = false;
    int byte = getc(file);
    for (int last = 0; byte != EOF && (quoted || (byte != ',' && byte != '\n'));
         last = byte, byte = getc(file)) {
        quoted ^= byte == '"';
        bool is_text = byte == '"' ? quoted && last == '"' : quoted || byte != '\r';
        if (is_text && size + 1 < LINE_SIZE)
            cell[size++] = (char)byte;
    }
    cell[size] = '\0';
    return byte == ',';
}

/* Writes the class of each cell of the header, and returns their number, or 0 after a fault. */
static size_t read_header(FILE *file, const modsel_table *table, size_t column, size_t class_count,
                          size_t *places, char *cause, size_t cause_size)
{
    size_t count = 0;
    for (bool more = true; more && count < MAX_NAMED_CLASSES;) {
        char cell[LINE_SIZE];
        more = read_cell(file, cell);
        size_t place = 0, earlier = 0;
        while (place < class_count && strcmp(cell, modsel_table_level(table, column, place)) != 0)
            place++;
        while (earlier < count && places[earlier] != place)
            earlier++;
        if (place == class_count || earlier < count) {
            snprintf(cause, cause_size,
                     "the command must print the names of the classes, and then a line of their "
                     "probabilities for each row, with commas; in its first line '%.60s' is %s",
                     cell, place == class_count ? "no class" : "repeated");
            return 0;
        }
        places[count++] = place;
    }
    return count;
}

bool cli_read_probabilities(FILE *file, const modsel_table *table, size_t column,
                            size_t class_count, size_t count, double *probabilities, char *cause,
                            size_t cause_size)
{
    size_t places[MAX_NAMED_CLASSES], found = 0;
    size_t named = read_header(file, table, column, class_count, places, cause, cause_size);
    if (named == 0)
        return false;
    memset(probabilities, 0, count * class_count * sizeof *probabilities);
    for (size_t number = 2; !feof(file) && !ferror(file); number++) {
        char cell[LINE_SIZE], *end;
        bool more = read_cell(file, cell);
        if (!more && !cell[strspn(cell, BLANKS)])
            continue;
        for (size_t k = 0; k < named; k++) {
            more = k == 0 ? more : read_cell(file, cell);
            double value = strtod(cell, &end);
            if (end == cell || end[strspn(end, BLANKS)] || !isfinite(value) ||
                more != (k + 1 < named)) {
                snprintf(cause, cause_size,
                         "line %zu of the command's output is not %zu finite number%s with commas "
                         "between",
                         number, named, named == 1 ? "" : "s");
                return false;
            }
            if (found < count)
                probabilities[found * class_count + places[k]] = value;
        }
        found++;
    }
    return check_count(found, count, cause, cause_size);
}
