/* Builds the columns of a design matrix from terms and training rows, with R's factor coding. */
#include "design/basis.h"

#include "design/natural_basis.h"
#include "table/dates.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 256, POLL_TERMS = 64 /* terms between checks for cancellation */ };

/* The columns of one atom on its own; for a factor, one for every level. */
typedef struct atom_columns {
    size_t count;
    const ms_piece *pieces;
    const char *const *names;
} atom_columns;

typedef enum { CODING_TREATMENT, CODING_SEPARABLE, CODING_ONE_HOT } factor_coding;

typedef struct basis_builder {
    ms_task *task;
    const ms_terms *terms;
    const ms_table *table;
    ms_rows rows;
    ms_arena *arena;
    ms_arena *scratch;
    factor_coding coding;
    atom_columns *atoms; /* by id */
    MS_LIST(ms_basis_factor) factors;
} basis_builder;

static ms_status add_level(const basis_builder *l, const ms_atom *atom, double value,
                           ms_numbers *levels)
{
    size_t position = ms_level_index(levels->items, levels->count, value);
    if (position < levels->count && levels->items[position] == value)
        return MODSEL_OK;
    if (levels->count == MS_MAX_LEVELS)
        return ms_fail(l->task, MODSEL_ERROR_LIMIT,
                       "%s has over %d levels, which is the limit for a factor; leave it out or "
                       "group its levels",
                       atom->text, MS_MAX_LEVELS);
    MS_PUSH(l->task, l->arena, levels, value);
    memmove(levels->items + position + 1, levels->items + position,
            (levels->count - 1 - position) * sizeof value);
    levels->items[position] = value + 0.0; /* never -0 */
    return MODSEL_OK;
}

/* Finds the range of the finite values, and collects `levels` or, given those, their `counts`. */
static ms_status scan_values(const basis_builder *l, const ms_atom *atom, double range[2],
                             ms_numbers *levels, double *counts)
{
    double buffer[BLOCK_ROWS];
    range[0] = INFINITY;
    range[1] = -INFINITY;
    for (size_t first = 0; first < l->rows.count; first += BLOCK_ROWS) {
        const ms_rows block = ms_rows_block(l->rows, first, BLOCK_ROWS);
        const double *values;
        MS_TRY(ms_basis_values(l->task, atom->value, l->table, block, buffer, &values));
        for (size_t i = 0; i < block.count; i++) {
            if (!isfinite(values[i]))
                continue;
            range[0] = values[i] < range[0] ? values[i] : range[0];
            range[1] = values[i] > range[1] ? values[i] : range[1];
            if (counts)
                counts[ms_level_index(levels->items, levels->count, values[i])]++;
            else if (levels)
                MS_TRY(add_level(l, atom, values[i], levels));
        }
    }
    return MODSEL_OK;
}

/* Finds a factor's levels and the number of rows in each. The codes of a text column are counted in
 * place, so that its levels need no sorting. */
static ms_status count_levels(const basis_builder *l, const ms_atom *atom, ms_numbers *levels,
                              double **counts)
{
    const ms_node root = ms_expr_root(atom->value);
    const ms_column *column = root.op == MS_OP_VARIABLE ? &l->table->columns[root.index] : NULL;
    if (!column || !column->levels || column->level_count > l->rows.count) {
        double range[2];
        MS_TRY(scan_values(l, atom, range, levels, NULL));
        MS_ALLOC(l->task, l->arena, *counts, levels->count);
        return scan_values(l, atom, range, levels, *counts);
    }
    MS_ALLOC(l->task, l->arena, *counts, column->level_count);
    for (size_t i = 0; i < l->rows.count; i++) {
        const double code = column->values[ms_rows_at(l->rows, i)];
        if (code < (double)column->level_count) /* not if it is missing */
            (*counts)[(size_t)code]++;
    }
    for (size_t code = 0; code < column->level_count; code++)
        if ((*counts)[code] > 0) {
            (*counts)[levels->count] = (*counts)[code];
            MS_TRY(add_level(l, atom, (double)code, levels));
        }
    return MODSEL_OK;
}

const char *ms_level_text(const ms_column *column, double value, char *digits)
{
    if (column->levels)
        return column->levels[(size_t)value];
    if (column->kind == MS_KIND_BOOLEAN)
        return value != 0 ? "TRUE" : "FALSE";
    ms_date_format(column->kind, value, digits);
    return digits;
}

