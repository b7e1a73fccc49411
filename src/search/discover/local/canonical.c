#include "search/discover/local/canonical.h"

#include "expr/kernels/kernels.h"

#include <math.h>
#include <string.h>

enum { MAX_TERMS = 14, MAX_FACTORS = 10, MAX_PRODUCTS = 160, MAX_BASES = 96 };

typedef struct constant {
    double value;
    bool is_free;
} constant;

typedef struct sum {
    size_t count;
    struct product *terms[MAX_TERMS];
} sum;

/* A variable, a sum (MS_OP_ADD) or a function. */
typedef struct base {
    ms_op op;
    uint32_t variable;
    sum operands[2];
} base;

typedef struct factor {
    base *base;
    constant exponent;
} factor;

typedef struct product {
    constant coefficient;
    size_t count;
    factor factors[MAX_FACTORS];
} product;

typedef struct workspace {
    product products[MAX_PRODUCTS];
    base bases[MAX_BASES];
    size_t product_count, base_count;
    ms_op_set operators;
    ms_draft *out;
    bool failed;
} workspace;

static const constant ONE = {1, false};

static constant times(constant a, constant b)
{
    return (constant){a.value * b.value, a.is_free || b.is_free};
}

static constant plus(constant a, constant b)
{
    return (constant){a.value + b.value, a.is_free || b.is_free};
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U + 1;
    return hash ^ hash >> 29;
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* These hashes ignore the order of terms and factors. With `exact`, they cover parameters' values,
 * and stand for equality. */
static uint64_t sum_hash(const sum *s, bool exact);

static uint64_t constant_hash(constant c, bool exact)
{
    return c.is_free && !exact ? 1 : bits_of(c.value);
}

static uint64_t base_hash(const base *b, bool exact)
{
    if (b->op == MS_OP_VARIABLE)
        return b->variable + 1;
    return mix(mix(b->op, sum_hash(&b->operands[0], exact)), sum_hash(&b->operands[1], exact));
}

static uint64_t factors_hash(const product *p, bool exact)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < p->count; i++)
        hash += mix(mix(0, base_hash(p->factors[i].base, exact)),
                    constant_hash(p->factors[i].exponent, exact));
    return hash;
}

static uint64_t sum_hash(const sum *s, bool exact)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < s->count; i++)
        hash +=
            mix(factors_hash(s->terms[i], exact), constant_hash(s->terms[i]->coefficient, exact));
    return hash;
}

/* has_room() keeps enough items spare for any one step. */
static product *new_product(workspace *w, constant coefficient)
{
    product *p = &w->products[w->product_count++];
    p->coefficient = coefficient;
    p->count = 0;
    return p;
}

static product *new_power(workspace *w, ms_op op, uint32_t variable, sum first, sum second)
{
    base *b = &w->bases[w->base_count++];
    *b = (base){op, variable, {first, second}};
    product *p = new_product(w, ONE);
    p->factors[p->count++] = (factor){b, ONE};
    return p;
}

static sum sum_of(product *p)
{
    return (sum){1, {p}};
}

static bool is_constant(const sum *s)
{
    return s->count == 1 && s->terms[0]->count == 0;
}

static bool is_single(const product *p, ms_op op)
{
    return p->count == 1 && p->factors[0].base->op == op && p->factors[0].exponent.value == 1 &&
           !p->factors[0].exponent.is_free;
}

static size_t count_fixed(const sum *s)
{
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++)
        count += !s->terms[i]->coefficient.is_free;
    return count;
}

static void add_term(workspace *w, sum *s, product *p)
{
    if (p->coefficient.value == 0 && !p->coefficient.is_free)
        return;
    if (is_single(p, MS_OP_ADD)) {
        const sum *inner = &p->factors[0].base->operands[0];
        bool is_sign = !p->coefficient.is_free && fabs(p->coefficient.value) == 1;
        if (is_sign || count_fixed(inner) <= 1) {
            for (size_t i = 0; i < inner->count; i++) {
                inner->terms[i]->coefficient = times(inner->terms[i]->coefficient, p->coefficient);
                add_term(w, s, inner->terms[i]);
            }
            return;
        }
    }
    uint64_t hash = factors_hash(p, true);
    for (size_t i = 0; i < s->count; i++) {
        if (factors_hash(s->terms[i], true) == hash) {
            s->terms[i]->coefficient = plus(s->terms[i]->coefficient, p->coefficient);
            if (s->terms[i]->coefficient.value == 0)
                s->terms[i] = s->terms[--s->count];
            return;
        }
    }
    if (s->count == MAX_TERMS)
        w->failed = true;
    else
        s->terms[s->count++] = p;
}

