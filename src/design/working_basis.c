#include "design/working_basis.h"

#include "base/hash_table.h"
#include "base/random.h"
#include "design/basis_entries.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_ROWS = 256,
    MAX_MONOMIAL_DEGREE = 10, /* above it, even centred powers are ill-conditioned */
    CENTRE_BITS = 8,          /* a centre with so few bits is subtracted without rounding */
    POLL_COLUMNS = 64         /* columns between checks for a cancelled task */
};

/* The location and scale of an atom, which is one of the expressions that a term multiplies. */
typedef struct location {
    const ms_node *nodes; /* identify the atom */
    int degree;           /* the highest in its term */
    double centre;
    double spread;
    double size;      /* a power of 2 near the largest magnitude */
    double inflation; /* the factor by which centring magnifies relative rounding errors */
} location;

typedef struct basis_builder {
    ms_task *task;
    const ms_basis *raw;
    const ms_table *table;
    ms_rows rows;
    ms_arena *arena;
    ms_working_basis *working;
    ms_centring centring;
    ms_hash_table index;                /* of the raw columns so far */
    location recent[MS_MAX_TERM_ATOMS]; /* of the current term's atoms */
} basis_builder;

static bool is_power(const ms_piece *piece)
{
    return piece->kind == MS_PIECE_VALUE || piece->kind == MS_PIECE_POWER;
}

/* Hashes a product of pieces, skipping those of degree 0, which equal 1. */
static uint32_t hash_pieces(const ms_piece *pieces, size_t count)
{
    uint64_t hash = 0;
    for (size_t p = 0; p < count; p++) {
        const ms_node *first = pieces[p].value.nodes;
        float key[] = {(float)first->index, (float)pieces[p].degree, (float)pieces[p].level};
        if (pieces[p].degree > 0)
            hash = ms_hash(hash, key, sizeof key);
    }
    return (uint32_t)hash;
}

static bool has_pieces(const ms_basis_column *column, const ms_piece *pieces, size_t count)
{
    size_t matched = 0;
    for (size_t p = 0; p < count; p++) {
        if (pieces[p].degree == 0)
            continue;
        if (matched == column->piece_count)
            return false;
        const ms_piece *piece = &column->pieces[matched++];
        if (piece->value.nodes != pieces[p].value.nodes || piece->degree != pieces[p].degree ||
            piece->level != pieces[p].level)
            return false;
    }
    return matched == column->piece_count;
}

static double power_of_two_near(double magnitude)
{
    return magnitude > 0 ? ldexp(1, ilogb(magnitude)) : 1;
}

static int highest_degree(const basis_builder *b, size_t column, size_t position)
{
    const ms_basis_column *columns = b->raw->columns;
    size_t last = column;
    while (last + 1 < b->raw->count && columns[last + 1].term == columns[column].term)
        last++;
    return columns[last].pieces[position].degree;
}

static void choose_centre_and_scale(location *at, double mean, double low, double high)
{
    double largest = fmax(fabs(low), fabs(high)), half = high / 2 - low / 2;
    at->size = power_of_two_near(largest);
    if (half <= MS_ROUNDING_TOLERANCE * largest) { /* constant up to rounding */
        at->centre = low;
        at->spread = at->size;
        at->inflation = 1 / (MS_ROUNDING_TOLERANCE * MS_ROUNDING_TOLERANCE);
        return;
    }
    at->centre = low + half;
    at->spread = half;
    if (at->degree <= MAX_MONOMIAL_DEGREE) {
        at->spread = power_of_two_near(half);
        double step = ldexp(at->spread, -CENTRE_BITS);
        at->centre = step * rint(mean / step);
    }
    at->inflation = 1 + fabs(at->centre) / half;
}

/* Finds the atom's location and scale, or records the first value that is not finite. */
static ms_status locate(basis_builder *b, size_t column, size_t position)
{
    const ms_expr value = b->raw->columns[column].pieces[position].value;
    if (b->recent[position].nodes == value.nodes)
        return MODSEL_OK;
    double buffer[BLOCK_ROWS], sum = 0, low = INFINITY, high = -INFINITY;
    size_t zeros = 0;
    for (size_t first = 0; first < b->rows.count; first += BLOCK_ROWS) {
        const ms_rows block = ms_rows_block(b->rows, first, BLOCK_ROWS);
        const double *values;
        MS_TRY(ms_basis_values(b->task, value, b->table, block, buffer, &values));
        for (size_t i = 0; i < block.count; i++) {
            sum += values[i];
            zeros += values[i] == 0;
            low = values[i] < low ? values[i] : low;
            high = values[i] > high ? values[i] : high;
        }
        for (size_t i = 0; !isfinite(sum) && i < block.count; i++)
            if (!isfinite(values[i]) || i + 1 == block.count) {
                b->working->nonfinite_column = &b->raw->columns[column];
                b->working->nonfinite_row = ms_rows_at(b->rows, first + i);
                return MODSEL_OK;
            }
    }
    b->recent[position] =
        (location){.nodes = value.nodes, .degree = highest_degree(b, column, position)};
    /* Centring would fill a sparse column, whose mean is in any case no more than its spread. */
    const bool stays_sparse = ms_sparse_variable(value, b->table) && 2 * zeros >= b->rows.count;
    const double mean = stays_sparse ? 0 : sum / (double)b->rows.count;
    choose_centre_and_scale(&b->recent[position], mean, low, high);
    return MODSEL_OK;
}

