#include "search/discover/archive.h"

#include "base/random.h"
#include "numeric/sort.h"

#include <math.h>
#include <stdlib.h>

/* Scores this close differ only by rounding, so the smaller tree represents the curve. */
static const double TIE = 1e-6;

enum { WORD_BITS = 64, VARIABLE_WORDS = MS_DISCOVERY_MAX_VARIABLES / WORD_BITS };

typedef struct variable_set {
    uint64_t words[VARIABLE_WORDS];
} variable_set;

static variable_set variables_of(const ms_draft *draft)
{
    variable_set set = {0};
    for (const ms_node *node = draft->nodes; node < draft->nodes + draft->size; node++)
        if (node->op == MS_OP_VARIABLE)
            set.words[node->index / WORD_BITS] |= UINT64_C(1) << node->index % WORD_BITS;
    return set;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return ms_hash(hash, &value, sizeof value);
}

/* For a sum or a product, `operands` is the total of the keys of all its terms or factors. */
typedef struct subtree_key {
    ms_op op;
    uint64_t operands;
} subtree_key;

static uint64_t key_within(subtree_key subtree, ms_op parent)
{
    return subtree.op == parent ? subtree.operands : mix(subtree.op, subtree.operands);
}

uint64_t ms_draft_key(const ms_draft *draft)
{
    subtree_key stack[MS_DRAFT_MAX_SIZE] = {0};
    size_t depth = 0;
    for (const ms_node *node = draft->nodes; node < draft->nodes + draft->size; node++) {
        int arity = ms_op_arity(node->op);
        depth -= (size_t)arity;
        subtree_key *top = &stack[depth++];
        uint64_t operands = node->op == MS_OP_VARIABLE ? node->index : 0;
        if (node->op == MS_OP_NUMBER)
            operands = ms_hash(0, &node->value, sizeof node->value);
        else if (node->op == MS_OP_ADD || node->op == MS_OP_MUL)
            operands = key_within(top[0], node->op) + key_within(top[1], node->op);
        else
            for (int a = 0; a < arity; a++)
                operands = mix(operands, key_within(top[a], MS_OP_COUNT));
        *top = (subtree_key){node->op, operands};
    }
    return key_within(stack[0], MS_OP_COUNT);
}

uint64_t ms_draft_shape(const ms_draft *draft)
{
    ms_op_set functions = 0;
    for (size_t i = 0; i < draft->size; i++)
        if (draft->nodes[i].op != MS_OP_SUB && draft->nodes[i].op != MS_OP_MUL)
            functions |= ms_op_bit(draft->nodes[i].op);
    variable_set variables = variables_of(draft);
    uint64_t shape = mix(draft->size, ms_draft_values(draft, NULL));
    return ms_hash(ms_hash(shape, &functions, sizeof functions), &variables, sizeof variables);
}

static ms_tried_tree *find_tried(const ms_archive *archive, uint64_t key)
{
    ms_hash_probe probe = {.hash = (uint32_t)key};
    while (ms_hash_table_next(&archive->tried_index, &probe))
        if (archive->tried.items[probe.item].key == key)
            return &archive->tried.items[probe.item];
    return NULL;
}

double ms_archive_tried(const ms_archive *archive, uint64_t key)
{
    const ms_tried_tree *tried = find_tried(archive, key);
    return tried ? tried->nll : NAN;
}

ms_status ms_archive_record(ms_archive *archive, ms_task *task, ms_tried_tree tried)
{
    ms_tried_tree *earlier = find_tried(archive, tried.key);
    if (earlier) {
        earlier->nll = fmin(earlier->nll, tried.nll);
        return MODSEL_OK;
    }
    MS_PUSH(task, archive->arena, &archive->tried, tried);
    MS_TRY(
        ms_hash_table_reserve(task, archive->arena, &archive->tried_index, archive->tried.count));
    ms_hash_table_add(&archive->tried_index, (uint32_t)tried.key);
    return MODSEL_OK;
}

/* Two spellings of one curve differ in nll only if the residuals are those of rounding. A longer
 * one has then fitted that rounding, unless it gains over a nat for each row. */
static bool represents_curve(const ms_archive *archive, const ms_fitted_draft *own,
                             const ms_fitted_draft *other)
{
    double gain = other->fit.score - own->fit.score;
    double difference = fabs(other->fit.nll - own->fit.nll);
    bool fits_rounding = difference > 1 && difference < (double)archive->rows &&
                         own->draft.size != other->draft.size;
    return fabs(gain) > TIE && !fits_rounding ? gain > 0 : own->draft.size < other->draft.size;
}

ms_status ms_archive_add(ms_archive *archive, ms_task *task, const ms_fitted_draft *fitted)
{
    if (!isfinite(fitted->fit.score))
        return MODSEL_OK;
    for (size_t i = 0; i < archive->count; i++) {
        ms_fitted_draft *old = &archive->items[i];
        if (!ms_fingerprints_match(&old->fit.curve, &fitted->fit.curve))
            continue;
        if (represents_curve(archive, fitted, old))
            *old = *fitted;
        return MODSEL_OK;
    }
    MS_PUSH(task, archive->arena, archive, *fitted);
    return MODSEL_OK;
}

static int by_score(const void *first, const void *second)
{
    const ms_fitted_draft *a = first, *b = second;
    if (a->fit.score != b->fit.score)
        return MS_COMPARE(a->fit.score, b->fit.score);
    return a->draft.size != b->draft.size
               ? MS_COMPARE(a->draft.size, b->draft.size)
               : MS_COMPARE(a->fit.curve.projections[0], b->fit.curve.projections[0]);
}

void ms_archive_prune(ms_archive *archive, size_t overall, size_t of_each_size)
{
    if (archive->count > 0)
        qsort(archive->items, archive->count, sizeof *archive->items, by_score);
    size_t seen[MS_DRAFT_MAX_SIZE + 1] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < archive->count; i++)
        if (seen[archive->items[i].draft.size]++ < of_each_size || i < overall)
            archive->items[kept++] = archive->items[i];
    archive->count = kept;
}

/* Returns the log of the number of ways to extend `part` to a set as large as `whole`, or 0 if it
 * is no part of that. */
static double choice_length(variable_set part, variable_set whole, size_t variable_count)
{
    size_t shared = 0, added = 0;
    for (size_t w = 0; w < VARIABLE_WORDS; w++) {
        if (part.words[w] & ~whole.words[w])
            return 0;
        shared += (size_t)__builtin_popcountll(part.words[w]);
        added += (size_t)__builtin_popcountll(whole.words[w] & ~part.words[w]);
    }
    double length = 0;
    for (size_t k = 0; k < added; k++)
        length += log((double)(variable_count - shared - k) / (double)(k + 1));
    return length;
}

void ms_archive_drop_chance_variables(ms_archive *archive, size_t variable_count)
{
    size_t kept = 0;
    for (size_t i = 0; i < archive->count; i++) {
        const ms_fitted_draft *own = &archive->items[i];
        variable_set variables = variables_of(&own->draft);
        double longest = (double)own->draft.size * log((double)variable_count + 1);
        bool by_chance = false;
        for (size_t j = i + 1; j < archive->count && !by_chance; j++) {
            double lead = archive->items[j].fit.score - own->fit.score;
            if (lead >= longest)
                break;
            by_chance = lead < choice_length(variables_of(&archive->items[j].draft), variables,
                                             variable_count);
        }
        if (!by_chance)
            archive->items[kept++] = *own;
    }
    archive->count = kept;
}
