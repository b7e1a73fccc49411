/* Screens insertions by Rao's score test. Adding c*b to a node whose adjoint is g moves the output
 * along g*b. With the present parameters' directions projected out, the fall in RSS is that of a
 * regression of the residuals on one column, so one matrix product scores every b in the bank. */
#include "search/discover/local/moves.h"

#include <math.h>
#include <string.h>

/* The first entries are made once, and the others are drawn for each parent. */
enum { MAX_FIXED = 200, DRAWN = 120, BANK_SIZE = MAX_FIXED + DRAWN };
enum { BEST_PER_SITE = 3, MAX_CHOSEN = 22, MAX_DIRECTIONS = MS_FITTER_MAX_PARAMETERS + 2 };

/* About what a node adds to the description length, in nats. */
static const double NODE_COST = 2;

struct ms_bank {
    size_t first_exponential, fixed_count, count;
    ms_draft entries[BANK_SIZE];
    ms_matrix values, squares;
    ms_matrix basis; /* orthonormal directions, and then the residuals from them */
    ms_matrix products;
    double *sensitivity, *norms;
};

/* How an entry b joins a subtree s. */
typedef enum { TERM, FACTOR, REPLACEMENT, TERM_OF_SQUARE, TERM_OF_INVERSE } site_kind;

typedef struct insertion {
    double gain; /* in nats */
    size_t node, entry;
    site_kind kind;
    double coefficient;
    double mean; /* of the entry, weighted by the squared sensitivity */
} insertion;

static void add_entry(ms_neighbourhood *hood, ms_bank *bank, size_t limit, ms_draft entry)
{
    if (entry.size == 0 || bank->count >= limit)
        return;
    for (size_t i = 0; i < entry.size; i++) {
        ms_op op = entry.nodes[i].op;
        if (ms_op_arity(op) > 0 && op != MS_OP_SQUARE && !ms_proposer_allows(hood->input, op))
            return;
    }
    size_t n = bank->values.rows;
    const double *values = ms_draft_evaluate(&hood->scratch, &entry);
    if (!isfinite(hood->scratch.kernels->dot(n, values, values)))
        return;
    double *squares = ms_matrix_column(bank->squares, bank->count);
    memcpy(ms_matrix_column(bank->values, bank->count), values, n * sizeof(double));
    for (size_t i = 0; i < n; i++)
        squares[i] = values[i] * values[i];
    bank->entries[bank->count++] = entry;
}

static ms_draft inverse(ms_draft draft)
{
    return ms_draft_binary(MS_OP_DIV, ms_draft_number(1), draft);
}

/* Adds exp(k*x), with k times the range of x on a geometric grid. */
static void add_exponentials(ms_neighbourhood *hood, ms_bank *bank, size_t variable)
{
    static const double rates[] = {-1, -2.5, -6, -15, 2, 6};
    const double *x = hood->nodes.variables[variable];
    double low = x[0], high = x[0];
    for (size_t i = 1; i < hood->nodes.rows; i++) {
        low = fmin(low, x[i]);
        high = fmax(high, x[i]);
    }
    for (size_t k = 0; k < MS_COUNT_OF(rates); k++) {
        ms_draft argument = ms_draft_scaled(rates[k] / (high - low), ms_draft_variable(variable));
        add_entry(hood, bank, MAX_FIXED, ms_draft_unary(MS_OP_EXP, argument));
    }
}

static void add_fixed_entries(ms_neighbourhood *hood, ms_bank *bank)
{
    static const ms_op functions[] = {MS_OP_SQUARE, MS_OP_LOG, MS_OP_SQRT, MS_OP_SIN, MS_OP_COS};
    size_t variables = hood->input->sample->variable_count;
    add_entry(hood, bank, MAX_FIXED, ms_draft_number(1));
    for (size_t v = 0; v < variables; v++) {
        ms_draft x = ms_draft_variable(v);
        add_entry(hood, bank, MAX_FIXED, x);
        add_entry(hood, bank, MAX_FIXED, inverse(x));
        add_entry(hood, bank, MAX_FIXED, inverse(ms_draft_unary(MS_OP_SQUARE, x)));
        for (size_t k = 0; k < MS_COUNT_OF(functions); k++)
            add_entry(hood, bank, MAX_FIXED, ms_draft_unary(functions[k], x));
    }
    for (int form = 0; form < 4; form++) {
        for (size_t u = 0; u < variables; u++) {
            for (size_t v = 0; v < variables; v++) {
                if (u == v || (form % 2 == 0 && u > v))
                    continue;
                ms_op op = form % 2 ? MS_OP_DIV : form ? MS_OP_SUB : MS_OP_MUL;
                ms_draft pair = ms_draft_binary(op, ms_draft_variable(u), ms_draft_variable(v));
                add_entry(hood, bank, MAX_FIXED,
                          form < 2 ? pair : ms_draft_unary(MS_OP_SQUARE, pair));
            }
        }
    }
    bank->first_exponential = bank->count;
    for (size_t v = 0; v < variables; v++)
        add_exponentials(hood, bank, v);
    bank->fixed_count = bank->count;
}

