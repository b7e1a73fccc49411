/* Chen's (1992) stratified sampling of a tree: each probe is an unbiased estimate of the work. */
#include "search/linear/forecast.h"

#include "base/random.h"
#include "search/linear/branch.h"
#include "search/linear/walk.h"

#include <math.h>
#include <string.h>

enum { MOST_PROBES = 64 };

/* One node that stands for `weight` nodes with its number of free terms. */
typedef struct stratum {
    ms_term_list terms;
    size_t fixed;
    size_t top;
    double bound;
    double weight;
} stratum;

typedef struct survey {
    const ms_shortlist *list;
    size_t first; /* probe of the loop */
    double estimates[MOST_PROBES];
    double costs[MOST_PROBES];
} survey;

static void add_to_strata(stratum *strata, const ms_subset_node *node, double weight,
                          ms_random *random)
{
    stratum *own = &strata[node->terms.count - node->fixed];
    own->weight += weight;
    if (ms_random_uniform(random) * own->weight > weight)
        return;
    memcpy(own->terms.items, node->terms.items, node->terms.count * sizeof *node->terms.items);
    own->terms.count = node->terms.count;
    own->fixed = node->fixed;
    own->top = node->top;
    own->bound = node->bound;
}

static ms_status open_stratum(ms_subset_tree *tree, const stratum *own, ms_subset_node *node,
                              double *work)
{
    memcpy(node->terms.items, own->terms.items, own->terms.count * sizeof *own->terms.items);
    node->terms.count = own->terms.count;
    node->fixed = own->fixed;
    node->top = own->top;
    node->bound = own->bound;
    ms_subset_node_load(tree, node);
    double before = tree->work, columns = (double)node->echelon.columns,
           rows = (double)node->echelon.rows;
    double descent = rows * (columns - rows / 2 + 16) + MS_NODE_WORK;
    MS_TRY(ms_subset_node_open(tree, node, NULL));
    *work += own->weight * (tree->work - before + descent);
    return ms_task_poll(tree->worker->task);
}

static ms_status probe(const ms_worker *worker, size_t item, void *state)
{
    MS_SCRATCH(scratch);
    survey *s = state;
    const ms_subset_problem *problem = s->list->problem;
    const size_t count = problem->search->base.terms->count, number = s->first + item;
    const ms_worker own = {worker->task, worker->index, &scratch};
    ms_subset_tree *tree;
    ms_subset_node *node, *child;
    stratum *strata;
    MS_TRY(ms_subset_tree_new(&own, s->list, &tree));
    MS_TRY(ms_subset_node_new(own.task, problem, &scratch, &node));
    MS_TRY(ms_subset_node_new(own.task, problem, &scratch, &child));
    MS_ALLOC(own.task, &scratch, strata, count + 1);
    for (size_t free = 0; free <= count; free++)
        MS_ALLOC(own.task, &scratch, strata[free].terms.items, count);

    ms_random random = ms_random_stream(1, "subset tree", number);
    ms_subset_node_list_root(problem->search, node);
    add_to_strata(strata, node, 1, &random);
    for (size_t free = count; free > 0; free--) {
        if (strata[free].weight == 0)
            continue;
        MS_TRY(open_stratum(tree, &strata[free], node, &s->estimates[number]));
        for (size_t place = node->fixed; place < node->top; place++) {
            MS_TRY(ms_subset_node_consider(tree, node, place, child));
            if (child->top > 0)
                add_to_strata(strata, child, strata[free].weight, &random);
        }
    }
    s->costs[number] = tree->work;
    return MODSEL_OK;
}

static ms_status forecast_by_count(const ms_subset_problem *problem, ms_task *task, double *work)
{
    double each = (double)(problem->whole.rows * problem->widest) + MS_NODE_WORK / 4.0;
    if (!problem->least_squares)
        each += ms_subset_work(problem, (double)(problem->search->most_terms * problem->widest));
    MS_TRY(ms_subsets_count(problem->search, task, MS_MAX_MEMBERS, work));
    *work *= each;
    return MODSEL_OK;
}

ms_status ms_subsets_forecast(const ms_shortlist *list, ms_task *task, double allowance,
                              double *work)
{
    if (list->problem->search->base.terms->count > MS_MAX_TERMS_TO_PROBE)
        return forecast_by_count(list->problem, task, work);
    survey s = {.list = list};
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = 1, .body = probe, .state = &s}));
    size_t count = (size_t)fmin(1 + allowance / s.costs[0], MOST_PROBES);
    s.first = 1;
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = count - 1, .body = probe, .state = &s}));
    *work = 0;
    for (size_t i = 0; i < count; i++)
        *work += s.estimates[i] / (double)count;
    return MODSEL_OK;
}
