#include "search/formulas/identity.h"

#include <math.h>
#include <string.h>

/* Ignoring this many of the 52 mantissa bits compares values to a relative 1.5e-11. */
enum { IGNORED_BITS = 16 };
/* A relative difference this small on every row is rounding error, and is taken as 0. */
static const double CANCELLED = 1e-13;

enum { TAG_PLUS = MS_OP_COUNT, TAG_MINUS, TAG_SUM, TAG_RECIPROCAL };

/* A function up to its sign, and the sign: 0 where the parameters can absorb one. */
typedef struct key {
    uint64_t magnitude;
    int sign;
} key;

/* The product sign * values * parametric factors. Hashes are summed, so order is irrelevant. */
typedef struct product {
    const double *values; /* NULL for 1 */
    uint64_t factors;
    uint64_t reciprocals; /* the `factors` of the reciprocal */
    int sign;
    bool scaled; /* one factor is a lone parameter */
} product;

/* The sum of a parameter-free addend and the terms that contain parameters. */
typedef struct form {
    const double *addend; /* NULL for 0 */
    size_t term_count;
    product term;     /* used if term_count is 1 */
    uint64_t terms;   /* the summed hashes, if term_count > 1 */
    uint64_t negated; /* the `terms` of the negation */
} form;

typedef struct normaliser {
    const ms_kernels *kernels;
    size_t rows;
    bool oriented;
    double *addend; /* storage for the form being made */
    double *factor;
    double *temporary;
    bool degenerate;
} normaliser;

