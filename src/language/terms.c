/* Parses R's grammar of terms. From lowest precedence: + and -, * and /, %in%, :, ^. */
#include "language/terms.h"

#include "base/number.h"
#include "expr/derived.h"
#include "language/derived_columns.h"
#include "language/outline.h"
#include "language/random_term.h"
#include "language/term_sets.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_NESTING = 100 }; /* bounds the depth of recursion */

typedef struct parser {
    ms_term_reader reader;
    ms_term_pool pool;
    const ms_scope *scope;
    bool intercept;
    bool removing; /* inside an odd number of minus signs */
    size_t dots;   /* how many `.` have been read */
    size_t ones;   /* how many times the intercept has been added */
    const char *not_removed;
    const ms_random_term *random;
    size_t offset;
    int depth;
} parser;

static const char MISPLACED_BAR[] =
    "a random effect is added to the other terms in parentheses of its own, as in x + (1 | g)";

static ms_status parse_sum(parser *p, ms_term_set *set);

static bool accept(parser *p, const char *symbol)
{
    size_t length = strlen(symbol);
    ms_term_reader_peek(&p->reader);
    if (p->reader.last - p->reader.at < length ||
        memcmp(p->reader.text + p->reader.at, symbol, length) != 0)
        return false;
    p->reader.at += length;
    return true;
}

static ms_status fail_here(const parser *p, size_t position, const char *message)
{
    return ms_fail_at(p->reader.task, p->reader.text, position, "%s", message);
}

static ms_status expand_dot(parser *p, ms_term_set *set)
{
    p->dots++;
    for (size_t i = 0; i < p->scope->dot_count; i++) {
        ms_atom atom;
        MS_TRY(ms_atom_of_column(p->reader.task, p->scope->table, p->scope->dot[i], p->reader.arena,
                                 &atom));
        MS_TRY(ms_term_set_add_atom(&p->pool, set, atom));
    }
    return MODSEL_OK;
}

static ms_status parse_primary(parser *p, ms_term_set *set)
{
    char first = ms_term_reader_peek(&p->reader);
    size_t start = p->reader.at;
    if (accept(p, "(")) {
        if (++p->depth > MAX_NESTING)
            return MS_FAIL_LIMIT_AT(p->reader.task, p->reader.text, start,
                                    "terms may be nested at most %d parentheses deep", MAX_NESTING);
        MS_TRY(parse_sum(p, set));
        p->depth--;
        if (accept(p, ")"))
            return MODSEL_OK;
        if (ms_term_reader_peek(&p->reader) == '|')
            return fail_here(p, p->reader.at, MISPLACED_BAR);
        return p->reader.at == p->reader.last
                   ? fail_here(p, start, "this parenthesis is never closed")
                   : fail_here(p, p->reader.at,
                               "expected + or ) here; arithmetic and comparisons "
                               "go inside I(), as in I(x > 0)");
    }
    if (ms_term_reader_word(&p->reader) == 1 && strchr(".01", first)) {
        p->reader.at++;
        if (first == '.')
            return expand_dot(p, set);
        p->intercept = (first == '1') != p->removing;
        p->ones += p->intercept;
        return MODSEL_OK;
    }
    ms_atom atom;
    MS_TRY(ms_atom_read(&p->reader, &atom));
    /* A polynomial of degree 0 has no column, so a range of degrees may start at the constant. */
    if ((atom.kind == MS_ATOM_POLY || atom.kind == MS_ATOM_NATURAL_SPLINE ||
         atom.kind == MS_ATOM_LEGENDRE) &&
        atom.degree == 0)
        return MODSEL_OK;
    return ms_term_set_add_atom(&p->pool, set, atom);
}