/* Expands the piece in powers of its value, by Bonnet's recursion for a Legendre polynomial. */
static void monomial_coefficients(const ms_piece *piece, long double *by_power)
{
    long double before[MS_MAX_POLY_DEGREE + 1];
    by_power[0] = 1;
    for (int d = 0; d < piece->degree; d++) {
        long double ratio = piece->kind == MS_PIECE_LEGENDRE ? (long double)d / (d + 1) : 0;
        by_power[d + 1] = before[d] = before[d + 1] = 0;
        for (int k = d + 1; k >= 0; k--) {
            long double raised =
                ((k ? by_power[k - 1] : 0) - piece->centre * by_power[k]) / piece->scale;
            long double next = raised + ratio * (raised - before[k]);
            before[k] = by_power[k];
            by_power[k] = next;
        }
    }
}

static ms_status add_raw_column(const basis_builder *b, size_t column, const ms_piece *pieces,
                                size_t count, long double weight, bool *found)
{
    size_t slot = 0; /* the last raw column with these pieces, plus 1 */
    for (ms_hash_probe probe = {.hash = hash_pieces(pieces, count)};
         ms_hash_table_next(&b->index, &probe);)
        if (has_pieces(&b->raw->columns[probe.item], pieces, count))
            slot = probe.item + 1;
    *found = slot > 0;
    if (*found)
        MS_PUSH(b->task, b->arena, &b->working->expansions[column],
                ((ms_raw_term){slot - 1, weight}));
    return MODSEL_OK;
}

/* A factor's dummies sum to 1, so any one of them, or the constant, is a combination of the rest.
 * `pieces[position]` is the one to expand, with degree 0 for the constant. */
static ms_status expand_by_dummy_sum(const basis_builder *b, size_t column,
                                     const ms_basis_factor *factor, ms_piece *pieces, size_t count,
                                     size_t position, long double weight, bool *found)
{
    const ms_piece wanted = pieces[position];
    const size_t before = b->working->expansions[column].count;
    *found = true;
    pieces[position].degree = 0;
    if (wanted.degree > 0)
        MS_TRY(add_raw_column(b, column, pieces, count, weight, found));
    pieces[position].degree = 1;
    for (size_t l = wanted.degree > 0; l < factor->level_count && *found; l++) {
        pieces[position].level = factor->levels[l];
        MS_TRY(
            add_raw_column(b, column, pieces, count, wanted.degree > 0 ? -weight : weight, found));
    }
    pieces[position] = wanted;
    if (!*found)
        b->working->expansions[column].count = before;
    return MODSEL_OK;
}

/* Expands a product of pieces in the raw columns so far, or else clears `*found`. */
static ms_status expand_product(const basis_builder *b, size_t column, ms_piece *pieces,
                                size_t count, long double weight, bool *found)
{
    MS_TRY(add_raw_column(b, column, pieces, count, weight, found));
    if (*found || b->raw->factor_count == 0)
        return MODSEL_OK;
    const ms_basis_factor *factors = b->raw->factors;
    bool is_one = true;
    for (size_t p = 0; p < count && !*found; p++) {
        is_one &= pieces[p].degree == 0;
        for (size_t f = 0; pieces[p].kind == MS_PIECE_INDICATOR && f < b->raw->factor_count; f++)
            if (factors[f].value.nodes == pieces[p].value.nodes &&
                factors[f].levels[0] == pieces[p].level)
                MS_TRY(
                    expand_by_dummy_sum(b, column, &factors[f], pieces, count, p, weight, found));
    }
    if (!is_one || b->centring != MS_CENTRE_FULLY || factors->level_count == 0)
        return MODSEL_OK;
    ms_piece one = {.kind = MS_PIECE_INDICATOR, .value = factors->value};
    return expand_by_dummy_sum(b, column, factors, &one, 1, 0, weight, found);
}

/* Adds a term for each way of lowering the degrees of `lowered` from `position` on. Clears `*found`
 * if the basis lacks such a column. */