static void multiply_by(workspace *w, product *p, factor f)
{
    uint64_t hash = base_hash(f.base, true);
    for (size_t i = 0; i < p->count; i++) {
        factor *old = &p->factors[i];
        if (f.base->op == MS_OP_EXP && old->base->op == MS_OP_EXP) { /* their exponents are 1 */
            sum *argument = &old->base->operands[0];
            for (size_t t = 0; t < f.base->operands[0].count; t++)
                add_term(w, argument, f.base->operands[0].terms[t]);
            if (argument->count == 0)
                *old = p->factors[--p->count];
            return;
        }
        if (base_hash(old->base, true) == hash) {
            old->exponent = plus(old->exponent, f.exponent);
            if (old->exponent.value == 0)
                *old = p->factors[--p->count];
            return;
        }
    }
    if (p->count == MAX_FACTORS)
        w->failed = true;
    else
        p->factors[p->count++] = f;
}

static void multiply(workspace *w, product *p, const product *q)
{
    p->coefficient = times(p->coefficient, q->coefficient);
    for (size_t i = 0; i < q->count; i++)
        multiply_by(w, p, q->factors[i]);
}

static product *raise_to(product *p, constant exponent)
{
    p->coefficient.is_free |= exponent.is_free && p->coefficient.value != 1;
    p->coefficient.value = pow(p->coefficient.value, exponent.value);
    if (exponent.value == 0)
        p->count = 0;
    for (size_t i = 0; i < p->count; i++) {
        factor *f = &p->factors[i];
        sum *argument = &f->base->operands[0];
        if (f->base->op != MS_OP_EXP)
            f->exponent = times(f->exponent, exponent);
        else
            for (size_t t = 0; t < argument->count; t++)
                argument->terms[t]->coefficient = times(argument->terms[t]->coefficient, exponent);
    }
    return p;
}

/* Turns a*(b*x + c) and a*(b*x + 1) into a*(x + c), which is shorter. */
static void drop_inner_scales(product *p)
{
    for (size_t i = 0; i < p->count; i++) {
        if (p->factors[i].base->op != MS_OP_ADD)
            continue;
        const sum *s = &p->factors[i].base->operands[0];
        product *pivot = NULL;
        bool is_redundant = true;
        for (size_t t = 0; t < s->count; t++) {
            product *term = s->terms[t];
            if (!term->coefficient.is_free)
                is_redundant &= term->count == 0 && p->coefficient.is_free;
            else if (term->count &&
                     (!pivot || factors_hash(term, false) < factors_hash(pivot, false)))
                pivot = term;
        }
        if (!is_redundant || !pivot)
            continue;
        double scale = fabs(pivot->coefficient.value);
        for (size_t t = 0; t < s->count; t++)
            s->terms[t]->coefficient =
                (constant){s->terms[t]->coefficient.value / scale, s->terms[t] != pivot};
        p->coefficient =
            times(p->coefficient, (constant){pow(scale, p->factors[i].exponent.value), true});
    }
}

static bool has_room(workspace *w)
{
    w->failed |= w->product_count + 16 > MAX_PRODUCTS || w->base_count + 8 > MAX_BASES;
    return !w->failed;
}

/* Turns a*x - a*y into a*(x - y). */
static void tie_coefficients(workspace *w, sum *s)
{
    for (size_t i = 0; i < s->count; i++) {
        for (size_t j = s->count; j-- > i + 1;) {
            constant a = s->terms[i]->coefficient, b = s->terms[j]->coefficient;
            if (!a.is_free || !b.is_free || fabs(a.value) != fabs(b.value) || !has_room(w))
                continue;
            sum pair = {0};
            s->terms[i]->coefficient = ONE;
            s->terms[j]->coefficient = (constant){b.value == a.value ? 1 : -1, false};
            add_term(w, &pair, s->terms[i]);
            add_term(w, &pair, s->terms[j]);
            w->failed |= pair.count < 2;
            s->terms[i] = new_power(w, MS_OP_ADD, 0, pair, (sum){0});
            s->terms[i]->coefficient = a;
            s->terms[j] = s->terms[--s->count];
        }
    }
}