static ms_status parse_power(parser *p, ms_term_set *set)
{
    ms_term_reader *reader = &p->reader;
    ms_term_reader_peek(reader);
    const size_t start = reader->at, dots = p->dots;
    MS_TRY(parse_primary(p, set));
    if (!accept(p, "^") && !accept(p, "**"))
        return MODSEL_OK;
    ms_term_reader_peek(reader);
    size_t exponent = reader->at;
    double degree = NAN;
    const char *end =
        ms_number_scan(reader->text + exponent, reader->text + reader->last, '.', &degree);
    reader->at = (size_t)(end - reader->text);
    if (set->count < 2 && p->dots == dots)
        return ms_fail_at(reader->task, reader->text, start,
                          "among terms ^ crosses a sum with itself, and is not a power; for a "
                          "power write I(%.*s%s)",
                          (int)(reader->at - start), reader->text + start,
                          reader->at == exponent ? "..." : "");
    if (!(degree >= 1) || isinf(degree) || degree != floor(degree))
        return fail_here(p, exponent,
                         "^ needs a whole number from 1 up: the highest order of interaction");
    return ms_term_set_power(&p->pool, set, (size_t)fmin(degree, MS_MAX_TERM_ATOMS + 1));
}

/* R silently drops `1:x` and `0*x`, and reads `x*x` as x. Here they are errors. */
static ms_status require_operands(const parser *p, size_t position, ms_term_set a, ms_term_set b)
{
    if (a.count == 0 || b.count == 0)
        return fail_here(p, position, "an interaction needs a term on each side");
    if (a.count == 1 && b.count == 1 && a.items[0] == b.items[0])
        return fail_here(p, position,
                         "a term's interaction with itself is that term; for a square write "
                         "I(x^2)");
    return MODSEL_OK;
}

static ms_status parse_interaction(parser *p, ms_term_set *set)
{
    const size_t ones = p->ones;
    MS_TRY(parse_power(p, set));
    while (accept(p, ":")) {
        size_t position = p->reader.at - 1;
        ms_term_set right = {0};
        MS_TRY(parse_power(p, &right));
        MS_TRY(require_operands(p, position, *set, right));
        if (p->ones > ones) /* R reads (1 + a):b as a:b, and patsy as b + a:b */
            return fail_here(p, position,
                             "1 cannot be part of an interaction; for (1 + a):b write b + a:b");
        MS_TRY(ms_term_set_interact(&p->pool, set, right));
    }
    return MODSEL_OK;
}

/* a %in% (b + c) is a:b:c. */
static ms_status parse_nesting(parser *p, ms_term_set *set)
{
    MS_TRY(parse_interaction(p, set));
    while (accept(p, "%in%")) {
        size_t position = p->reader.at - strlen("%in%");
        ms_term_set right = {0}, outer;
        bool has_factor;
        MS_TRY(parse_interaction(p, &right));
        MS_TRY(require_operands(p, position, *set, right));
        MS_TRY(ms_term_set_join(&p->pool, right, &outer, &has_factor));
        MS_TRY(ms_term_set_interact(&p->pool, set, outer));
    }
    return MODSEL_OK;
}

static ms_status parse_product(parser *p, ms_term_set *set)
{
    MS_TRY(parse_nesting(p, set));
    for (bool crossed; (crossed = accept(p, "*")) || accept(p, "/");) {
        size_t position = p->reader.at - 1;
        ms_term_set right = {0}, both = *set;
        MS_TRY(parse_nesting(p, &right));
        bool has_factor = false;
        if (!crossed)
            MS_TRY(ms_term_set_join(&p->pool, *set, &both, &has_factor));
        if (!crossed && !has_factor)
            return fail_here(p, position,
                             "among terms / nests within a factor, and does not divide; for a "
                             "ratio write I(a/b)");
        MS_TRY(require_operands(p, position, *set, right));
        MS_TRY(ms_term_set_interact(&p->pool, &both, right));
        if (crossed)
            MS_TRY(ms_term_set_add(&p->pool, set, right));
        MS_TRY(ms_term_set_add(&p->pool, set, both));
    }
    return MODSEL_OK;
}

/* R ignores `a - b` if b is absent, but a difference may be meant, so it is noted. After a dot, b
 * is more likely a column that the dot left out already. */