static ms_status expand_centred(const basis_builder *b, size_t column, const ms_piece *centred,
                                size_t position, ms_piece *lowered, long double weight, bool *found)
{
    const ms_basis_column *raw = &b->raw->columns[column];
    while (position < raw->piece_count && !is_power(&raw->pieces[position]))
        position++;
    if (position == raw->piece_count)
        return expand_product(b, column, lowered, raw->piece_count, weight, found);
    long double by_power[MS_MAX_POLY_DEGREE + 1];
    monomial_coefficients(&centred[position], by_power);
    for (int k = 0; k <= centred[position].degree && *found; k++) {
        lowered[position].degree = k;
        MS_TRY(
            expand_centred(b, column, centred, position + 1, lowered, weight * by_power[k], found));
    }
    return MODSEL_OK;
}

static ms_status try_centring(basis_builder *b, size_t column, ms_piece *pieces, bool *found)
{
    const ms_basis_column *raw = &b->raw->columns[column];
    ms_piece lowered[MS_MAX_TERM_ATOMS];
    double inflation = 1, cancellation = 1;
    for (size_t p = 0; p < raw->piece_count; p++) {
        const location *at = &b->recent[p];
        pieces[p] = lowered[p] = raw->pieces[p];
        if (!is_power(&pieces[p]))
            continue;
        pieces[p].kind = at->degree > MAX_MONOMIAL_DEGREE ? MS_PIECE_LEGENDRE : MS_PIECE_POWER;
        pieces[p].centre = at->centre;
        pieces[p].scale = at->spread;
        inflation = fmax(inflation, at->inflation);
        for (int d = 0; d < pieces[p].degree; d++)
            cancellation *= at->inflation + 1;
    }
    *found = true;
    MS_TRY(expand_centred(b, column, pieces, 0, lowered, 1, found));
    if (*found) {
        b->working->inflations[column] = inflation;
        b->working->cancellation = fmax(b->working->cancellation, cancellation);
    }
    return MODSEL_OK;
}

static ms_status scale_only(const basis_builder *b, size_t column, ms_piece *pieces)
{
    const ms_basis_column *raw = &b->raw->columns[column];
    ms_raw_term term = {column, 1};
    for (size_t p = 0; p < raw->piece_count; p++) {
        pieces[p] = raw->pieces[p];
        if (!is_power(&pieces[p]))
            continue;
        pieces[p].kind = MS_PIECE_POWER;
        pieces[p].scale = b->recent[p].size;
        for (int d = 0; d < pieces[p].degree; d++)
            term.weight /= pieces[p].scale;
    }
    b->working->inflations[column] = 1;
    b->working->expansions[column].count = 0;
    MS_PUSH(b->task, b->arena, &b->working->expansions[column], term);
    return MODSEL_OK;
}

static ms_status make_column(basis_builder *b, size_t column, ms_basis_column *result)
{
    const ms_basis_column *raw = &b->raw->columns[column];
    for (size_t p = 0; p < raw->piece_count && !b->working->nonfinite_column; p++)
        MS_TRY(locate(b, column, p));
    if (b->working->nonfinite_column)
        return MODSEL_OK;
    ms_piece *pieces;
    MS_ALLOC(b->task, b->arena, pieces, raw->piece_count);
    *result = (ms_basis_column){raw->name, raw->term, raw->piece_count, pieces};
    ms_hash_table_add(&b->index, hash_pieces(raw->pieces, raw->piece_count));
    bool centred = b->centring != MS_CENTRE_NOTHING;
    if (centred)
        MS_TRY(try_centring(b, column, pieces, &centred));
    if (!centred)
        MS_TRY(scale_only(b, column, pieces));
    /* Legendre polynomials are already centred, so only their inflation needs to be set. */
    for (size_t p = 0; p < raw->piece_count; p++)
        if (raw->pieces[p].kind == MS_PIECE_LEGENDRE)
            b->working->inflations[column] =
                fmax(b->working->inflations[column], 1 + fabs(pieces[p].centre) / pieces[p].scale);
    return MODSEL_OK;
}

/* Returns the degree of an expression such as t^3 or t*t in its first variable, or else 0. */
static int power_of_variable(ms_expr expr)
{
    if (expr.nodes[0].op != MS_OP_VARIABLE)
        return 0;
    double degree = 1;
    for (const ms_node *at = expr.nodes + 1, *end = expr.nodes + expr.count; at < end; at++) {
        ms_op next = at + 1 < end ? at[1].op : MS_OP_COUNT;
        if (at->op == MS_OP_SQUARE || at->op == MS_OP_CUBE)
            degree *= at->op == MS_OP_SQUARE ? 2 : 3;
        else if (at->op == MS_OP_NUMBER && next == MS_OP_POW && at->value == floor(at->value))
            degree *= (at++)->value;
        else if (at->op == MS_OP_VARIABLE && next == MS_OP_MUL && at->index == expr.nodes[0].index)
            degree++, at++;
        else
            return 0;
    }
    return degree >= 1 && degree <= MAX_MONOMIAL_DEGREE ? (int)degree : 0;
}