ms_status ms_bank_new(ms_task *task, ms_neighbourhood *hood, ms_arena *arena, ms_bank **made)
{
    size_t n = hood->nodes.padded_rows;
    ms_bank *bank;
    MS_ALLOC(task, arena, bank, 1);
    MS_TRY(ms_matrix_new(task, arena, n, BANK_SIZE, &bank->values));
    MS_TRY(ms_matrix_new(task, arena, n, BANK_SIZE, &bank->squares));
    MS_TRY(ms_matrix_new(task, arena, n, MAX_DIRECTIONS, &bank->basis));
    MS_TRY(ms_matrix_new(task, arena, MAX_DIRECTIONS, BANK_SIZE, &bank->products));
    MS_ALLOC(task, arena, bank->sensitivity, n);
    MS_ALLOC(task, arena, bank->norms, BANK_SIZE);
    add_fixed_entries(hood, bank);
    *made = bank;
    return MODSEL_OK;
}

static ms_draft random_entry(ms_neighbourhood *hood, const ms_bank *bank)
{
    size_t source = ms_draw(hood, 6);
    if (source == 5 && bank->first_exponential < bank->fixed_count) { /* with an envelope */
        size_t choices = bank->fixed_count - bank->first_exponential;
        ms_draft envelope = bank->entries[bank->first_exponential + ms_draw(hood, choices)];
        return ms_draft_binary(MS_OP_MUL, envelope,
                               ms_random_function(hood, ms_random_variable(hood)));
    }
    if (source == 4) { /* a second component like one of the parent's, at another rate */
        ms_draft copy = ms_random_subtree(hood, &hood->parent);
        for (size_t i = 0; i < copy.size; i++)
            if (copy.nodes[i].op == MS_OP_PARAMETER)
                copy.nodes[i].value *= exp(ms_random_normal(&hood->random));
        return copy;
    }
    ms_draft entry = source < 2
                         ? ms_random_variable(hood)
                         : ms_random_subtree(hood, source == 2 ? &hood->parent : &hood->donor);
    for (size_t more = ms_draw(hood, hood->input->sample->variable_count > 2 ? 4 : 2); more > 0;
         more--) {
        size_t op = ms_draw(hood, 9);
        entry = ms_draft_binary(op < 4   ? MS_OP_MUL
                                : op < 8 ? MS_OP_DIV
                                         : MS_OP_SUB,
                                entry, ms_random_variable(hood));
    }
    return ms_draw(hood, 2) ? ms_random_function(hood, entry) : entry;
}

static void draw_entries(ms_neighbourhood *hood, ms_bank *bank)
{
    size_t limit = bank->fixed_count + DRAWN;
    bank->count = bank->fixed_count;
    for (size_t node = 0; node < hood->parent.size; node++)
        if (ms_op_arity(hood->parent.nodes[node].op) > 0 && ms_draw(hood, 2))
            add_entry(hood, bank, limit, ms_draft_subtree(&hood->parent, node));
    for (size_t tries = 0; tries < DRAWN && bank->count < limit; tries++)
        add_entry(hood, bank, limit, random_entry(hood, bank));
}

/* Removes the earlier columns from this one by Gram-Schmidt, and returns its sum of squares. */
static double orthogonalise(const ms_kernels *kernels, ms_matrix basis, size_t column)
{
    double *x = ms_matrix_column(basis, column);
    for (size_t j = 0; j < column; j++) {
        const double *q = ms_matrix_column(basis, j);
        ms_axpy(basis.rows, -kernels->dot(basis.rows, q, x), q, x);
    }
    return kernels->dot(basis.rows, x, x);
}

/* Returns the new number of directions. */
static size_t add_direction(const ms_kernels *kernels, ms_matrix basis, size_t count,
                            const double *direction)
{
    double *x = memcpy(ms_matrix_column(basis, count), direction, basis.rows * sizeof(double));
    double before = kernels->dot(basis.rows, x, x), after = orthogonalise(kernels, basis, count);
    if (!(after > 1e-12 * before))
        return count;
    double scale = 1 / sqrt(after);
    for (size_t i = 0; i < basis.rows; i++)
        x[i] *= scale;
    return count + 1;
}

