/* Enumeration and deduplication, without any fitting. */
#include "support/harness.h"

#include "expr/evaluate.h"
#include "expr/print.h"
#include "numeric/distributions.h"
#include "search/formulas/identity.h"
#include "search/formulas/redundancy.h"
#include "search/formulas/space.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 8 };
static const double POSITIVE[ROWS] = {0.3, 0.55, 0.9, 1.2, 1.45, 1.7, 2.1, 2.6};
static const double MIXED[ROWS] = {-1.9, -1.1, -0.4, 0, 0.35, 0.8, 1.3, 2.2};
/* From here on a value is 1/0, or 1 over what rounding left of a zero. */
static const double HUGE_VALUE = 1e13;
static const size_t COLUMNS[] = {0, 1};

#define BIT(op) ((ms_op_set)1 << MS_OP_##op)
#define USUAL (BIT(ADD) | BIT(SUB) | BIT(MUL) | BIT(DIV) | BIT(POWABS) | BIT(INV))

/* From postfix words: `a` is a parameter, `x` is positive and `z` has both signs and a zero. */
static ms_tree tree_of(const char *words)
{
    ms_tree tree = {0};
    char word[16];
    for (int used = 0; sscanf(words, "%15s%n", word, &used) == 1; words += used)
        tree.nodes[tree.size++] = word[1]          ? ms_op_find(word)
                                  : word[0] == 'a' ? MS_OP_PARAMETER
                                                   : MS_TREE_FIRST_VARIABLE + (word[0] == 'z');
    return tree;
}

static ms_identifier identifier_of(harness *h)
{
    static const double *const variables[] = {POSITIVE, MIXED};
    ms_identifier identifier;
    assert_ok(
        h, ms_identifier_init(&identifier, &h->task, MS_TREE_MAX_SIZE, ROWS, variables, &h->arena));
    return identifier;
}

static void pairs_are_told_apart_or_not(void **state)
{
    enum { DIFFERENT, RECIPROCAL, SAME };
    static const struct {
        const char *first;
        const char *second;
        int relation;
    } pairs[] = {
        {"a x mul x mul", "x x mul a mul", SAME},
        {"x a add", "x a sub", SAME},
        {"x a x mul add", "x a x mul sub", SAME},
        {"a x x add mul", "a x mul", SAME},
        {"x a powabs", "x inv a powabs", SAME},
        {"x a add x add x sub", "x a add", SAME},
        {"x x x div powabs", "x", SAME},
        {"a x mul sin", "a x neg mul sin", SAME},
        {"a x mul", "x a div", RECIPROCAL},
        {"a x powabs", "a x powabs inv", RECIPROCAL},
        {"z z z div powabs", "z", -1},
        {"z x x div powabs", "z", DIFFERENT},
        {"x a sub", "a x sub", DIFFERENT},
        {"a x mul a add", "a x a add mul", DIFFERENT},
        {"x a x mul add", "a x mul", DIFFERENT},
        {"x a powabs x a powabs sub", "x a powabs x a powabs add", DIFFERENT},
        {"x a add x a add div", "x x div", DIFFERENT},
    };
    ms_identifier identifier = identifier_of(*state);
    for (size_t i = 0; i < MS_COUNT_OF(pairs); i++) {
        ms_tree trees[] = {tree_of(pairs[i].first), tree_of(pairs[i].second)};
        ms_identity a = {0};
        ms_identity b = {0};
        assert_true(ms_identify(&identifier, &trees[1], &b));
        int relation = !ms_identify(&identifier, &trees[0], &a)
                           ? -1
                           : (a.function == b.function) + (a.orientation == b.orientation);
        if (relation != pairs[i].relation)
            fail_msg("%s against %s: %d", pairs[i].first, pairs[i].second, relation);
    }
}

static void only_deletable_parameters_are_spare(void **state)
{
    (void)state;
    static const char *const spare[] = {"a inv",
                                        "a a add",
                                        "a a x mul mul",
                                        "a x a add mul a add",
                                        "x a powabs a powabs",
                                        "a a x mul a powabs mul"};
    static const char *const needed[] = {"a x a add mul", "a a x div div", "a a x sub sub",
                                         "a a x mul powabs", "a x a powabs mul"};
    for (size_t i = 0; i < MS_COUNT_OF(spare); i++) {
        ms_tree tree = tree_of(spare[i]);
        assert_true(ms_tree_is_redundant(&tree));
    }
    for (size_t i = 0; i < MS_COUNT_OF(needed); i++) {
        ms_tree tree = tree_of(needed[i]);
        assert_false(ms_tree_is_redundant(&tree));
    }
}