static ms_status remove_terms(parser *p, size_t position, ms_term_set *set, ms_term_set excluded)
{
    bool found;
    MS_TRY(ms_term_set_remove(&p->pool, set, excluded, &found));
    if (found || excluded.count == 0 || p->dots > 0 || p->not_removed)
        return MODSEL_OK;
    const ms_term_reader *reader = &p->reader;
    p->not_removed = ms_span_string(reader->text, (ms_span){position, reader->at}, reader->arena);
    MS_NEED(reader->task, p->not_removed);
    return MODSEL_OK;
}

static ms_status parse_random(parser *p)
{
    const size_t position = p->reader.at;
    const ms_random_term *earlier = p->random;
    MS_TRY(ms_random_term_read(&p->reader, p->scope, &p->random));
    if (earlier)
        return fail_here(p, position,
                         earlier->group == p->random->group
                             ? "uncorrelated random effects are not available; put them in one "
                               "term, as in (1 + x | g)"
                             : "random effects of two grouping columns are not available; keep "
                               "one, and make the other a factor");
    const char next = ms_term_reader_peek(&p->reader);
    return next && strchr(":*/^%", next) ? fail_here(p, p->reader.at, MISPLACED_BAR) : MODSEL_OK;
}

static ms_status parse_offset(parser *p, bool *found)
{
    ms_term_reader *reader = &p->reader;
    ms_term_reader_peek(reader);
    const size_t start = reader->at;
    size_t column;
    MS_TRY(ms_find_derived_call(reader->task, "offset", reader->text,
                                (ms_span){start, reader->last}, reader->table, &column,
                                &reader->at));
    *found = column != MS_NO_COLUMN;
    if (!*found)
        return MODSEL_OK;
    if (ms_derived_depends_on(reader->table, column, p->scope->response))
        return fail_here(p, start, "an offset cannot use the response");
    p->offset = column;
    return MODSEL_OK;
}

static ms_status parse_sum(parser *p, ms_term_set *set)
{
    accept(p, "+");
    do {
        bool minus = accept(p, "-");
        if (!minus && p->depth == 0 && ms_random_term_is_next(&p->reader)) {
            MS_TRY(parse_random(p));
            continue;
        }
        bool is_offset = false;
        if (!minus && p->depth == 0)
            MS_TRY(parse_offset(p, &is_offset));
        if (is_offset)
            continue;
        size_t position = p->reader.at;
        ms_term_set operand = {0};
        p->removing ^= minus;
        MS_TRY(parse_product(p, &operand));
        p->removing ^= minus;
        MS_TRY(minus ? remove_terms(p, position, set, operand)
                     : ms_term_set_add(&p->pool, set, operand));
    } while (accept(p, "+") || ms_term_reader_peek(&p->reader) == '-');
    return MODSEL_OK;
}

/* This runs after expansion, so that `. - bad` can exclude an invalid column. */
static ms_status check_columns(const parser *p, size_t position, const ms_atom *atom)
{
    for (size_t i = 0; i < atom->value.count; i++) {
        const ms_node *node = &atom->value.nodes[i];
        if (node->op != MS_OP_VARIABLE)
            continue;
        const ms_column *column = &p->scope->table->columns[node->index];
        if (column->error && !column->as_factor)
            return ms_fail(p->reader.task, MODSEL_ERROR_DATA, "%s", column->error);
        if (column->error && atom->kind != MS_ATOM_FACTOR)
            return ms_fail(p->reader.task, MODSEL_ERROR_DATA,
                           "%s; or write factor(%s) in its place", column->error, column->name);
        if (ms_derived_depends_on(p->scope->table, node->index, p->scope->response))
            return ms_fail_at(p->reader.task, p->reader.text, position,
                              "%s is the response, so it cannot be among the terms", column->name);
    }
    return MODSEL_OK;
}

static bool has_smooth(const ms_term *term)
{
    for (size_t a = 0; a < term->atom_count; a++)
        if (term->atoms[a].kind == MS_ATOM_SMOOTH)
            return true;
    return false;
}