static const char *name_piece(const basis_builder *l, const ms_atom *atom, const ms_piece *piece)
{
    if (atom->kind == MS_ATOM_NATURAL_SPLINE)
        return ms_arena_printf(l->arena, "%s%d", atom->text, piece->degree);
    if (piece->kind == MS_PIECE_LEGENDRE)
        return ms_arena_printf(l->arena, "P%d(%s)", piece->degree, atom->label);
    if (piece->kind != MS_PIECE_INDICATOR)
        return piece->degree > 1 ? ms_arena_printf(l->arena, "%s^%d", atom->label, piece->degree)
                                 : atom->label;
    char digits[MS_DATE_SIZE];
    const ms_node root = ms_expr_root(atom->value);
    const ms_column computed = {0};
    const char *level =
        ms_level_text(root.op == MS_OP_VARIABLE ? &l->table->columns[root.index] : &computed,
                      piece->level, digits);
    return ms_arena_printf(l->arena, "%s[%s]", atom->label, level);
}

static ms_status learn_natural_splines(const basis_builder *l, const ms_atom *atom,
                                       ms_spline **splines)
{
    MS_SCRATCH(scratch);
    double *finite;
    const double *values;
    size_t count = 0;
    MS_ALLOC(l->task, &scratch, finite, l->rows.count);
    MS_TRY(ms_basis_values(l->task, atom->value, l->table, l->rows, finite, &values));
    for (size_t i = 0; i < l->rows.count; i++)
        if (isfinite(values[i]))
            finite[count++] = values[i];
    return ms_natural_basis(l->task, count, finite, (size_t)atom->degree, l->arena, splines);
}

static ms_status learn_atom(basis_builder *l, const ms_atom *atom, atom_columns *columns)
{
    ms_piece prototype = {.kind = MS_PIECE_VALUE, .degree = 1, .value = atom->value, .scale = 1};
    double range[2] = {atom->lower, atom->upper};
    ms_numbers levels = {0};
    ms_spline *natural = NULL;
    columns->count = atom->degree > 0 ? (size_t)atom->degree : 1;
    if (atom->kind == MS_ATOM_FACTOR) {
        double *proportions, total = 0;
        MS_TRY(count_levels(l, atom, &levels, &proportions));
        for (size_t i = 0; i < levels.count; i++)
            total += proportions[i];
        for (size_t i = 0; i < levels.count; i++)
            proportions[i] /= total;
        ms_basis_factor factor = {atom->label, atom->value, levels.count, levels.items,
                                  proportions};
        MS_PUSH(l->task, l->arena, &l->factors, factor);
        prototype.kind = MS_PIECE_INDICATOR;
        columns->count = levels.count;
    } else if (atom->kind == MS_ATOM_NATURAL_SPLINE) {
        MS_TRY(learn_natural_splines(l, atom, &natural));
        prototype.kind = MS_PIECE_SPLINE;
    } else if (atom->kind == MS_ATOM_LEGENDRE) {
        if (isnan(atom->lower))
            MS_TRY(scan_values(l, atom, range, NULL, NULL));
        prototype.kind = MS_PIECE_LEGENDRE;
        prototype.centre = range[0] <= range[1] ? range[0] / 2 + range[1] / 2 : 0;
        prototype.scale = range[0] < range[1] ? range[1] / 2 - range[0] / 2 : 1;
    }
    ms_piece *pieces;
    const char **names;
    MS_ALLOC(l->task, l->arena, pieces, columns->count);
    MS_ALLOC(l->task, l->scratch, names, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        pieces[i] = prototype;
        if (atom->kind == MS_ATOM_FACTOR)
            pieces[i].level = levels.items[i];
        else
            pieces[i].degree = (int)i + 1;
        if (natural)
            pieces[i].spline = &natural[i];
        if (atom->kind == MS_ATOM_POLY && i > 0)
            pieces[i].kind = MS_PIECE_POWER;
        MS_NEED(l->task, names[i] = name_piece(l, atom, &pieces[i]));
    }
    columns->pieces = pieces;
    columns->names = names;
    return MODSEL_OK;
}

/* A factor loses its first level where the rest of its term is already in the model (Chambers &
 * Hastie 1992, section 2.4.1), which R takes to mean within some earlier term. */
static bool has_margin(const basis_builder *l, size_t term, size_t atom)
{
    const ms_term *own = &l->terms->items[term];
    if (l->coding == CODING_ONE_HOT)
        return false;
    if (own->atom_count == 1)
        return l->terms->intercept || l->coding == CODING_TREATMENT;
    for (size_t t = 0; t < term; t++) {
        const ms_term *earlier = &l->terms->items[t];
        if ((l->coding == CODING_TREATMENT || earlier->atom_count + 1 == own->atom_count) &&
            ms_term_within(own, atom, earlier))
            return true;
    }
    return false;
}