/* Returns the power of `f`'s base that divides every term, or 0. */
static double common_exponent(const sum *s, factor f)
{
    uint64_t hash = base_hash(f.base, true);
    double common = f.exponent.value;
    for (size_t t = 1; t < s->count && common != 0; t++) {
        double exponent = 0;
        for (size_t i = 0; i < s->terms[t]->count; i++)
            if (base_hash(s->terms[t]->factors[i].base, true) == hash)
                exponent = s->terms[t]->factors[i].exponent.value;
        if (exponent * common <= 0 ||
            (exponent != common && (f.exponent.is_free || exponent != round(exponent))))
            return 0;
        common = fabs(exponent) < fabs(common) ? exponent : common;
    }
    return common;
}

/* Writes a sum as one product, with its terms' common factors taken out. */
static product *as_product(workspace *w, sum s)
{
    tie_coefficients(w, &s);
    if (s.count <= 1)
        return s.count ? s.terms[0] : new_product(w, (constant){0, false});
    product *common = new_product(w, ONE);
    for (size_t i = s.terms[0]->count; i-- > 0;) {
        factor f = s.terms[0]->factors[i];
        /* Powers of a sum or function would share its constants between two places. */
        f.exponent.value = f.base->op == MS_OP_VARIABLE ? common_exponent(&s, f) : 0;
        if (f.exponent.value == 0)
            continue;
        multiply_by(w, common, f);
        f.exponent.value = -f.exponent.value;
        for (size_t t = 0; t < s.count; t++)
            multiply_by(w, s.terms[t], f);
    }
    sum rest = {0};
    for (size_t t = 0; t < s.count; t++) {
        drop_inner_scales(s.terms[t]);
        add_term(w, &rest, s.terms[t]);
    }
    w->failed |= rest.count < 2;
    multiply(w, common, new_power(w, MS_OP_ADD, 0, rest, (sum){0}));
    return common;
}

/* Finishes a sum that is a function's argument or the whole tree. */
static sum finish(workspace *w, sum s)
{
    product *p = as_product(w, s);
    if (!is_single(p, MS_OP_ADD))
        drop_inner_scales(p);
    sum finished = {0};
    add_term(w, &finished, p);
    if (finished.count == 0)
        finished = sum_of(new_product(w, (constant){0, false}));
    return finished;
}

/* Takes constant terms and logarithms out of the argument. */
static product *exponential(workspace *w, sum argument)
{
    product *p = new_product(w, ONE);
    sum rest = {0};
    for (size_t t = 0; t < argument.count && has_room(w); t++) {
        product *term = argument.terms[t];
        constant c = term->coefficient;
        if (term->count == 0)
            p->coefficient = times(p->coefficient, (constant){exp(c.value), true});
        else if (is_single(term, MS_OP_LOG))
            multiply(w, p, raise_to(as_product(w, term->factors[0].base->operands[0]), c));
        else
            add_term(w, &rest, term);
    }
    if (rest.count && has_room(w))
        multiply(w, p, new_power(w, MS_OP_EXP, 0, finish(w, rest), (sum){0}));
    return p;
}

static product *function(workspace *w, ms_op op, sum first, sum second)
{
    bool is_binary = ms_op_arity(op) == 2;
    first = finish(w, first);
    second = is_binary ? finish(w, second) : first;
    if (!is_constant(&first) || !is_constant(&second))
        return new_power(w, op, 0, first, is_binary ? second : (sum){0});
    double value = ms_kernels_apply(ms_kernels_at(0), op, first.terms[0]->coefficient.value,
                                    second.terms[0]->coefficient.value);
    return new_product(w, (constant){value, true});
}

