#include "language/term_atom.h"

#include "base/number.h"
#include "base/text.h"
#include "expr/parse.h"
#include "expr/print.h"
#include "language/description.h"
#include "language/outline.h"

#include <math.h>
#include <string.h>

enum { MAX_ARGUMENTS = 4 };    /* as in legendre(x, 3, 0, 10) */
enum { MIN_SMOOTH_KNOTS = 3 }; /* two would make a straight line */

typedef struct call {
    ms_span whole;
    ms_span name;
    size_t argument_count;
    ms_span arguments[MAX_ARGUMENTS];
} call;

static const char USE_FACTOR[] =
    "write factor(x), whose first level in sorted order is the reference";
static const char USE_KERNEL[] =
    "for a smooth surface write ns(x, 4)*ns(z, 4), or the model kernel(y ~ x + z)";
static const char USE_POLY[] = "for a smooth curve write s(x), ns(x, 4) or poly(x, 3)";

/* Users of R and patsy may try these calls, so each gets advice. */
static const struct {
    const char *name;
    const char *advice;
} UNSUPPORTED_CALLS[] = {
    {"offset", "add it to the other terms on its own, as in y ~ x + offset(log(area))"},
    {"scale", "write the column itself; penalised fits standardise their columns"},
    {"interaction", "write a:b"},
    {"cut", "add up comparisons, as in factor((x > 1) + (x > 5))"},
    {"ifelse", "a comparison gives 0 or 1, as in I((x > 0)*z)"},
    {"C", USE_FACTOR},
    {"ordered", USE_FACTOR},
    {"relevel", USE_FACTOR},
    {"as.character", USE_FACTOR},
    {"bs", USE_POLY},
    {"te", USE_KERNEL},
    {"ti", USE_KERNEL},
    {"t2", USE_KERNEL},
};

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

char ms_term_reader_peek(ms_term_reader *reader)
{
    while (reader->at < reader->last && is_space(reader->text[reader->at]))
        reader->at++;
    return reader->at < reader->last ? reader->text[reader->at] : '\0';
}

size_t ms_term_reader_word(const ms_term_reader *reader)
{
    size_t end = reader->at;
    while (end < reader->last && ms_is_word_byte(reader->text[end]))
        end++;
    return end - reader->at;
}

static ms_span trimmed(const ms_term_reader *reader, ms_span part)
{
    while (part.first < part.last && is_space(reader->text[part.first]))
        part.first++;
    while (part.first < part.last && is_space(reader->text[part.last - 1]))
        part.last--;
    return part;
}

static bool span_equals(const ms_term_reader *reader, ms_span part, const char *word)
{
    size_t length = part.last - part.first;
    return strlen(word) == length && strncmp(reader->text + part.first, word, length) == 0;
}

static const char *copy_of(const ms_term_reader *reader, ms_span part)
{
    return ms_arena_string(reader->arena, reader->text + part.first, part.last - part.first);
}

ms_status ms_atom_of_column(ms_task *task, const ms_table *table, size_t column, ms_arena *arena,
                            ms_atom *atom)
{
    const ms_column *own = &table->columns[column];
    ms_node *node;
    MS_ALLOC(task, arena, node, 1);
    *node = (ms_node){.op = MS_OP_VARIABLE, .index = (uint32_t)column};
    *atom = (ms_atom){.kind = own->levels && !own->error ? MS_ATOM_FACTOR : MS_ATOM_NUMERIC,
                      .label = ms_arena_string(arena, own->name, strlen(own->name)),
                      .value = {node, 1},
                      .lower = NAN,
                      .upper = NAN};
    MS_NEED(task, atom->text = atom->label);
    if (ms_is_plain_name(own->name))
        return MODSEL_OK;
    MS_TEXT(quoted);
    ms_name_print(own->name, MS_NOTATION_MODSEL, &quoted);
    return ms_text_keep(&quoted, task, arena, &atom->text);
}

static ms_status read_column(ms_term_reader *reader, size_t position, const char *wanted,
                             ms_atom *atom)
{
    MS_NEED(reader->task, wanted);
    size_t column;
    if (ms_table_require(reader->task, reader->table, wanted, "a term", &column) != MODSEL_OK)
        return ms_fail_at(
            reader->task, reader->text, position, "%s%s", reader->task->message,
            strpbrk(reader->text, "*/") ? "; a formula with parameters takes = in place of ~" : "");
    return ms_atom_of_column(reader->task, reader->table, column, reader->arena, atom);
}

