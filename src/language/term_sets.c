#include "language/term_sets.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

/* Limiting the terms handled while one model is expanded bounds its time and memory. */
enum { MAX_STEPS = 40 * MS_MAX_TERMS };
enum { SCANS_PER_STEP = 32 }; /* scanning a term is far cheaper than making one */

typedef struct ms_pooled_term {
    const uint32_t *atoms; /* ascending */
    uint32_t count;
    uint32_t mark;
} pooled_term;

static ms_status fail_too_many(const ms_term_pool *pool)
{
    return ms_fail(pool->task, MODSEL_ERROR_LIMIT,
                   "the model expands to too many terms (the limit is %d); cross fewer columns",
                   MS_MAX_TERMS);
}

static ms_status count_steps(ms_term_pool *pool, size_t steps)
{
    pool->steps += steps;
    return pool->steps > MAX_STEPS ? fail_too_many(pool) : MODSEL_OK;
}

static uint64_t hash_atom(const ms_atom *atom)
{
    uint64_t hash = (uint64_t)atom->kind + 4 * (uint64_t)atom->degree;
    for (size_t i = 0; i < atom->value.count; i++) {
        const ms_node *node = &atom->value.nodes[i];
        double parts[] = {node->op, node->op == MS_OP_VARIABLE ? node->index : 0,
                          node->op == MS_OP_NUMBER ? node->value : 0};
        hash = ms_hash(hash, parts, sizeof parts);
    }
    return hash;
}

static bool same_atom(const ms_atom *a, const ms_atom *b)
{
    bool same_range =
        isnan(a->lower) ? isnan(b->lower) : a->lower == b->lower && a->upper == b->upper;
    return a->kind == b->kind && a->degree == b->degree && same_range &&
           ms_expr_equal(a->value, b->value);
}

/* Finds the index of the term with these atoms, and adds the term if it is new. A single atom is
 * looked up by its contents, `single`, since it has no id until it is known to be new. */
static ms_status intern(ms_term_pool *pool, const uint32_t *atoms, uint32_t count,
                        const ms_atom *single, uint32_t *term)
{
    if (pool->terms.count >= 2 * (size_t)MS_MAX_TERMS)
        return fail_too_many(pool);
    uint32_t hash =
        (uint32_t)(single ? hash_atom(single) : ms_hash(0, atoms, count * sizeof *atoms));
    for (ms_hash_probe probe = {.hash = hash}; ms_hash_table_next(&pool->index, &probe);) {
        const pooled_term *known = &pool->terms.items[ *term = probe.item];
        if (known->count == count &&
            (single ? same_atom(single, &pool->atoms.items[known->atoms[0]])
                    : memcmp(atoms, known->atoms, count * sizeof *atoms) == 0))
            return MODSEL_OK;
    }
    pooled_term added = {ms_arena_copy(pool->scratch, atoms, count, sizeof *atoms), count, 0};
    MS_NEED(pool->task, added.atoms);
    MS_TRY(ms_hash_table_reserve(pool->task, pool->scratch, &pool->index, pool->terms.count + 1));
    MS_PUSH(pool->task, pool->scratch, &pool->terms, added);
    *term = ms_hash_table_add(&pool->index, hash);
    if (single)
        MS_PUSH(pool->task, pool->scratch, &pool->atoms, *single);
    return MODSEL_OK;
}

ms_status ms_term_set_add_atom(ms_term_pool *pool, ms_term_set *set, ms_atom atom)
{
    uint32_t term;
    atom.id = (uint32_t)pool->atoms.count;
    MS_TRY(count_steps(pool, 1));
    MS_TRY(intern(pool, &atom.id, 1, &atom, &term));
    MS_PUSH(pool->task, pool->scratch, set, term);
    return MODSEL_OK;
}

static ms_status term_union(ms_term_pool *pool, uint32_t first, uint32_t second, uint32_t *term)
{
    const pooled_term *a = &pool->terms.items[first], *b = &pool->terms.items[second];
    uint32_t atoms[2 * MS_MAX_TERM_ATOMS], count = 0;
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count;) {
        uint32_t left = i < a->count ? a->atoms[i] : UINT32_MAX;
        uint32_t right = j < b->count ? b->atoms[j] : UINT32_MAX;
        atoms[count++] = left < right ? left : right;
        i += left <= right;
        j += right <= left;
    }
    if (count > MS_MAX_TERM_ATOMS)
        return ms_fail(pool->task, MODSEL_ERROR_LIMIT, "an interaction may join at most %d terms",
                       MS_MAX_TERM_ATOMS);
    *term = first;
    return count == a->count ? MODSEL_OK : intern(pool, atoms, count, NULL, term);
}