ms_status ms_terms_parse(ms_task *task, const char *text, size_t first, size_t last,
                         const ms_scope *scope, ms_arena *arena, ms_terms *terms)
{
    MS_SCRATCH(scratch);
    parser p = {.reader = {task, arena, scope->table, text, first, last},
                .pool = {.task = task, .scratch = &scratch},
                .scope = scope,
                .intercept = true};
    ms_term_reader_peek(&p.reader);
    size_t start = p.reader.at;
    ms_term_set set = {0};
    MS_TRY(parse_sum(&p, &set));
    if (ms_term_reader_peek(&p.reader) == ')')
        return fail_here(&p, p.reader.at, "this parenthesis was never opened");
    if (ms_term_reader_peek(&p.reader) == '|')
        return fail_here(&p, p.reader.at, MISPLACED_BAR);
    if (p.reader.at < last)
        return fail_here(&p, p.reader.at,
                         "expected + between terms; arithmetic goes inside I(), and a name with "
                         "spaces or signs between back-ticks");
    *terms = (ms_terms){.intercept = p.intercept,
                        .not_removed = p.not_removed,
                        .random = p.random,
                        .offset = p.offset};
    MS_TRY(ms_term_set_finish(&p.pool, set, arena, terms));
    for (size_t t = 0; t < terms->count; t++)
        for (size_t a = 0; a < terms->items[t].atom_count; a++)
            MS_TRY(check_columns(&p, start, &terms->items[t].atoms[a]));
    for (size_t t = 0; t < terms->count; t++)
        if (terms->items[t].atom_count > 1 && has_smooth(&terms->items[t]))
            return ms_fail_at(task, text, start,
                              "%s: an interaction with s() is not available; ns(x, 4) is a spline "
                              "that allows it",
                              terms->items[t].text);
    if (terms->random && ms_terms_find_smooth(&terms->random->effects))
        return fail_here(&p, start, "s() cannot be a random effect");
    return MODSEL_OK;
}

const ms_term *ms_terms_find_smooth(const ms_terms *terms)
{
    for (size_t t = 0; t < terms->count; t++)
        if (has_smooth(&terms->items[t]))
            return &terms->items[t];
    return NULL;
}

/* Moves `*name` past `text` where it starts with that, spaces and back-ticks aside. */
static bool skip_atom_text(const char **name, const char *text, bool any_case)
{
    const char *at = *name;
    for (;; at++, text++) {
        at += strspn(at, " \t`");
        text += strspn(text, " \t`");
        if (*text == '\0')
            break;
        if (any_case ? strncasecmp(at, text, 1) != 0 : *at != *text)
            return false;
    }
    if (*at != '\0' && *at != ':')
        return false;
    *name = at + (*at == ':');
    return true;
}

/* The atoms of an interaction may come in any order. */
static bool matches_term(const char *name, const ms_term *term, bool any_case)
{
    uint32_t seen = 0;
    for (size_t found = 0; found < term->atom_count; found++) {
        size_t a = 0;
        while (a < term->atom_count &&
               ((seen >> a & 1) || !skip_atom_text(&name, term->atoms[a].text, any_case)))
            a++;
        if (a == term->atom_count)
            return false;
        seen |= 1U << a;
    }
    return *name == '\0';
}

size_t ms_terms_find(const ms_terms *terms, const char *name)
{
    for (int any_case = 0; any_case < 2; any_case++)
        for (size_t t = 0; t < terms->count; t++)
            if (matches_term(name, &terms->items[t], any_case))
                return t;
    return SIZE_MAX;
}

void ms_terms_mark_columns(const ms_terms *terms, bool *used)
{
    if (terms->offset)
        used[terms->offset] = true;
    for (size_t t = 0; t < terms->count; t++)
        for (size_t a = 0; a < terms->items[t].atom_count; a++)
            ms_expr_mark_columns(terms->items[t].atoms[a].value, used);
}

bool ms_term_within(const ms_term *part, size_t skipped, const ms_term *whole)
{
    size_t at = 0;
    for (size_t a = 0; a < part->atom_count; a++) {
        if (a == skipped)
            continue;
        while (at < whole->atom_count && whole->atoms[at].id < part->atoms[a].id)
            at++;
        if (at == whole->atom_count || whole->atoms[at].id != part->atoms[a].id)
            return false;
    }
    return true;
}
