#include "search/linear/walk.h"

#include <math.h>
#include <string.h>

enum { MIN_DEPTH_TO_REORDER = 6 }; /* a smaller subtree does not repay the sort */
enum { COLUMN_WORK = 40 };         /* the nominal overhead of trying one column, in rows */

/* Least squares reads the deviance from the QR factor, whereas a GLM needs a fit. */
static ms_status evaluate_prefix(ms_tree_workspace *tree, ms_subset_node *node, size_t length,
                                 ms_subset_fit *fit)
{
    const ms_subset_problem *problem = tree->problem;
    *fit = (ms_subset_fit){NAN, node->rss[length], node->ranks[length]};
    if (problem->least_squares)
        return MODSEL_OK;
    tree->work += ms_subset_work(problem, (double)node->ranks[length]);
    return ms_subset_evaluate(problem, tree->worker->task,
                              (ms_term_list){node->terms.items, length, 0}, node->eta,
                              length == node->terms.count ? node->eta : NULL, fit);
}

static ms_status find_limit(ms_tree_workspace *tree, size_t size, size_t rank, double *limit)
{
    *limit = INFINITY;
    if (tree->limits.list->sees_all)
        return MODSEL_OK;
    return ms_deviance_limit_at(&tree->limits, tree->worker, size, rank, limit);
}

static ms_status offer(ms_tree_workspace *tree, ms_subset_walk *walk, ms_term_list terms,
                       ms_subset_fit fit)
{
    const ms_shortlist *list = tree->limits.list;
    ms_task *task = tree->worker->task;
    ms_arena *arena = tree->worker->arena;
    if (!walk || terms.count > tree->problem->search->max_terms)
        return MODSEL_OK;
    double limit;
    MS_TRY(find_limit(tree, terms.count, fit.rank, &limit));
    if (fit.deviance > limit)
        return MODSEL_OK;
    tree->work += MS_NODE_WORK;
    if (isnan(fit.score))
        MS_TRY(ms_subset_score(tree->problem, task, fit.deviance, fit.rank, &fit.score));
    if (list->sees_all)
        MS_TRY(ms_subset_weights_add(&walk->weights, task, terms, fit, arena));
    if (!ms_shortlist_wants(list, terms.count, fit.score))
        return MODSEL_OK;
    if (walk->pending == walk->candidates.count)
        MS_PUSH(task, arena, &walk->candidates, (ms_subset){0});
    return ms_subset_set(&walk->candidates.items[walk->pending++], task, terms, fit, arena);
}

/* The longest subset goes first, since its deviance is a lower bound for the shorter ones. */
static ms_status offer_prefixes(ms_tree_workspace *tree, ms_subset_walk *walk, ms_subset_node *node)
{
    double bound = node->bound;
    for (size_t length = node->max_size; length > node->fixed; length--) {
        double limit = INFINITY;
        if (!tree->problem->least_squares)
            MS_TRY(find_limit(tree, length, node->ranks[length], &limit));
        if (bound > limit)
            continue;
        ms_subset_fit fit;
        MS_TRY(evaluate_prefix(tree, node, length, &fit));
        MS_TRY(offer(tree, walk, (ms_term_list){node->terms.items, length, 0}, fit));
        bound = fit.deviance > bound ? fit.deviance : bound;
    }
    return MODSEL_OK;
}

/* Where only one more term is wanted, all the candidates are tried in one pass. */
static ms_status offer_additions(ms_tree_workspace *tree, ms_subset_walk *walk,
                                 const ms_subset_node *node)
{
    ms_term_list terms = {tree->scratch->terms.items, node->fixed + 1, 0};
    const double rss = node->rss[node->fixed];
    double limit;
    MS_TRY(find_limit(tree, terms.count, node->ranks[node->fixed] + 1, &limit));
    memcpy(terms.items, node->terms.items, node->fixed * sizeof *terms.items);
    ms_givens_add_rss(&node->qr, tree->values, tree->square);
    tree->work += (double)((node->qr.rows + COLUMN_WORK) * node->qr.columns) / 2;
    for (size_t c = 0; c < node->qr.columns; c++) {
        bool collinear = isnan(tree->values[c]);
        ms_subset_fit fit = {NAN, collinear ? rss : rss - tree->values[c],
                             node->ranks[node->fixed] + !collinear};
        if (fit.deviance < MS_CANCELLATION_RATIO * rss) {
            ms_givens_select(&node->qr, 0, &(ms_column_run){c, 1}, 1, &tree->scratch->qr);
            ms_givens_reduce(&tree->scratch->qr, 1);
            fit.deviance = tree->scratch->qr.tail;
        }
        terms.items[node->fixed] = node->terms.items[node->fixed + c];
        if (collinear || fit.deviance <= limit)
            MS_TRY(offer(tree, walk, terms, fit));
    }
    return MODSEL_OK;
}

static bool is_worth_reordering(const ms_tree_workspace *tree, const ms_subset_node *node)
{
    /* With more columns than rows, dropping one term does not change the fit. */
    if (tree->limits.list->sees_all || node->ranks[node->terms.count] >= tree->problem->row_count)
        return false;
    /* Reordering is cheap beside a GLM's fits, and at the root it pays even for a shallow tree. */
    return !tree->problem->least_squares || node->max_size - node->fixed >= MIN_DEPTH_TO_REORDER ||
           node->terms.count == tree->problem->term_count;
}

