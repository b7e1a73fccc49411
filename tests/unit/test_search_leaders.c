/* The bounded store of leaders, against sums and minima taken over everything. */
#include "support/harness.h"

#include "score/criteria.h"
#include "search/formulas/best_trees.h"

enum { CURVES = 20000, SIZES = 6, KEEP = 10 };

static ms_scored_tree leader_of(size_t curve, size_t size, double score, double jitter)
{
    return (ms_scored_tree){
        .tree = {(uint8_t)size, {MS_OP_PARAMETER}},
        .score = score,
        .curve = {{(double)(curve % 100) * 10 + jitter, (double)curve * 10, jitter}, 1}};
}

/* Larger sizes score worse, so that their best are far down. The leading curves come twice. */
static void a_long_stream_keeps_the_best_and_weighs_the_rest(void **state)
{
    harness *h = *state;
    ms_random random = ms_random_stream(1, "leaders", 0);
    ms_best_trees leaders = ms_best_trees_new(&ms_criterion_mdl, KEEP, &h->arena);
    double best[SIZES + 1] = {0};
    double total = 0;
    for (size_t curve = 0; curve < CURVES; curve++) {
        size_t size = 1 + curve % SIZES;
        double score = (double)size + ms_random_uniform(&random);
        best[size] = best[size] > 0 ? fmin(best[size], score) : score;
        total += exp(-score);
        ms_scored_tree leader = leader_of(curve, size, score, 0);
        ms_scored_tree twin = leader_of(curve, SIZES, score + 1e-3, 0.5);
        assert_ok(h, ms_best_trees_add(&leaders, &h->task, &leader));
        if (score < 1.1)
            assert_ok(h, ms_best_trees_add(&leaders, &h->task, &twin));
    }
    assert_true(leaders.capacity < CURVES / 2);

    double sum = exp(ms_best_trees_finish(&leaders));
    assert_int_equal(leaders.count, KEEP + SIZES - 1);
    for (size_t i = 0; i < leaders.count; i++) {
        const ms_scored_tree *leader = &leaders.items[i];
        assert_int_equal(leader->tree.size, i < KEEP ? 1 : i - KEEP + 2);
        if (i == 0 || i >= KEEP)
            assert_near(leader->score, best[leader->tree.size], 0);
        sum += exp(-leader->score);
    }
    assert_relative(sum, total, 1e-10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(a_long_stream_keeps_the_best_and_weighs_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