/* Reads from the opening parenthesis to just past the closing one. */
static ms_status read_arguments(ms_term_reader *reader, call *found)
{
    size_t opening = reader->at, start = opening + 1, depth = 0;
    bool quoted = false;
    for (; reader->at < reader->last; reader->at++) {
        char c = reader->text[reader->at];
        quoted ^= c == '`';
        if (quoted)
            continue;
        depth += c == '(';
        if (depth == 1 && (c == ',' || c == ')')) {
            if (found->argument_count < MAX_ARGUMENTS)
                found->arguments[found->argument_count] =
                    trimmed(reader, (ms_span){start, reader->at});
            found->argument_count++;
            start = reader->at + 1;
        }
        if (c == ')' && --depth == 0) {
            found->whole.last = ++reader->at;
            return MODSEL_OK;
        }
    }
    return ms_fail_at(reader->task, reader->text, opening, "this parenthesis is never closed");
}

/* Strips a leading "NAME =" from the argument, if it has one. */
static ms_span without_keyword(const ms_term_reader *reader, ms_span argument, const char *name)
{
    const char *equals = memchr(reader->text + argument.first, '=', argument.last - argument.first);
    if (!equals)
        return argument;
    size_t at = (size_t)(equals - reader->text);
    return span_equals(reader, trimmed(reader, (ms_span){argument.first, at}), name)
               ? trimmed(reader, (ms_span){at + 1, argument.last})
               : argument;
}

static double parse_number(const ms_term_reader *reader, ms_span part)
{
    double value = NAN;
    const char *last = reader->text + part.last;
    return ms_number_scan(reader->text + part.first, last, '.', &value) == last ? value : NAN;
}

static ms_status read_degree(const ms_term_reader *reader, ms_span argument, int max_degree,
                             ms_atom *atom)
{
    double degree = parse_number(reader, without_keyword(reader, argument, "degree"));
    if (!(degree >= 0) || degree != floor(degree))
        return ms_fail_at(reader->task, reader->text, argument.first,
                          "the degree must be a whole number from 0 up");
    if (degree > max_degree)
        return MS_FAIL_LIMIT_AT(reader->task, reader->text, argument.first,
                                "the degree may be at most %d", max_degree);
    atom->degree = (int)degree;
    return MODSEL_OK;
}

static ms_status read_poly(const ms_term_reader *reader, const call *found, ms_atom *atom)
{
    size_t count = found->argument_count;
    if (count == 3) { /* accept R's raw=TRUE, since poly is always raw here */
        ms_span raw = without_keyword(reader, found->arguments[2], "raw");
        count -= raw.first > found->arguments[2].first &&
                 (span_equals(reader, raw, "TRUE") || span_equals(reader, raw, "T") ||
                  span_equals(reader, raw, "true"));
    }
    if (count != 2)
        return ms_fail_at(reader->task, reader->text, found->whole.first,
                          "poly takes a column and a degree, as in poly(x, 3)");
    atom->kind = MS_ATOM_POLY;
    return read_degree(reader, found->arguments[1], MS_MAX_POLY_DEGREE, atom);
}

static ms_status read_legendre(const ms_term_reader *reader, const call *found, ms_atom *atom)
{
    if (found->argument_count != 2 && found->argument_count != 4)
        return ms_fail_at(reader->task, reader->text, found->whole.first,
                          "legendre takes a column, a degree and perhaps a range, as in "
                          "legendre(x, 3) or legendre(x, 3, 0, 10)");
    atom->kind = MS_ATOM_LEGENDRE;
    if (found->argument_count == 4) {
        atom->lower = parse_number(reader, without_keyword(reader, found->arguments[2], "lo"));
        atom->upper = parse_number(reader, without_keyword(reader, found->arguments[3], "hi"));
        if (!(atom->lower < atom->upper) || !isfinite(atom->upper - atom->lower))
            return ms_fail_at(reader->task, reader->text, found->arguments[2].first,
                              "legendre's range must be two numbers, the lower first");
    }
    return read_degree(reader, found->arguments[1], MS_MAX_LEGENDRE_DEGREE, atom);
}