/* Sets a bit of `contrasts[term]` for each factor coded by contrasts, and counts the columns. */
static ms_status choose_coding(basis_builder *l, uint32_t *contrasts, size_t *count)
{
    /* With no intercept, the first factor stands in for it. */
    bool needs_full_factor = !l->terms->intercept;
    double total = l->terms->intercept;
    for (size_t t = 0; t < l->terms->count; t++) {
        const ms_term *term = &l->terms->items[t];
        double width = 1;
        for (size_t a = 0; a < term->atom_count; a++) {
            atom_columns *columns = &l->atoms[term->atoms[a].id];
            if (!columns->pieces)
                MS_TRY(learn_atom(l, &term->atoms[a], columns));
            if (term->atoms[a].kind == MS_ATOM_FACTOR) {
                if (!needs_full_factor && columns->count > 0 && has_margin(l, t, a))
                    contrasts[t] |= 1U << a;
                needs_full_factor = false;
            }
            width *= (double)(columns->count - (contrasts[t] >> a & 1));
        }
        total += width;
        if (total > MS_MAX_BASIS_COLUMNS)
            return ms_fail(l->task, MODSEL_ERROR_LIMIT,
                           "with %s the model has over %d columns, which is the limit; cross fewer "
                           "factors, or ones with fewer levels",
                           term->text, MS_MAX_BASIS_COLUMNS);
        if ((t + 1) % POLL_TERMS == 0)
            MS_TRY(ms_task_poll(l->task));
    }
    *count = (size_t)total;
    return MODSEL_OK;
}

/* Appends the term's columns at `*next`. Its first atom varies fastest, as in R. */
static ms_status add_columns(const basis_builder *l, size_t index, uint32_t contrasts,
                             ms_basis_column **next)
{
    const ms_term *term = &l->terms->items[index];
    size_t width = 1;
    for (size_t a = 0; a < term->atom_count; a++)
        width *= l->atoms[term->atoms[a].id].count - (contrasts >> a & 1);
    for (size_t c = 0; c < width; c++) {
        ms_basis_column column = {.term = index, .piece_count = term->atom_count};
        ms_piece *pieces = NULL;
        if (term->atom_count > 1)
            MS_ALLOC(l->task, l->arena, pieces, term->atom_count);
        for (size_t a = 0, rest = c; a < term->atom_count; a++) {
            const atom_columns *own = &l->atoms[term->atoms[a].id];
            size_t skipped = contrasts >> a & 1;
            size_t position = skipped + rest % (own->count - skipped);
            rest /= own->count - skipped;
            if (pieces)
                pieces[a] = own->pieces[position];
            column.pieces = pieces ? pieces : &own->pieces[position];
            column.name =
                a == 0 ? own->names[position]
                       : ms_arena_printf(l->arena, "%s:%s", column.name, own->names[position]);
            MS_NEED(l->task, column.name);
        }
        *(*next)++ = column;
    }
    return MODSEL_OK;
}

static ms_status build_basis(ms_task *task, const ms_terms *terms, const ms_table *table,
                             ms_rows rows, factor_coding coding, ms_arena *arena, ms_basis *basis)
{
    MS_SCRATCH(scratch);
    basis_builder l = {task, terms, table, rows, arena, &scratch, .coding = coding};
    size_t atom_count = 0, count = 0;
    for (size_t t = 0; t < l.terms->count; t++) {
        const ms_term *term = &l.terms->items[t];
        size_t highest = term->atoms[term->atom_count - 1].id;
        atom_count = highest >= atom_count ? highest + 1 : atom_count;
    }
    uint32_t *contrasts;
    MS_ALLOC(l.task, &scratch, l.atoms, atom_count);
    MS_ALLOC(l.task, &scratch, contrasts, l.terms->count);
    MS_TRY(choose_coding(&l, contrasts, &count));

    ms_basis_column *next;
    MS_ALLOC(l.task, l.arena, next, count);
    *basis = (ms_basis){count, next, l.factors.count, l.factors.items};
    if (l.terms->intercept)
        *next++ = (ms_basis_column){.name = "(Intercept)", .term = SIZE_MAX};
    for (size_t t = 0; t < l.terms->count; t++)
        MS_TRY(add_columns(&l, t, contrasts[t], &next));
    return MODSEL_OK;
}

ms_status ms_basis_learn(ms_task *task, const ms_terms *terms, const ms_table *table, ms_rows rows,
                         ms_arena *arena, ms_basis *basis)
{
    return build_basis(task, terms, table, rows, CODING_TREATMENT, arena, basis);
}

ms_status ms_basis_learn_separable(ms_task *task, const ms_terms *terms, const ms_table *table,
                                   ms_rows rows, ms_arena *arena, ms_basis *basis)
{
    return build_basis(task, terms, table, rows, CODING_SEPARABLE, arena, basis);
}

ms_status ms_basis_learn_one_hot(ms_task *task, const ms_terms *terms, const ms_table *table,
                                 ms_rows rows, ms_arena *arena, ms_basis *basis)
{
    return build_basis(task, terms, table, rows, CODING_ONE_HOT, arena, basis);
}
