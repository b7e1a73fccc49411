/* Chen's (1992) stratified sampling of a tree: each probe is an unbiased estimate of the work. */
#include "search/linear/work_estimate.h"

#include "base/random.h"
#include "search/linear/branch.h"
#include "search/linear/walk.h"

#include <math.h>

enum { MAX_PROBES = 64 }; /* a rough estimate suffices */

/* One sampled node, which represents `weight` nodes with the same number of free terms. */
typedef struct stratum {
    ms_subset_node node; /* only its terms and bounds, without a QR factor */
    double weight;
} stratum;

typedef struct probe_set {
    const ms_shortlist *list;
    size_t first; /* the index of the loop's first probe */
    double estimates[MAX_PROBES];
    double costs[MAX_PROBES];
} probe_set;

static void add_to_strata(stratum *strata, const ms_subset_node *node, double weight,
                          ms_random *random)
{
    stratum *own = &strata[node->terms.count - node->fixed];
    own->weight += weight;
    if (ms_random_uniform(random) * own->weight > weight)
        return;
    ms_subset_node_copy_listing(node, &own->node);
}

static ms_status expand_stratum(ms_tree_workspace *tree, const stratum *own, ms_subset_node *node,
                                double *work)
{
    ms_subset_node_copy_listing(&own->node, node);
    ms_subset_node_load(tree, node);
    double before = tree->work, columns = (double)node->qr.columns, rows = (double)node->qr.rows;
    double update_work = rows * (columns - rows / 2 + MS_ROTATION_WORK) + MS_NODE_WORK;
    MS_TRY(ms_subset_node_expand(tree, node, NULL));
    *work += own->weight * (tree->work - before + update_work);
    return ms_task_poll(tree->worker->task);
}

static ms_status probe(const ms_worker *worker, size_t item, void *state)
{
    MS_SCRATCH(scratch);
    probe_set *s = state;
    const ms_subset_problem *problem = s->list->problem;
    const size_t count = problem->term_count, number = s->first + item;
    const ms_worker own = {worker->task, worker->index, &scratch};
    ms_tree_workspace *tree;
    ms_subset_node *node, *child;
    stratum *strata;
    MS_TRY(ms_tree_workspace_new(&own, s->list, &tree));
    MS_TRY(ms_subset_node_new(own.task, problem, &scratch, &node));
    MS_TRY(ms_subset_node_new(own.task, problem, &scratch, &child));
    MS_ALLOC(own.task, &scratch, strata, count + 1);
    for (size_t free = 0; free <= count; free++)
        MS_ALLOC(own.task, &scratch, strata[free].node.terms.items, count);

    ms_random random = ms_random_stream(1, "subset tree", number);
    ms_subset_node_list_root(problem->search, node);
    add_to_strata(strata, node, 1, &random);
    for (size_t free = count; free > 0; free--) {
        if (strata[free].weight == 0)
            continue;
        MS_TRY(expand_stratum(tree, &strata[free], node, &s->estimates[number]));
        for (size_t pos = node->fixed; pos < node->max_size; pos++) {
            MS_TRY(ms_subset_node_consider(tree, node, pos, child));
            if (child->max_size > 0)
                add_to_strata(strata, child, strata[free].weight, &random);
        }
    }
    s->costs[number] = tree->work;
    return MODSEL_OK;
}

static ms_status estimate_by_count(const ms_subset_problem *problem, ms_task *task, double *work)
{
    double each = (double)(problem->full.rows * problem->max_width) + MS_NODE_WORK / 4.0;
    if (!problem->least_squares)
        each += ms_subset_work(problem, (double)(problem->search->max_terms * problem->max_width));
    MS_TRY(ms_subsets_count(problem->search, task, MS_MAX_MEMBERS, work));
    *work *= each;
    return MODSEL_OK;
}

ms_status ms_subsets_estimate_work(const ms_shortlist *list, ms_task *task, double budget,
                                   double *work)
{
    if (list->problem->term_count > MS_MAX_TERMS_TO_PROBE)
        return estimate_by_count(list->problem, task, work);
    probe_set s = {.list = list};
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = 1, .body = probe, .state = &s}));
    size_t count = (size_t)fmin(1 + budget / s.costs[0], MAX_PROBES);
    s.first = 1;
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = count - 1, .body = probe, .state = &s}));
    *work = 0;
    for (size_t i = 0; i < count; i++)
        *work += s.estimates[i] / (double)count;
    return MODSEL_OK;
}