static ms_status read_natural_spline(const ms_term_reader *reader, const call *found, ms_atom *atom)
{
    const double df = found->argument_count == 2
                          ? parse_number(reader, without_keyword(reader, found->arguments[1], "df"))
                          : NAN;
    if (!(df >= 0) || df != floor(df))
        return ms_fail_at(reader->task, reader->text, found->whole.first,
                          "ns takes a column and a whole number of degrees of freedom, as in "
                          "ns(x, 4); its knots are at quantiles of the column");
    if (df > MS_MAX_SPLINE_DF)
        return MS_FAIL_LIMIT_AT(reader->task, reader->text, found->arguments[1].first,
                                "ns may have at most %d degrees of freedom", MS_MAX_SPLINE_DF);
    atom->kind = MS_ATOM_NATURAL_SPLINE;
    atom->degree = (int)df;
    return MODSEL_OK;
}

static ms_status read_smooth(const ms_term_reader *reader, const call *found, ms_atom *atom)
{
    atom->kind = MS_ATOM_SMOOTH;
    for (size_t i = 1; i < ms_min_size(found->argument_count, MAX_ARGUMENTS); i++) {
        const ms_span argument = found->arguments[i];
        const ms_span number = without_keyword(reader, argument, "k");
        if (!memchr(reader->text + argument.first, '=', argument.last - argument.first))
            return ms_fail_at(reader->task, reader->text, argument.first,
                              "s takes one column, and perhaps a number of knots, as in "
                              "s(x, k=20); %s",
                              USE_KERNEL);
        if (number.first == argument.first || i > 1)
            return ms_fail_at(reader->task, reader->text, argument.first,
                              "%.*s is not available: s is a cubic spline, and its one option is "
                              "the number of knots, as in s(x, k=20)",
                              (int)(argument.last - argument.first), reader->text + argument.first);
        const double knots = parse_number(reader, number);
        if (!(knots >= MIN_SMOOTH_KNOTS) || knots != floor(knots))
            return ms_fail_at(reader->task, reader->text, number.first,
                              "k must be a whole number from %d up", MIN_SMOOTH_KNOTS);
        if (knots > MS_MAX_SPLINE_DF)
            return MS_FAIL_LIMIT_AT(reader->task, reader->text, number.first,
                                    "s may have at most %d knots", MS_MAX_SPLINE_DF);
        atom->degree = (int)knots;
    }
    return MODSEL_OK;
}

/* Sets the atom's kind, and finds the part of the call that is its value. */
static ms_status read_kind(const ms_term_reader *reader, const call *found, ms_atom *atom,
                           ms_span *value)
{
    *value = found->arguments[0];
    if (span_equals(reader, found->name, "poly"))
        return read_poly(reader, found, atom);
    if (span_equals(reader, found->name, "legendre"))
        return read_legendre(reader, found, atom);
    if (span_equals(reader, found->name, "ns"))
        return read_natural_spline(reader, found, atom);
    if (span_equals(reader, found->name, "s"))
        return read_smooth(reader, found, atom);
    for (size_t i = 0; i < MS_COUNT_OF(UNSUPPORTED_CALLS); i++)
        if (span_equals(reader, found->name, UNSUPPORTED_CALLS[i].name))
            return ms_fail_at(reader->task, reader->text, found->whole.first,
                              "%s() is not a term here: %s", UNSUPPORTED_CALLS[i].name,
                              UNSUPPORTED_CALLS[i].advice);
    if (span_equals(reader, found->name, "factor") || span_equals(reader, found->name, "as.factor"))
        atom->kind = MS_ATOM_FACTOR;
    else if (!span_equals(reader, found->name, "I"))
        *value = found->whole;
    if (value->first != found->whole.first && found->argument_count != 1)
        return ms_fail_at(reader->task, reader->text, found->whole.first, "%.*s takes one argument",
                          (int)(found->name.last - found->name.first),
                          reader->text + found->name.first);
    return MODSEL_OK;
}