static product *apply(workspace *w, ms_node node, sum first, sum second)
{
    static const double exponents[MS_OP_COUNT] = {
        [MS_OP_SQRT] = 0.5, [MS_OP_SQUARE] = 2, [MS_OP_CUBE] = 3, [MS_OP_INV] = -1};
    if (exponents[node.op] != 0)
        return raise_to(as_product(w, first), (constant){exponents[node.op], false});
    if (node.op == MS_OP_POW && is_constant(&second))
        return raise_to(as_product(w, first), second.terms[0]->coefficient);
    switch (node.op) {
    case MS_OP_NUMBER:
    case MS_OP_PARAMETER:
        return new_product(w, (constant){node.value, node.op == MS_OP_PARAMETER});
    case MS_OP_PI:
        return new_product(w, (constant){M_PI, true});
    case MS_OP_VARIABLE:
        return new_power(w, MS_OP_VARIABLE, node.index, first, second);
    case MS_OP_EXP:
        return exponential(w, first);
    case MS_OP_NEG:
    case MS_OP_MUL:
    case MS_OP_DIV: {
        product *p = as_product(w, first);
        product *q =
            node.op == MS_OP_NEG ? new_product(w, (constant){-1, false}) : as_product(w, second);
        multiply(w, p, node.op == MS_OP_DIV ? raise_to(q, (constant){-1, false}) : q);
        return p;
    }
    default:
        w->failed |= !ms_kernels_at(0)->ops[node.op].value || node.op == MS_OP_PAIR;
        return w->failed ? new_product(w, ONE) : function(w, node.op, first, second);
    }
}

static bool allows(const workspace *w, ms_op op)
{
    return w->operators >> op & 1;
}

static void put(workspace *w, ms_node node)
{
    w->failed |= w->out->size == MS_DRAFT_MAX_SIZE || !isfinite(node.value) ||
                 (ms_op_arity(node.op) > 0 && !allows(w, node.op));
    if (!w->failed)
        w->out->nodes[w->out->size++] = node;
}

static void put_op(workspace *w, ms_op op)
{
    put(w, (ms_node){.op = op});
}

/* Folding can leave a fixed number with many digits, which is shorter as a parameter. */
static void put_constant(workspace *w, constant c)
{
    bool is_free = c.is_free || fabs(c.value) > 1000 || 4 * c.value != round(4 * c.value);
    put(w, (ms_node){.op = is_free ? MS_OP_PARAMETER : MS_OP_NUMBER, .value = c.value});
}

static void put_sum(workspace *w, const sum *s);

static void put_base(workspace *w, const base *b)
{
    if (b->op == MS_OP_VARIABLE) {
        put(w, (ms_node){.op = MS_OP_VARIABLE, .index = b->variable});
        return;
    }
    put_sum(w, &b->operands[0]);
    if (b->operands[1].count)
        put_sum(w, &b->operands[1]);
    if (b->op != MS_OP_ADD)
        put_op(w, b->op);
}

/* Raises the nodes from `first` on. */
static void put_exponent(workspace *w, size_t first, constant exponent)
{
    double fixed = exponent.is_free ? NAN : exponent.value;
    ms_op op = fixed == 2     ? MS_OP_SQUARE
               : fixed == 3   ? MS_OP_CUBE
               : fixed == 0.5 ? MS_OP_SQRT
                              : MS_OP_POW;
    if (fixed == 1)
        return;
    if (op != MS_OP_POW && allows(w, op)) {
        put_op(w, op);
    } else if (!allows(w, MS_OP_POW) && fixed > 1 && fixed == round(fixed)) {
        size_t end = w->out->size;
        for (int copies = 1; copies < fixed && !w->failed; copies++) {
            for (size_t i = first; i < end; i++)
                put(w, w->out->nodes[i]);
            put_op(w, MS_OP_MUL);
        }
    } else {
        put_constant(w, exponent);
        put_op(w, MS_OP_POW);
    }
}

static uint64_t factor_order(const factor *f)
{
    return base_hash(f->base, false) >> 1 | (uint64_t)(f->exponent.value < 0) << 63;
}

/* Writes factor `i` with the later ones whose exponents equal its own up to sign, as in (x/y)^2. */
static void put_group(workspace *w, const product *p, size_t i, bool *done)
{
    constant exponent = p->factors[i].exponent;
    size_t first = w->out->size;
    bool is_plain = !exponent.is_free && fabs(exponent.value) == 1;
    put_base(w, p->factors[i].base);
    for (size_t j = i + 1; j < p->count && !is_plain; j++) {
        constant other = p->factors[j].exponent;
        if (fabs(other.value) != fabs(exponent.value) || other.is_free != exponent.is_free)
            continue;
        done[j] = true;
        put_base(w, p->factors[j].base);
        put_op(w, other.value == exponent.value ? MS_OP_MUL : MS_OP_DIV);
    }
    exponent.value = exponent.is_free ? exponent.value : fabs(exponent.value);
    put_exponent(w, first, exponent);
}