/* Removes duplicates from `set`, and every term in `excluded`. */
static void filter_set(ms_term_pool *pool, ms_term_set *set, ms_term_set excluded)
{
    pool->mark++;
    for (size_t i = 0; i < excluded.count; i++)
        pool->terms.items[excluded.items[i]].mark = pool->mark;
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        pooled_term *term = &pool->terms.items[set->items[i]];
        if (term->mark != pool->mark)
            set->items[kept++] = set->items[i];
        term->mark = pool->mark;
    }
    set->count = kept;
}

ms_status ms_term_set_add(ms_term_pool *pool, ms_term_set *a, ms_term_set b)
{
    MS_TRY(count_steps(pool, b.count));
    for (size_t i = 0; i < b.count; i++)
        MS_PUSH(pool->task, pool->scratch, a, b.items[i]);
    return MODSEL_OK;
}

ms_status ms_term_set_remove(ms_term_pool *pool, ms_term_set *a, ms_term_set b, bool *found)
{
    filter_set(pool, a, (ms_term_set){0});
    const size_t before = a->count;
    filter_set(pool, a, b);
    *found = a->count < before;
    return count_steps(pool, a->count / SCANS_PER_STEP);
}

ms_status ms_term_set_interact(ms_term_pool *pool, ms_term_set *a, ms_term_set b)
{
    MS_TRY(count_steps(pool, a->count * b.count));
    ms_term_set product = {0};
    pool->mark++;
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b.count; j++) {
            uint32_t term;
            MS_TRY(term_union(pool, a->items[i], b.items[j], &term));
            if (pool->terms.items[term].mark != pool->mark)
                MS_PUSH(pool->task, pool->scratch, &product, term);
            pool->terms.items[term].mark = pool->mark;
        }
    *a = product;
    return MODSEL_OK;
}

ms_status ms_term_set_power(ms_term_pool *pool, ms_term_set *a, size_t degree)
{
    filter_set(pool, a, (ms_term_set){0});
    const ms_term_set base = *a;
    for (size_t before = 0; degree > 1 && a->count > before; degree--) {
        before = a->count;
        ms_term_set product = base;
        MS_TRY(ms_term_set_interact(pool, &product, *a));
        *a = product;
    }
    return MODSEL_OK;
}

ms_status ms_term_set_join(ms_term_pool *pool, ms_term_set set, ms_term_set *joined,
                           bool *has_factor)
{
    *joined = (ms_term_set){0};
    *has_factor = false;
    if (set.count == 0)
        return MODSEL_OK;
    uint32_t term = set.items[0];
    for (size_t i = 1; i < set.count; i++)
        MS_TRY(term_union(pool, term, set.items[i], &term));
    const pooled_term *whole = &pool->terms.items[term];
    for (size_t i = 0; i < whole->count; i++)
        *has_factor |= pool->atoms.items[whole->atoms[i]].kind == MS_ATOM_FACTOR;
    MS_PUSH(pool->task, pool->scratch, joined, term);
    return MODSEL_OK;
}

static ms_status make_term(const ms_term_pool *pool, const pooled_term *pooled, ms_arena *arena,
                           ms_term *term)
{
    ms_atom *atoms;
    MS_ALLOC(pool->task, arena, atoms, pooled->count);
    for (size_t i = 0; i < pooled->count; i++)
        atoms[i] = pool->atoms.items[pooled->atoms[i]];
    *term = (ms_term){atoms[0].text, pooled->count, atoms};
    for (size_t i = 1; i < pooled->count; i++)
        MS_NEED(pool->task,
                term->text = ms_arena_printf(arena, "%s:%s", term->text, atoms[i].text));
    return MODSEL_OK;
}

ms_status ms_term_set_finish(ms_term_pool *pool, ms_term_set set, ms_arena *arena, ms_terms *terms)
{
    filter_set(pool, &set, (ms_term_set){0});
    if (set.count > MS_MAX_TERMS)
        return fail_too_many(pool);
    ms_term *items;
    MS_ALLOC(pool->task, arena, items, set.count);
    terms->items = items;
    terms->count = 0;
    for (size_t order = 1; terms->count < set.count; order++)
        for (size_t i = 0; i < set.count; i++) {
            const pooled_term *pooled = &pool->terms.items[set.items[i]];
            if (pooled->count == order)
                MS_TRY(make_term(pool, pooled, arena, &items[terms->count++]));
        }
    return MODSEL_OK;
}