/* Rewrites I(t^2) as the square of the basis's column t, so that it is centred like poly(t, 2). */
static ms_status recognise_powers(ms_task *task, const ms_table *table, ms_arena *arena,
                                  ms_basis *basis)
{
    MS_SCRATCH(scratch);
    ms_expr *variables = NULL; /* by column of the table */
    ms_basis_column *columns = NULL;
    for (size_t j = 0; j < basis->count; j++)
        for (size_t p = 0; p < basis->columns[j].piece_count; p++) {
            const ms_piece *piece = &basis->columns[j].pieces[p];
            int degree = piece->kind == MS_PIECE_VALUE ? power_of_variable(piece->value) : 0;
            if (degree < 2)
                continue;
            if (!variables) {
                MS_ALLOC(task, &scratch, variables, table->column_count);
                for (size_t k = 0; k < basis->count; k++) {
                    const ms_basis_column *other = &basis->columns[k];
                    if (other->piece_count == 1 && other->pieces->kind == MS_PIECE_VALUE &&
                        other->pieces->value.count == 1)
                        variables[other->pieces->value.nodes->index] = other->pieces->value;
                }
                MS_NEED(task, basis->columns = columns = ms_arena_copy(
                                  arena, basis->columns, basis->count, sizeof *columns));
            }
            ms_expr variable = variables[piece->value.nodes->index];
            if (variable.count == 0)
                continue;
            ms_piece *pieces;
            MS_NEED(task, columns[j].pieces = pieces = ms_arena_copy(
                              arena, columns[j].pieces, columns[j].piece_count, sizeof *pieces));
            pieces[p] = (ms_piece){MS_PIECE_POWER, degree, variable, .scale = 1};
        }
    return MODSEL_OK;
}

ms_status ms_working_basis_make(ms_task *task, const ms_basis *raw, const ms_table *table,
                                ms_rows rows, ms_centring centring, ms_arena *arena,
                                ms_working_basis *working)
{
    /* Term searches rely on marginality, and t is not marginal to I(t^2). */
    ms_basis powers = *raw;
    if (centring == MS_CENTRE_FULLY)
        MS_TRY(recognise_powers(task, table, arena, &powers));
    basis_builder b = {task, &powers, table, rows, arena, working, centring, .index = {0}};
    ms_basis_column *columns;
    MS_TRY(ms_hash_table_reserve(task, arena, &b.index, raw->count));
    MS_ALLOC(task, arena, columns, raw->count);
    *working = (ms_working_basis){.basis = *raw, .cancellation = 1};
    working->basis.columns = columns;
    MS_ALLOC(task, arena, working->inflations, raw->count);
    MS_ALLOC(task, arena, working->expansions, raw->count);
    for (size_t j = 0; j < raw->count && !working->nonfinite_column; j++) {
        MS_TRY(make_column(&b, j, &columns[j]));
        if ((j + 1) % POLL_COLUMNS == 0)
            MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

static void add_expansion(const ms_raw_expansion *expansions, long double coefficient,
                          long double *raw)
{
    for (size_t s = 0; coefficient != 0 && s < expansions->count; s++)
        raw[expansions->items[s].column] += coefficient * expansions->items[s].weight;
}

ms_status ms_working_basis_restore(ms_task *task, const ms_working_basis *working, const ms_qr *qr,
                                   const long double *coefficients, long double *raw)
{
    const size_t count = working->basis.count;
    for (size_t j = 0; j < count; j++)
        raw[j] = 0;
    for (size_t j = 0; j < count; j++)
        add_expansion(&working->expansions[j], coefficients[j], raw);

    /* Centring a kept column may involve a dropped one. Adding a multiple of the dropped column's
     * linear dependence removes it again, and changes only earlier columns. */
    MS_SCRATCH(scratch);
    double *relation = NULL;
    for (size_t j = count, kept = qr->rank; j-- > 0;) {
        if (kept > 0 && qr->kept[kept - 1] == j) {
            kept--;
        } else if (raw[j] != 0) {
            if (!relation)
                MS_ALLOC(task, &scratch, relation, count);
            const ms_raw_expansion *dropped = &working->expansions[j];
            long double multiple = raw[j] / dropped->items[dropped->count - 1].weight;
            ms_qr_express(qr, j, relation);
            add_expansion(dropped, -multiple, raw);
            for (size_t earlier = 0; earlier < j; earlier++)
                add_expansion(&working->expansions[earlier], multiple * relation[earlier], raw);
            raw[j] = 0;
        }
    }
    return MODSEL_OK;
}