typedef struct trees {
    ms_tree *items;
    size_t count;
    size_t capacity;
} trees;

static void push(harness *h, trees *list, ms_tree tree)
{
    list->items = ms_arena_grow(&h->arena, list->items, list->count, &list->capacity, sizeof tree);
    list->items[list->count++] = tree;
}

static trees every_tree(harness *h, const ms_grammar *grammar, size_t largest)
{
    trees all = {0};
    size_t first[MS_TREE_MAX_SIZE + 2] = {0};
    push(h, &all, tree_of("a"));
    for (size_t v = 0; v < grammar->variable_count; v++)
        push(h, &all, tree_of(v ? "z" : "x"));
    for (size_t size = 2; size <= largest; size++) {
        first[size] = all.count;
        for (ms_op_set ops = grammar->operators; ops; ops &= ops - 1) {
            ms_op op = ms_op_set_first(ops);
            for (size_t i = 0; i < first[size]; i++) {
                size_t rest = size - 1 - all.items[i].size;
                if (ms_op_arity(op) == 1 && rest == 0)
                    push(h, &all, ms_tree_join(op, &all.items[i], NULL));
                for (size_t j = first[rest]; ms_op_arity(op) == 2 && j < first[rest + 1]; j++)
                    push(h, &all, ms_tree_join(op, &all.items[i], &all.items[j]));
            }
        }
        assert_near((double)(all.count - first[size]), ms_grammar_trees(grammar, size), 0);
    }
    return all;
}

static ms_table *table_of(harness *h)
{
    return harness_table(h, ROWS, 2, (const char *[]){"x", "z"},
                         (const double *[]){POSITIVE, MIXED});
}

static void evaluate(harness *h, const ms_table *table, const ms_tree *tree, const double *values,
                     double *curve)
{
    ms_node nodes[MS_TREE_MAX_SIZE];
    ms_expr expr = ms_tree_expr(tree, &(ms_grammar){0, 2, COLUMNS}, nodes);
    assert_ok(h, ms_expr_evaluate(&h->task, expr, values, table, ms_rows_all(ROWS), curve));
}

/* Tries every order, sign, reciprocal and small multiple of the parameters of `first`. */
static bool reaches(harness *h, const ms_table *table, const ms_tree *first, const ms_tree *second)
{
    static const double generic[] = {0.731, 1.377, -0.593};
    static const double multiples[] = {1, -1, 2,      -2,      0.5, -0.5,
                                       3, -3, 1 / 3., -1 / 3., 1.5, 2 / 3.};
    size_t count = ms_tree_parameters(second);
    size_t choices = 2 * count * MS_COUNT_OF(multiples);
    double wanted[ROWS];
    evaluate(h, table, first, generic, wanted);
    for (size_t code = 0; code < (size_t)pow((double)choices, (double)count); code++) {
        double values[3];
        for (size_t j = 0, rest = code; j < count; j++, rest /= choices) {
            size_t choice = rest % choices;
            double value = generic[choice / 2 % count];
            values[j] = (choice % 2 ? 1 / value : value) * multiples[choice / 2 / count];
        }
        double curve[ROWS];
        evaluate(h, table, second, values, curve);
        bool same = true;
        for (size_t i = 0; i < ROWS; i++)
            same &= fabs(wanted[i]) < HUGE_VALUE
                        ? fabs(curve[i] - wanted[i]) <= 1e-9 * (1 + fabs(wanted[i]))
                        : !(fabs(curve[i]) < HUGE_VALUE);
        if (same)
            return true;
    }
    return false;
}

static const char *text_of(harness *h, const ms_table *table, const ms_tree *tree)
{
    ms_node nodes[MS_TREE_MAX_SIZE];
    const ms_print_style style = {.table = table,
                                  .parameter_names = (const char *[]){"a", "b", "c"}};
    MS_TEXT(text);
    ms_expr_print(ms_tree_expr(tree, &(ms_grammar){0, 2, COLUMNS}, nodes), &style, &text);
    return ms_arena_string(&h->arena, text.bytes, text.size);
}

