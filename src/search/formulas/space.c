#include "search/formulas/space.h"

#include "base/random.h"
#include "base/work.h"
#include "language/description.h"
#include "search/formulas/identity.h"
#include "search/formulas/redundancy.h"

#include <math.h>
#include <stdlib.h>

enum { TREES_PER_ITEM = 1024, ITEMS_PER_ROUND = 512 }; /* amortise scheduling */

typedef struct record {
    ms_identity identity;
    ms_tree tree;
} record;

typedef struct records {
    record *items;
    size_t count;
} records;

typedef struct batch_state {
    const ms_space *space;
    size_t size;
    size_t index;
    size_t batch_count;
    size_t join_count;
    ms_text *found;
} batch_state;

static records records_in(const ms_text *text)
{
    return (records){(record *)(void *)text->bytes, text->size / sizeof(record)};
}

static bool commutes(ms_op op)
{
    return op == MS_OP_ADD || op == MS_OP_MUL || op == MS_OP_MIN || op == MS_OP_MAX ||
           op == MS_OP_EQUAL || op == MS_OP_NOT_EQUAL;
}

static double count_trees(const ms_grammar *grammar, size_t size, bool reduced)
{
    double counts[MS_TREE_MAX_SIZE + 1] = {0, (double)grammar->variable_count + 1};
    for (size_t nodes = 2; nodes <= size; nodes++) {
        double pairs = 0;
        for (size_t left = 1; left + 1 < nodes; left++)
            pairs += counts[left] * counts[nodes - 1 - left];
        double equal_pairs = nodes % 2 ? counts[nodes / 2] : 0;
        for (ms_op op = MS_OP_NEG; op < MS_OP_COUNT; op++) {
            size_t arity = (size_t)ms_op_arity(op);
            double ways = arity == 1                ? counts[nodes - 1]
                          : reduced && commutes(op) ? (pairs + equal_pairs) / 2
                                                    : pairs;
            if (grammar->operators >> op & 1)
                counts[nodes] += ways - (reduced && nodes == arity + 1);
        }
    }
    return counts[size];
}

double ms_grammar_trees(const ms_grammar *grammar, size_t size)
{
    return count_trees(grammar, size, false);
}

double ms_grammar_candidates(const ms_grammar *grammar, size_t size)
{
    return count_trees(grammar, size, true);
}

/* A join applies an operator to stored subtrees; joins are numbered by operator, then by the right
 * operand's size. Returns their count, or builds number `wanted` (empty for a mirror image). */
static size_t walk_joins(const ms_space *space, size_t size, size_t wanted, ms_tree *tree)
{
    size_t first = 0;
    for (ms_op_set ops = space->grammar->operators; ops; ops &= ops - 1) {
        ms_op op = ms_op_set_first(ops);
        bool unary = ms_op_arity(op) == 1;
        size_t last = unary ? 0 : commutes(op) ? (size - 1) / 2 : size - 2;
        for (size_t right_size = !unary; right_size <= last; right_size++) {
            records left = records_in(&space->kept[size - 1 - right_size]);
            records right = records_in(&space->kept[right_size]);
            size_t count = left.count * (unary ? 1 : right.count);
            if (wanted >= first + count) {
                first += count;
                continue;
            }
            const ms_tree *a = &left.items[(wanted - first) % left.count].tree;
            const ms_tree *b = unary ? NULL : &right.items[(wanted - first) / left.count].tree;
            /* By convention a coefficient is written first. */
            bool swaps = b && op == MS_OP_MUL && b->size == 1 && b->nodes[0] == MS_OP_PARAMETER;
            bool mirrors = b && commutes(op) && a->size == b->size && ms_tree_compare(a, b) > 0;
            *tree = mirrors ? (ms_tree){0} : ms_tree_join(op, swaps ? b : a, swaps ? a : b);
            return wanted;
        }
    }
    return first;
}

static size_t count_joins(const ms_space *space, size_t size)
{
    return size == 1 ? space->grammar->variable_count + 1 : walk_joins(space, size, SIZE_MAX, NULL);
}