/* Keeps the best `capacity` in descending order. Empty places have a gain of minus infinity. */
static void keep_best(insertion *best, size_t capacity, insertion candidate)
{
    size_t place = capacity;
    while (place > 0 && candidate.gain > best[place - 1].gain)
        place--;
    if (place == capacity)
        return;
    memmove(best + place + 1, best + place, (capacity - place - 1) * sizeof *best);
    best[place] = candidate;
}

/* Fills the basis for a site, and returns its number of directions. */
static size_t prepare_site(ms_neighbourhood *hood, ms_bank *bank, size_t node, site_kind kind)
{
    const ms_draft_fitter *f = &hood->nodes;
    const double *g = ms_node_adjoints(f, node), *s = ms_node_values(f, node);
    size_t n = f->padded_rows, count = 0;
    for (size_t i = 0; i < n; i++)
        bank->sensitivity[i] = kind == FACTOR            ? g[i] * s[i]
                               : kind == TERM_OF_SQUARE  ? g[i] / (2 * s[i])
                               : kind == TERM_OF_INVERSE ? -g[i] * s[i] * s[i]
                                                         : g[i];
    if (kind == FACTOR || kind == REPLACEMENT)
        count = add_direction(f->kernels, bank->basis, count, bank->sensitivity);
    for (size_t j = 0; j < f->parameter_count; j++)
        if (kind != REPLACEMENT || f->parameters[j] < f->links[node].first ||
            f->parameters[j] > node)
            count = add_direction(f->kernels, bank->basis, count,
                                  ms_node_adjoints(f, f->parameters[j]));
    double *target = ms_matrix_column(bank->basis, count);
    for (size_t i = 0; i < n; i++)
        target[i] = f->residuals[i] + (kind == REPLACEMENT ? g[i] * s[i] : 0);
    return count;
}

static void screen_site(ms_neighbourhood *hood, ms_bank *bank, size_t node, site_kind kind,
                        insertion *chosen)
{
    const ms_draft_fitter *f = &hood->nodes;
    size_t n = f->padded_rows, count = prepare_site(hood, bank, node, kind);
    double *sensitivity = bank->sensitivity, rss = orthogonalise(f->kernels, bank->basis, count);
    double norm = sqrt(f->kernels->dot(n, sensitivity, sensitivity));
    if (!(norm > 0) || !isfinite(norm * rss))
        return;
    for (size_t j = 0; j <= count; j++) {
        double *column = ms_matrix_column(bank->basis, j);
        for (size_t i = 0; i < n; i++)
            column[i] *= sensitivity[i];
    }
    for (size_t i = 0; i < n; i++)
        sensitivity[i] *= sensitivity[i];
    ms_matrix_multiply(1, ms_matrix_part(bank->basis, 0, n, 0, count + 1), MS_TRANSPOSED,
                       ms_matrix_part(bank->values, 0, n, 0, bank->count), MS_PLAIN, 0,
                       ms_matrix_part(bank->products, 0, count + 1, 0, bank->count));
    ms_matrix_apply(1, ms_matrix_part(bank->squares, 0, n, 0, bank->count), MS_TRANSPOSED,
                    sensitivity, 0, bank->norms);
    *f->work += (double)(n * bank->count * (count + 6)) / 3;

    double parent_rss = fmax(f->kernels->dot(n, f->residuals, f->residuals), f->least_rss);
    double saved = kind == REPLACEMENT ? (double)(node + 1 - f->links[node].first) : 0;
    insertion best[BEST_PER_SITE];
    for (size_t k = 0; k < BEST_PER_SITE; k++)
        best[k] = (insertion){.gain = -INFINITY};
    for (size_t e = 0; e < bank->count; e++) {
        const double *products = ms_matrix_column(bank->products, e);
        double unexplained = bank->norms[e];
        for (size_t j = 0; j < count; j++)
            unexplained -= products[j] * products[j];
        if (!(unexplained > 1e-9 * bank->norms[e]))
            continue;
        double coefficient = products[count] / unexplained;
        double left = fmax(rss - coefficient * products[count], 1e-9 * rss);
        double gain = (double)f->rows / 2 * log(parent_rss / left) +
                      NODE_COST * (saved - (double)bank->entries[e].size);
        /* The other parameters have yet to move, so start with a change no larger than the
         * residuals. */
        if (kind != REPLACEMENT)
            coefficient *= sqrt(unexplained / bank->norms[e]);
        keep_best(best, BEST_PER_SITE,
                  (insertion){gain, node, e, kind, coefficient, products[0] / norm});
    }
    /* A site's lesser entries are discounted, so that the chosen ones spread over the tree. */
    for (size_t k = 0; k < BEST_PER_SITE; k++) {
        best[k].gain -= fabs(best[k].gain) * 0.25 * (double)k;
        keep_best(chosen, MAX_CHOSEN, best[k]);
    }
}