typedef struct keyed {
    uint64_t key;
    ms_tree tree;
} keyed;

static int compare_keyed(const void *first, const void *second)
{
    const keyed *a = first;
    const keyed *b = second;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : ms_tree_compare(&a->tree, &b->tree);
}

static void check_equal_keys(harness *h, const ms_grammar *grammar, size_t size)
{
    const ms_table *table = table_of(h);
    ms_identifier identifier = identifier_of(h);
    trees all = every_tree(h, grammar, size);
    keyed *items = ms_arena_alloc(&h->arena, all.count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        ms_identity identity;
        if (!ms_tree_is_redundant(&all.items[i]) &&
            ms_identify(&identifier, &all.items[i], &identity))
            items[count++] = (keyed){identity.function, all.items[i]};
    }
    qsort(items, count, sizeof *items, compare_keyed);
    size_t merged = 0;
    for (size_t i = 1; i < count; i++) {
        if (items[i].key != items[i - 1].key)
            continue;
        merged++;
        if (!reaches(h, table, &items[i - 1].tree, &items[i].tree))
            fail_msg("%s and %s share a key", text_of(h, table, &items[i - 1].tree),
                     text_of(h, table, &items[i].tree));
    }
    assert_true(merged > count / 3);
}

static void equal_keys_mean_equal_functions(void **state)
{
    check_equal_keys(*state, &(ms_grammar){USUAL, 2, COLUMNS}, 6);
    uint64_t others = BIT(SUB) | BIT(MUL) | BIT(NEG) | BIT(INV) | BIT(EXP) | BIT(SIN) | BIT(ABS);
    check_equal_keys(*state, &(ms_grammar){others | BIT(MAX), 2, COLUMNS}, 5);
}

static uint64_t sum_of_spellings(harness *h, size_t batch_size, size_t *batches)
{
    const ms_grammar grammar = {USUAL, 1, COLUMNS};
    ms_data data = harness_data(table_of(h), 1, ms_family_find("gaussian"));
    ms_space space;
    assert_ok(h, ms_space_init(&space, &h->task, &grammar, &data, ms_rows_all(ROWS), 7, &h->arena));
    space.batch_size = batch_size;
    uint64_t sum = 0;
    for (size_t size = 1; size <= 7; size++) {
        *batches = ms_space_batches(&space, size);
        for (size_t index = 0; index < *batches; index++) {
            ms_function_batch batch;
            assert_ok(h, ms_space_list(&space, &h->task, size, index, &h->arena, &batch));
            for (const ms_tree_class *f = batch.functions; f < batch.functions + batch.count; f++)
                sum += ms_hash(0, f->trees, f->count * sizeof(ms_tree));
        }
    }
    ms_space_free(&space);
    return sum;
}

static void small_batches_list_the_same_functions(void **state)
{
    size_t few;
    size_t many;
    assert_int_equal(sum_of_spellings(*state, MS_SPACE_BATCH, &few),
                     sum_of_spellings(*state, 500, &many));
    assert_int_equal(few, 1);
    assert_true(many > 3);
}

/* A tree with b binary and u unary nodes has b + 1 leaves. Its shape is one of Catalan(b) binary
 * ones, with the unary nodes strung along that one's 2b + 1 edges. */
static void trees_to_size_10_number_as_the_closed_form_says(void **state)
{
    (void)state;
    double total = 0;
    for (size_t size = 1; size <= 10; size++) {
        double count = 0;
        for (size_t binary = 0; 2 * binary < size; binary++) {
            double b = (double)binary;
            double shapes =
                exp(ms_log_choose(2 * b, b) + ms_log_choose((double)size - 1, 2 * b)) / (b + 1);
            count += round(shapes) * pow(5, b) * pow(2, b + 1);
        }
        assert_near(ms_grammar_trees(&(ms_grammar){USUAL, 1, COLUMNS}, size), count, 0);
        total += count;
    }
    assert_near(total, 4103220, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(pairs_are_told_apart_or_not),
        harness_test(only_deletable_parameters_are_spare),
        harness_test(equal_keys_mean_equal_functions),
        harness_test(small_batches_list_the_same_functions),
        harness_test(trees_to_size_10_number_as_the_closed_form_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