/* The finaliser of SplitMix64 (Steele, Lea & Flood 2014). */
static uint64_t mix(uint64_t tag, uint64_t bits)
{
    bits += (tag + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static uint64_t mix_pair(uint64_t tag, uint64_t first, uint64_t second)
{
    return mix(tag, mix(tag, first) + second);
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Writes to the temporary vector, with the kernels that fits use. */
static void apply(const normaliser *n, ms_op op, const double *a, const double *b)
{
    if (op == MS_OP_POWABS) {
        apply(n, MS_OP_ABS, a, a);
        apply(n, MS_OP_POW, n->temporary, b);
        return;
    }
    double *const slots[] = {n->temporary, (double *)a, (double *)b};
    const ms_instruction step = {.a = {1, -1}, .b = {2, -1}};
    n->kernels->ops[op].value(&step, slots, n->rows);
}

/* Hashes the function times `sign`. */
static uint64_t signed_hash(key of, int sign)
{
    return mix(of.sign * sign < 0 ? TAG_MINUS : TAG_PLUS, of.magnitude);
}

static bool all_finite(const double *values, size_t rows)
{
    bool finite = true;
    for (size_t i = 0; values && i < rows; i++)
        finite &= isfinite(values[i]);
    return finite;
}

static bool all_equal(const double *values, size_t rows, double wanted)
{
    for (size_t i = 0; i < rows; i++)
        if (values[i] != wanted)
            return false;
    return true;
}

/* The magnitude of all ones is 0, so that as a factor it changes nothing. */
static key key_of_values(const double *values, size_t rows, bool up_to_scale)
{
    size_t first = 0;
    while (values && first < rows && values[first] == 0)
        first++;
    if (!values || first == rows)
        return (key){mix(MS_OP_NUMBER, 0), 0};
    double unit =
        up_to_scale && isfinite(values[first]) ? values[first] : copysign(1, values[first]);
    const uint64_t one = UINT64_C(0x3ff0000000000000);
    key result = {0, unit < 0 ? -1 : 1};
    for (size_t i = 0; i < rows; i++) {
        double value = values[i] / unit + 0.0;
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        bits = (bits - one + (UINT64_C(1) << (IGNORED_BITS - 1))) >> IGNORED_BITS;
        result.magnitude += bits ? mix(i, bits) : 0;
    }
    return result;
}

static key key_of_product(const normaliser *n, product p)
{
    key values = p.values ? key_of_values(p.values, n->rows, p.scaled) : (key){0, 1};
    return (key){p.factors + values.magnitude, p.sign * values.sign};
}

static bool is_product(const form *f)
{
    return f->term_count == 1 && !f->addend;
}

/* The hashes of the terms, and of their negatives. */
static void hash_terms(const normaliser *n, const form *f, uint64_t *terms, uint64_t *negated)
{
    key term = f->term_count == 1 ? key_of_product(n, f->term) : (key){0};
    *terms = f->term_count == 1 ? signed_hash(term, 1) : f->terms;
    *negated = f->term_count == 1 ? signed_hash(term, -1) : f->negated;
}

static key key_of(const normaliser *n, const form *f)
{
    if (is_product(f))
        return key_of_product(n, f->term);
    key addend = key_of_values(f->addend, n->rows, false);
    if (f->term_count == 0)
        return addend;
    uint64_t plus;
    uint64_t minus;
    hash_terms(n, f, &plus, &minus);
    plus += signed_hash(addend, 1);
    minus += signed_hash(addend, -1);
    return (key){mix(TAG_SUM, smaller(plus, minus)), (plus < minus) - (plus > minus)};
}

static product atom(uint64_t magnitude, int sign)
{
    return (product){
        .factors = magnitude, .reciprocals = mix(TAG_RECIPROCAL, magnitude), .sign = sign};
}

static form form_of(product term)
{
    return (form){.term_count = 1, .term = term};
}

static product product_of(const normaliser *n, const form *f)
{
    if (is_product(f))
        return f->term;
    if (f->term_count == 0)
        return (product){.values = f->addend, .sign = 1};
    key full = key_of(n, f);
    return atom(full.magnitude, full.sign);
}

static bool is_zero(const form *f)
{
    return f->term_count == 0 && !f->addend;
}

/* Inverts `p` into the temporary vector. Returns false if that is not finite on some row. */
static bool invert(const normaliser *n, product *p)
{
    if (!all_finite(p->values, n->rows))
        return false;
    if (p->values)
        apply(n, MS_OP_INV, p->values, p->values);
    *p = (product){p->values ? n->temporary : NULL, p->reciprocals, p->factors, p->sign, p->scaled};
    return all_finite(p->values, n->rows);
}

/* Copies the temporary vector to its storage, which an operand may have occupied until now. */
static const double *store_temporary(const normaliser *n, double *buffer)
{
    return memcpy(buffer, n->temporary, n->rows * sizeof *buffer);
}

/* Stores a + sign * b as the form's addend, or returns NULL if it cancels to 0. */
static const double *add_values(const normaliser *n, const double *a, const double *b, int sign)
{
    bool cancels = true;
    for (size_t i = 0; i < n->rows; i++) {
        double first = a ? a[i] : 0;
        n->addend[i] = first + (b ? sign * b[i] : 0);
        cancels &= fabs(n->addend[i]) <= CANCELLED * fabs(first) && isfinite(first);
    }
    return cancels ? NULL : n->addend;
}

static form of_values(normaliser *n, ms_op op, const form *a, const form *b)
{
    form result = {0};
    if (op == MS_OP_ADD || op == MS_OP_SUB) {
        result.addend = add_values(n, a->addend, b->addend, op == MS_OP_ADD ? 1 : -1);
    } else {
        /* No operand has a factor, so that vector is free to hold zeros. */
        const double *zeros = memset(n->factor, 0, n->rows * sizeof *n->factor);
        apply(n, op, a->addend ? a->addend : zeros, b->addend ? b->addend : zeros);
        result.addend = all_equal(n->temporary, n->rows, 0) ? NULL : store_temporary(n, n->addend);
    }
    for (size_t i = 0; result.addend && i < n->rows; i++)
        n->degenerate |= isnan(result.addend[i]);
    return result;
}

static form of_sum(const normaliser *n, const form *a, const form *b, int sign)
{
    form sum = {.term_count = a->term_count + b->term_count};
    if (sum.term_count > 1) {
        uint64_t added[2];
        hash_terms(n, a, &sum.terms, &sum.negated);
        hash_terms(n, b, &added[0], &added[1]);
        sum.terms += added[sign < 0];
        sum.negated += added[sign > 0];
    } else if (a->term_count == 1) {
        sum.term = a->term;
    } else {
        sum.term = b->term;
        sum.term.sign *= sign;
        if (sum.term.values)
            sum.term.values = memmove(n->factor, sum.term.values, n->rows * sizeof *n->factor);
    }
    sum.addend = add_values(n, a->addend, b->addend, sign);
    return sum;
}

/* Returns false if reassociation is unsafe, since it could multiply 0 by infinity. */
static bool multiply(const normaliser *n, product a, product b, bool divides, form *result)
{
    if (divides && !invert(n, &b))
        return false;
    product p = {NULL, a.factors + b.factors, a.reciprocals + b.reciprocals, a.sign * b.sign,
                 a.scaled || b.scaled};
    if (a.values || b.values) {
        for (size_t i = 0; i < n->rows; i++)
            n->temporary[i] = (a.values ? a.values[i] : 1) * (b.values ? b.values[i] : 1);
        if (!all_finite(n->temporary, n->rows))
            return false;
        p.values = store_temporary(n, n->factor);
    }
    *result = form_of(p);
    return true;
}

/* |a|^b is |1/a|^-b, and its reciprocal is |a|^-b. */
static form of_power(const normaliser *n, const form *a, const form *b)
{
    key exponent = key_of(n, b);
    uint64_t base = key_of(n, a).magnitude;
    product inverse = product_of(n, a);
    bool invertible = !is_zero(a) && invert(n, &inverse);
    uint64_t other_base = invertible ? key_of_product(n, inverse).magnitude : 0;
    uint64_t hashes[2];
    for (int side = 0; side < 2; side++) {
        int sign = side == 0 ? 1 : -1;
        uint64_t own = mix_pair(MS_OP_POWABS, base, signed_hash(exponent, sign));
        uint64_t other = mix_pair(MS_OP_POWABS, other_base, signed_hash(exponent, -sign));
        hashes[side] = invertible ? smaller(own, other) : own;
    }
    return form_of((product){.factors = hashes[0], .reciprocals = hashes[1], .sign = 1});
}

static bool is_even(ms_op op)
{
    return op == MS_OP_ABS || op == MS_OP_SQUARE || op == MS_OP_COS || op == MS_OP_COSH ||
           op == MS_OP_LOGABS || op == MS_OP_SQRTABS;
}

static bool is_odd(ms_op op)
{
    return op == MS_OP_CBRT || op == MS_OP_CUBE || op == MS_OP_SIGN || op == MS_OP_SIN ||
           op == MS_OP_TAN || op == MS_OP_ASIN || op == MS_OP_ATAN || op == MS_OP_SINH ||
           op == MS_OP_TANH || op == MS_OP_ASINH || op == MS_OP_ATANH || op == MS_OP_ERF;
}

static form of_unary(const normaliser *n, ms_op op, const form *a)
{
    form result;
    if (op == MS_OP_NEG)
        return of_sum(n, &(form){0}, a, -1);
    if (op == MS_OP_INV && multiply(n, (product){.sign = 1}, product_of(n, a), true, &result))
        return result;
    key operand = key_of(n, a);
    if (is_even(op) || is_odd(op))
        return form_of(atom(mix(op, operand.magnitude), is_odd(op) ? operand.sign : 1));
    result = form_of(atom(mix(op, signed_hash(operand, 1)), 1));
    if (op == MS_OP_EXP)
        result.term.reciprocals = mix(op, signed_hash(operand, -1));
    return result;
}

static form of_binary(normaliser *n, ms_op op, const form *a, const form *b)
{
    form result;
    bool finite = all_finite(a->addend, n->rows) && all_finite(b->addend, n->rows);
    if (finite && (op == MS_OP_ADD || op == MS_OP_SUB))
        return of_sum(n, a, b, op == MS_OP_ADD ? 1 : -1);
    if (op == MS_OP_MUL || op == MS_OP_DIV) {
        n->degenerate |= is_zero(a) || (op == MS_OP_MUL && is_zero(b));
        if (!is_zero(b) &&
            multiply(n, product_of(n, a), product_of(n, b), op == MS_OP_DIV, &result))
            return result;
    }
    if (op == MS_OP_POWABS) {
        n->degenerate |=
            is_zero(b) || (a->term_count == 0 && a->addend && all_equal(a->addend, n->rows, 1));
        return of_power(n, a, b);
    }
    return form_of(
        atom(mix_pair(op, signed_hash(key_of(n, a), 1), signed_hash(key_of(n, b), 1)), 1));
}

static form of_parameter(const normaliser *n)
{
    product lone = atom(mix(MS_OP_PARAMETER, 0), 0);
    lone.scaled = true;
    if (!n->oriented)
        lone.reciprocals = lone.factors;
    return form_of(lone);
}

static bool normalise(const ms_identifier *identifier, const ms_tree *tree, bool oriented,
                      uint64_t *hash)
{
    size_t stride = ms_round_up(identifier->rows, MS_LANES);
    normaliser n = {.kernels = identifier->kernels,
                    .rows = identifier->rows,
                    .oriented = oriented,
                    .temporary = identifier->buffer};
    form stack[MS_TREE_MAX_PARAMETERS];
    size_t depth = 0;
    for (size_t i = 0; i < tree->size && !n.degenerate; i++) {
        ms_op op = ms_tree_op(tree, i);
        int arity = ms_op_arity(op);
        depth -= (size_t)arity;
        n.addend = identifier->buffer + (2 * depth + 1) * stride;
        n.factor = n.addend + stride;
        form *a = &stack[depth++];
        const form *b = arity == 2 ? a + 1 : a;
        if (op == MS_OP_VARIABLE)
            *a = (form){.addend = identifier->variables[tree->nodes[i] - MS_TREE_FIRST_VARIABLE]};
        else if (op == MS_OP_PARAMETER)
            *a = of_parameter(&n);
        else if (a->term_count + b->term_count == 0)
            *a = of_values(&n, op, a, b);
        else
            *a = arity == 1 ? of_unary(&n, op, a) : of_binary(&n, op, a, b);
    }
    if (n.degenerate || depth == 0)
        return false;
    *hash = signed_hash(key_of(&n, &stack[0]), 1);
    return true;
}

ms_status ms_identifier_init(ms_identifier *identifier, ms_task *task, size_t size, size_t rows,
                             const double *const *variables, ms_arena *arena)
{
    *identifier =
        (ms_identifier){.kernels = ms_kernels_at(0), .rows = rows, .variables = variables};
    /* Each stack entry has an addend and a factor; one more vector holds temporary results. */
    MS_ALLOC(task, arena, identifier->buffer, (size + 2) * ms_round_up(rows, MS_LANES));
    return MODSEL_OK;
}

bool ms_identify(const ms_identifier *identifier, const ms_tree *tree, ms_identity *identity)
{
    if (!normalise(identifier, tree, false, &identity->function))
        return false;
    identity->orientation = identity->function;
    return ms_tree_parameters(tree) == 0 ||
           normalise(identifier, tree, true, &identity->orientation);
}