static void put_product(workspace *w, product *p, constant coefficient)
{
    for (size_t i = 1; i < p->count; i++) {
        for (size_t j = i; j > 0 && factor_order(&p->factors[j]) < factor_order(&p->factors[j - 1]);
             j--) {
            factor swapped = p->factors[j];
            p->factors[j] = p->factors[j - 1];
            p->factors[j - 1] = swapped;
        }
    }
    bool done[MAX_FACTORS] = {0};
    bool started = coefficient.is_free || coefficient.value != 1 || p->count == 0;
    /* A number that suited one tree would bias the fits of all its descendants. */
    coefficient.is_free |= fabs(coefficient.value) != 1;
    if (started)
        put_constant(w, coefficient);
    for (size_t i = 0; i < p->count; i++) {
        if (done[i])
            continue;
        bool divides = p->factors[i].exponent.value < 0 && !p->factors[i].exponent.is_free;
        if (divides && !started)
            put_constant(w, ONE);
        put_group(w, p, i, done);
        if (started || divides)
            put_op(w, divides ? MS_OP_DIV : MS_OP_MUL);
        started = true;
    }
}

static bool is_subtracted(const product *p)
{
    return !p->coefficient.is_free && p->coefficient.value < 0;
}

static void put_sum(workspace *w, const sum *s)
{
    bool done[MAX_TERMS] = {0};
    uint64_t order[MAX_TERMS];
    for (size_t t = 0; t < s->count; t++)
        order[t] = factors_hash(s->terms[t], false) >> 1 | (uint64_t)is_subtracted(s->terms[t])
                                                               << 63;
    w->failed |= s->count == 0;
    for (size_t written = 0; written < s->count && !w->failed; written++) {
        size_t next = s->count;
        for (size_t t = 0; t < s->count; t++)
            if (!done[t] && (next == s->count || order[t] < order[next]))
                next = t;
        done[next] = true;
        constant c = s->terms[next]->coefficient;
        bool subtracts = written && is_subtracted(s->terms[next]) && allows(w, MS_OP_SUB);
        c.value = subtracts ? -c.value : c.value;
        bool negates = !c.is_free && c.value == -1 && s->terms[next]->count && allows(w, MS_OP_NEG);
        put_product(w, s->terms[next], negates ? ONE : c);
        if (negates)
            put_op(w, MS_OP_NEG);
        if (written)
            put_op(w, subtracts ? MS_OP_SUB : MS_OP_ADD);
    }
}

ms_draft ms_canonical_form(const ms_draft *draft, ms_op_set operators)
{
    ms_draft out = {0};
    workspace w; /* too large to clear for every tree */
    w.product_count = w.base_count = 0;
    w.operators = operators;
    w.out = &out;
    w.failed = draft->size == 0;
    sum stack[MS_DRAFT_MAX_SIZE];
    size_t depth = 0;
    for (size_t i = 0; i < draft->size && has_room(&w); i++) {
        ms_node node = draft->nodes[i];
        sum operands[2] = {0};
        for (int k = ms_op_arity(node.op); k-- > 0 && depth > 0;)
            operands[k] = stack[--depth];
        if (node.op == MS_OP_ADD || node.op == MS_OP_SUB) {
            sum total = {0};
            for (int k = 0; k < 2; k++) {
                for (size_t t = 0; t < operands[k].count; t++) {
                    if (k == 1 && node.op == MS_OP_SUB)
                        operands[k].terms[t]->coefficient.value *= -1;
                    add_term(&w, &total, operands[k].terms[t]);
                }
            }
            stack[depth++] = total;
        } else {
            stack[depth++] = sum_of(apply(&w, node, operands[0], operands[1]));
        }
    }
    if (depth == 1 && has_room(&w)) {
        sum whole = finish(&w, stack[0]);
        put_sum(&w, &whole);
    }
    return w.failed ? (ms_draft){0} : ms_draft_of(ms_draft_expr(&out), NULL);
}

uint64_t ms_shape_hash(const ms_draft *draft)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < draft->size; i++) {
        const ms_node *node = &draft->nodes[i];
        hash = mix(mix(hash, node->op), node->op == MS_OP_NUMBER     ? bits_of(node->value)
                                        : node->op == MS_OP_VARIABLE ? node->index
                                                                     : 0);
    }
    return hash;
}