static ms_tree join_at(const ms_space *space, size_t size, size_t index)
{
    ms_tree tree = {1, {index == 0 ? MS_OP_PARAMETER : MS_TREE_FIRST_VARIABLE + index - 1}};
    if (size > 1)
        walk_joins(space, size, index, &tree);
    return tree;
}

/* All the trees of one function fall in the same batch. */
static bool in_batch(const batch_state *list, const record *candidate)
{
    return candidate->identity.function % list->batch_count == list->index;
}

static ms_status join_some(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const batch_state *list = state;
    const ms_space *space = list->space;
    MS_SCRATCH(scratch);
    ms_identifier identifier;
    MS_TRY(
        ms_identifier_init(&identifier, task, list->size, space->rows, space->variables, &scratch));
    size_t first = item * TREES_PER_ITEM;
    for (size_t i = first; i < first + TREES_PER_ITEM && i < list->join_count; i++) {
        record made = {.tree = join_at(space, list->size, i)};
        if (made.tree.size == 0 || ms_tree_is_redundant(&made.tree))
            continue;
        if (ms_identify(&identifier, &made.tree, &made.identity) && in_batch(list, &made))
            ms_text_append(bytes, &made, sizeof made);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

static ms_status collect(ms_task *task, size_t item, void *state, const void *bytes, size_t size)
{
    (void)item;
    const batch_state *list = state;
    ms_text_append(list->found, bytes, size);
    return ms_text_finish(list->found, task);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static uint64_t count_symbols(const ms_tree *tree)
{
    ms_symbols symbols = ms_tree_symbols(tree);
    return ms_op_set_size(symbols.operators) + __builtin_popcountll(symbols.variables);
}

/* Sorts records so that any tree that could replace another precedes it. */
static int compare_records(const void *first, const void *second)
{
    const record *a = first;
    const record *b = second;
    int order = compare_numbers(a->identity.function, b->identity.function);
    order = order ? order : compare_numbers(a->identity.orientation, b->identity.orientation);
    order = order ? order : compare_numbers(a->tree.size, b->tree.size);
    order = order ? order : compare_numbers(count_symbols(&a->tree), count_symbols(&b->tree));
    return order ? order : ms_tree_compare(&a->tree, &b->tree);
}

static bool replaces(const record *earlier, const record *later)
{
    ms_symbols own = ms_tree_symbols(&earlier->tree);
    ms_symbols other = ms_tree_symbols(&later->tree);
    return !(own.operators & ~other.operators) && !(own.variables & ~other.variables);
}

static bool same_identity(const record *a, const record *b)
{
    return a->identity.function == b->identity.function &&
           a->identity.orientation == b->identity.orientation;
}

static void drop_replaceable(records *sorted)
{
    size_t kept = 0;
    for (size_t i = 0; i < sorted->count; i++) {
        const record *next = &sorted->items[i];
        bool replaced = false;
        for (size_t j = kept; j > 0 && !replaced && same_identity(&sorted->items[j - 1], next); j--)
            replaced = replaces(&sorted->items[j - 1], next);
        if (!replaced)
            sorted->items[kept++] = *next;
    }
    sorted->count = kept;
}

static double tree_length(const ms_space *space, const ms_task *task, const ms_tree *tree)
{
    ms_node nodes[MS_TREE_MAX_SIZE];
    ms_structure structure = ms_structure_of(ms_tree_expr(tree, space->grammar, nodes));
    return ms_structure_length(&structure, task->options->alphabet, space->data);
}

/* Picks the function's shortest-coded tree in each orientation, if it has the current size.
 * Orientations differ by at most ln 2 for each parameter, so longer codes cannot win. */
static size_t select_trees(const batch_state *list, const ms_task *task, records group,
                           ms_tree *out)
{
    double min_length = INFINITY;
    for (size_t i = 0; i < group.count; i++)
        min_length = fmin(min_length, tree_length(list->space, task, &group.items[i].tree));
    size_t count = 0;
    double first_length = INFINITY;
    for (size_t i = 0; i < group.count;) {
        const record *best = &group.items[i];
        double length = INFINITY;
        for (; i < group.count && same_identity(best, &group.items[i]); i++) {
            double own = tree_length(list->space, task, &group.items[i].tree);
            best = own < length ? &group.items[i] : best;
            length = fmin(own, length);
        }
        if (best->tree.size != list->size ||
            length > min_length + (double)ms_tree_parameters(&best->tree) * log(2))
            continue;
        out[count] = best->tree;
        if (length < first_length ||
            (length == first_length && ms_tree_compare(&best->tree, &out[0]) < 0)) {
            out[count] = out[0];
            out[0] = best->tree;
            first_length = length;
        }
        count++;
    }
    return count;
}

static ms_status group_functions(const batch_state *list, ms_task *task, records all,
                                 ms_arena *arena, ms_function_batch *batch)
{
    ms_tree_class *functions;
    ms_tree *trees;
    MS_ALLOC(task, arena, functions, all.count);
    MS_ALLOC(task, arena, trees, all.count);
    *batch = (ms_function_batch){.functions = functions};
    for (size_t first = 0, last = 0; first < all.count; first = last) {
        while (last < all.count &&
               all.items[last].identity.function == all.items[first].identity.function)
            last++;
        size_t count = select_trees(list, task, (records){all.items + first, last - first}, trees);
        if (count == 0)
            continue;
        functions[batch->count++] = (ms_tree_class){trees, count};
        batch->digest = ms_hash(batch->digest, trees, count * sizeof *trees);
        trees += count;
    }
    return MODSEL_OK;
}

ms_status ms_space_list(ms_space *space, ms_task *task, size_t size, size_t index, ms_arena *arena,
                        ms_function_batch *batch)
{
    MS_TEXT(found);
    batch_state list = {space, size, index, ms_space_batches(space, size), count_joins(space, size),
                        &found};
    ms_work work = {.count = (list.join_count + TREES_PER_ITEM - 1) / TREES_PER_ITEM,
                    .produce = join_some,
                    .consume = collect,
                    .state = &list,
                    .stage = "listing formulas",
                    .round_size = ITEMS_PER_ROUND};
    MS_TRY(ms_work_run(task, &work));
    for (size_t smaller = 1; smaller < size; smaller++) {
        records old = records_in(&space->kept[smaller]);
        for (size_t i = 0; i < old.count; i++)
            if (in_batch(&list, &old.items[i]))
                ms_text_append(&found, &old.items[i], sizeof(record));
    }
    MS_TRY(ms_text_finish(&found, task));

    records all = records_in(&found);
    if (all.count > 0)
        qsort(all.items, all.count, sizeof(record), compare_records);
    drop_replaceable(&all);
    for (size_t i = 0; i < all.count && size < space->largest; i++)
        if (all.items[i].tree.size == size)
            ms_text_append(&space->kept[size], &all.items[i], sizeof(record));
    MS_TRY(ms_text_finish(&space->kept[size], task));
    return group_functions(&list, task, all, arena, batch);
}

size_t ms_space_batches(const ms_space *space, size_t size)
{
    return count_joins(space, size) / space->batch_size + 1;
}

ms_status ms_space_init(ms_space *space, ms_task *task, const ms_grammar *grammar,
                        const ms_data *data, ms_rows rows, size_t largest, ms_arena *arena)
{
    *space = (ms_space){.grammar = grammar,
                        .data = data,
                        .rows = rows.count,
                        .largest = largest,
                        .batch_size = MS_SPACE_BATCH};
    const double **variables;
    MS_ALLOC(task, arena, variables, grammar->variable_count);
    for (size_t v = 0; v < grammar->variable_count; v++) {
        double *buffer;
        MS_ALLOC(task, arena, buffer, ms_round_up(rows.count, MS_LANES));
        const ms_column *column = &data->table->columns[grammar->columns[v]];
        for (size_t i = 0; i < rows.count; i++)
            buffer[i] = ms_column_at(column, ms_rows_at(rows, i));
        variables[v] = buffer;
    }
    space->variables = variables;
    return MODSEL_OK;
}

void ms_space_free(ms_space *space)
{
    for (size_t size = 0; size <= MS_TREE_MAX_SIZE; size++)
        ms_text_free(&space->kept[size]);
}