ms_status ms_subset_node_expand(ms_tree_workspace *tree, ms_subset_node *node, ms_subset_walk *walk)
{
    const ms_subset_problem *problem = tree->problem;
    const size_t count = node->terms.count;
    size_t longest = node->max_size < count ? node->max_size : count;
    /* A nearly saturated GLM is costly to fit and gives a weak bound. */
    bool bounds = 2 * node->ranks[count] <= problem->row_count;
    if (!problem->least_squares && (bounds || longest == count)) {
        ms_subset_fit fit;
        MS_TRY(evaluate_prefix(tree, node, count, &fit));
        MS_TRY(offer(tree, walk, node->terms, fit));
        node->bound = fmax(node->bound, fit.deviance);
        longest -= longest == count;
    }
    MS_TRY(ms_subset_node_bound(tree, node, node->fixed, longest, node->bound, &node->max_size));
    if (node->max_size == node->fixed + 1 && problem->least_squares && problem->min_width == 1 &&
        problem->max_width == 1 && !problem->search->has_margins) {
        MS_TRY(offer_additions(tree, walk, node));
        node->max_size = 0;
    } else if (node->max_size > 0) {
        if (is_worth_reordering(tree, node))
            ms_subset_node_reorder(tree, node);
        MS_TRY(offer_prefixes(tree, walk, node));
        node->max_size -= node->max_size == count;
    }
    node->first_child = node->fixed;
    node->child_count = node->max_size > node->fixed ? node->max_size - node->fixed : 0;
    return MODSEL_OK;
}

ms_status ms_subset_node_consider(ms_tree_workspace *tree, const ms_subset_node *node,
                                  size_t position, ms_subset_node *child)
{
    double bound = node->without[position] > node->bound ? node->without[position] : node->bound;
    MS_TRY(ms_subset_node_bound(tree, node, position, node->max_size, bound, &child->max_size));
    if (child->max_size == 0)
        return MODSEL_OK;
    ms_subset_node_list_child(tree, node, position, child);
    child->bound = bound;
    if (child->terms.count == position)
        child->max_size = 0;
    return MODSEL_OK;
}

ms_status ms_subset_walk_init(ms_subset_walk *walk, ms_task *task, const ms_subset_problem *problem,
                              ms_arena *arena)
{
    *walk = (ms_subset_walk){0};
    MS_ALLOC(task, arena, walk->path, problem->term_count + 2);
    return ms_subset_weights_init(&walk->weights, task, problem, arena);
}

/* Gives the node just past the end of the path, allocating it on first use. */
static ms_status next_node(ms_subset_walk *walk, const ms_tree_workspace *tree,
                           ms_subset_node **node)
{
    if (!walk->path[walk->depth])
        MS_TRY(ms_subset_node_new(tree->worker->task, tree->problem, tree->worker->arena,
                                  &walk->path[walk->depth]));
    *node = walk->path[walk->depth];
    return MODSEL_OK;
}

ms_status ms_subset_walk_start(ms_subset_walk *walk, ms_tree_workspace *tree)
{
    const ms_term_search *search = tree->problem->search;
    ms_subset_node *root;
    ms_subset_fit smallest;
    MS_TRY(next_node(walk, tree, &root));
    ms_subset_node_list_root(search, root);
    ms_subset_node_load(tree, root);
    MS_TRY(evaluate_prefix(tree, root, root->fixed, &smallest));
    MS_TRY(offer(tree, walk, search->forced_terms, smallest));
    if (root->max_size > root->fixed)
        MS_TRY(ms_subset_node_expand(tree, root, walk));
    walk->depth = root->child_count > 0;
    return MODSEL_OK;
}

/* Takes the node off the path, and keeps its memory for later. */
static void pop_node(ms_subset_walk *walk, size_t level)
{
    ms_subset_node *finished = walk->path[level];
    for (walk->depth--; level < walk->depth; level++)
        walk->path[level] = walk->path[level + 1];
    walk->path[walk->depth] = finished;
}

/* The children that keep the most important terms go first. The last one takes its parent's place,
 * so that the depth is at most the number of terms in a subset. */
ms_status ms_subset_walk_advance(ms_subset_walk *walk, ms_tree_workspace *tree, double work_limit)
{
    while (walk->depth > 0 && tree->work < work_limit) {
        const size_t level = walk->depth - 1;
        ms_subset_node *node = walk->path[level], *child;
        MS_TRY(next_node(walk, tree, &child));
        MS_TRY(ms_subset_node_consider(tree, node, node->first_child + --node->child_count, child));
        if (child->max_size > 0) {
            ms_subset_node_descend(tree, node, child);
            MS_TRY(ms_subset_node_expand(tree, child, walk));
            walk->depth += child->child_count > 0;
        }
        if (node->child_count == 0)
            pop_node(walk, level);
    }
    return MODSEL_OK;
}

size_t ms_subset_walk_surplus(const ms_subset_walk *walk)
{
    if (walk->depth == 0 || (walk->depth == 1 && walk->path[0]->child_count == 1))
        return 0;
    return walk->path[0]->terms.count - walk->path[0]->first_child;
}

ms_status ms_subset_walk_divide(ms_subset_walk *walk, ms_tree_workspace *tree, ms_subset_walk *idle)
{
    ms_subset_node *node = walk->path[0], *copy;
    MS_TRY(next_node(idle, tree, &copy));
    idle->depth = 1;
    if (walk->depth > 1) { /* the donor keeps the deeper nodes */
        idle->path[0] = node;
        walk->path[0] = copy;
        pop_node(walk, 0);
        return MODSEL_OK;
    }
    ms_subset_node_copy(tree->problem, node, copy);
    copy->child_count /= 2;
    node->child_count -= copy->child_count;
    node->first_child += copy->child_count;
    return MODSEL_OK;
}