/* Only factor() may take a column that mixes numbers with a few words. */
static ms_status read_value(const ms_term_reader *reader, ms_span value, ms_atom *atom)
{
    const char *name = ms_span_string(reader->text, value, reader->arena);
    MS_NEED(reader->task, name);
    size_t column =
        atom->kind == MS_ATOM_FACTOR ? ms_table_find(reader->table, name) : MS_NO_COLUMN;
    if (column == MS_NO_COLUMN || !reader->table->columns[column].as_factor)
        return ms_expr_parse_data(reader->task, reader->text, value.first, value.last,
                                  reader->table, reader->arena, &atom->value);
    MS_TRY(ms_atom_of_column(reader->task, reader->table, column, reader->arena, atom));
    atom->kind = MS_ATOM_FACTOR;
    return MODSEL_OK;
}

static ms_status read_call(ms_term_reader *reader, ms_span name, ms_atom *atom)
{
    call found = {.whole = name, .name = name};
    MS_TRY(read_arguments(reader, &found));
    *atom = (ms_atom){.kind = MS_ATOM_NUMERIC, .lower = NAN, .upper = NAN};
    ms_span value;
    MS_TRY(read_kind(reader, &found, atom, &value));
    MS_TRY(read_value(reader, value, atom));
    if (ms_structure_of(atom->value).variables == 0)
        return ms_fail_at(reader->task, reader->text, value.first, "this term names no column");
    MS_NEED(reader->task, atom->text = copy_of(reader, found.whole));
    const ms_node *root = &atom->value.nodes[atom->value.count - 1];
    const ms_column *lone =
        root->op == MS_OP_VARIABLE ? &reader->table->columns[root->index] : NULL;
    if (lone && lone->levels && !lone->error) {
        if (atom->kind == MS_ATOM_POLY || atom->kind == MS_ATOM_LEGENDRE)
            return ms_fail_at(reader->task, reader->text, value.first,
                              "%s is text, and a polynomial needs numbers", lone->name);
        if (atom->kind == MS_ATOM_NATURAL_SPLINE || atom->kind == MS_ATOM_SMOOTH)
            return ms_fail_at(reader->task, reader->text, value.first,
                              "%s is text, and a spline needs numbers", lone->name);
        atom->kind = MS_ATOM_FACTOR;
    }
    int length = (int)(value.last - value.first);
    bool bracketed = atom->kind != MS_ATOM_LEGENDRE && atom->kind != MS_ATOM_SMOOTH &&
                     ms_op_arity(root->op) == 2;
    if (atom->kind == MS_ATOM_NUMERIC)
        atom->label = atom->text;
    else if (lone)
        atom->label = ms_arena_printf(reader->arena, "%s", lone->name);
    else
        atom->label = ms_arena_printf(reader->arena, bracketed ? "(%.*s)" : "%.*s", length,
                                      reader->text + value.first);
    MS_NEED(reader->task, atom->label);
    return MODSEL_OK;
}

/* Two back-ticks in a row stand for one. */
static ms_status read_quoted_column(ms_term_reader *reader, ms_atom *atom)
{
    const size_t start = reader->at++;
    MS_TEXT(name);
    while (reader->at < reader->last) {
        char c = reader->text[reader->at++];
        if (c == '`' && (reader->at == reader->last || reader->text[reader->at] != '`')) {
            MS_TRY(ms_text_finish(&name, reader->task));
            return read_column(reader, start + 1, ms_text_string(&name), atom);
        }
        reader->at += c == '`';
        ms_text_char(&name, c);
    }
    return ms_fail_at(reader->task, reader->text, start, "this back-tick is never closed");
}

ms_status ms_atom_read(ms_term_reader *reader, ms_atom *atom)
{
    char first = ms_term_reader_peek(reader);
    size_t start = reader->at;
    if (first == '`')
        return read_quoted_column(reader, atom);
    ms_span name = {start, start + ms_term_reader_word(reader)};
    if (name.last == start)
        return ms_fail_at(reader->task, reader->text, start,
                          "a term is missing here: a column, a call such as log(x), or 1");
    if (first >= '0' && first <= '9')
        return ms_fail_at(reader->task, reader->text, start,
                          "the only numbers among terms are 0 and 1; put arithmetic inside I(), "
                          "and a name that starts with a digit between back-ticks");
    reader->at = name.last;
    return ms_term_reader_peek(reader) == '('
               ? read_call(reader, name, atom)
               : read_column(reader, start, copy_of(reader, name), atom);
}