static void add_variants(ms_neighbourhood *hood, const ms_bank *bank, const insertion *in)
{
    const ms_draft *parent = &hood->parent;
    ms_draft s = ms_draft_subtree(parent, in->node), b = bank->entries[in->entry], variants[4];
    double c = in->coefficient;
    ms_draft term = ms_draft_scaled(c, b);
    size_t count = 0;
    switch (in->kind) {
    case TERM:
        variants[count++] = ms_draft_binary(MS_OP_ADD, s, term);
        break;
    case TERM_OF_SQUARE:
        variants[count++] = ms_draft_unary(
            MS_OP_SQRT, ms_draft_binary(MS_OP_ADD, ms_draft_unary(MS_OP_SQUARE, s), term));
        break;
    case TERM_OF_INVERSE:
        variants[count++] = inverse(ms_draft_binary(MS_OP_ADD, inverse(s), term));
        break;
    case REPLACEMENT: {
        const double *g = ms_node_adjoints(&hood->nodes, in->node),
                     *v = ms_node_values(&hood->nodes, in->node);
        double total = 0, sum = 0;
        for (size_t i = 0; i < hood->nodes.rows; i++) {
            total += g[i] * g[i];
            sum += g[i] * g[i] * v[i];
        }
        variants[count++] = ms_draft_shifted(sum / total - c * in->mean, term);
        break;
    }
    case FACTOR: { /* these agree to first order */
        ms_draft growth = ms_draft_scaled(exp(-c * in->mean), ms_draft_unary(MS_OP_EXP, term));
        variants[count++] = ms_draft_binary(MS_OP_MUL, growth, s);
        if (b.nodes[b.size - 1].op == MS_OP_LOG && ms_draw(hood, 2))
            break;
        variants[count++] = ms_draft_binary(MS_OP_MUL, ms_draft_shifted(1 - c * in->mean, term), s);
        variants[count++] = ms_draft_binary(
            MS_OP_DIV, s, ms_draft_shifted(1 + c * in->mean, ms_draft_scaled(-c, b)));
        break;
    }
    }
    for (size_t k = 0; k < count; k++)
        ms_add_neighbour(hood, ms_draft_replace(parent, in->node, variants[k]));
}

void ms_add_insertions(ms_neighbourhood *hood, ms_bank *bank)
{
    const ms_draft *parent = &hood->parent;
    insertion chosen[MAX_CHOSEN];
    for (size_t k = 0; k < MAX_CHOSEN; k++)
        chosen[k] = (insertion){.gain = -INFINITY};
    draw_entries(hood, bank);
    for (size_t node = 0; node < parent->size; node++) {
        ms_op op = parent->nodes[node].op;
        bool is_root = node + 1 == parent->size;
        if (!is_root && (op == MS_OP_NUMBER || op == MS_OP_PARAMETER))
            continue;
        /* All the terms of a sum give the same insertions, as do all the factors of a product. */
        ms_op above = is_root ? MS_OP_COUNT : parent->nodes[hood->nodes.links[node].parent].op;
        bool is_term = above == MS_OP_ADD || above == MS_OP_SUB;
        bool is_factor = above == MS_OP_MUL || above == MS_OP_DIV || above == MS_OP_SQUARE ||
                         above == MS_OP_SQRT || above == MS_OP_POW || above == MS_OP_NEG;
        if (!is_term)
            screen_site(hood, bank, node, TERM, chosen);
        if (!is_factor)
            screen_site(hood, bank, node, FACTOR, chosen);
        if (!is_factor && ms_op_arity(op) > 0 && ms_draw(hood, 2))
            screen_site(hood, bank, node, ms_draw(hood, 2) ? TERM_OF_SQUARE : TERM_OF_INVERSE,
                        chosen);
        if (ms_op_arity(op) > 0 && ms_draw(hood, 2))
            screen_site(hood, bank, node, REPLACEMENT, chosen);
    }
    for (size_t k = 0; k < MAX_CHOSEN && chosen[k].gain > -INFINITY; k++)
        add_variants(hood, bank, &chosen[k]);
}
