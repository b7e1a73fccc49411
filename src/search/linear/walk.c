#include "search/linear/walk.h"

#include <math.h>
#include <string.h>

enum { SHALLOWEST_TO_REORDER = 6 };

/* Deviances come from the rotations for least squares, and otherwise from a fit. */
static ms_status judge_leading(ms_subset_tree *tree, ms_subset_node *node, size_t length,
                               ms_verdict *verdict)
{
    const ms_subset_problem *problem = tree->problem;
    *verdict = (ms_verdict){NAN, node->rss[length], node->ranks[length]};
    if (problem->least_squares)
        return MODSEL_OK;
    tree->work += ms_subset_work(problem, (double)node->ranks[length]);
    return ms_subset_judge(problem, tree->worker->task,
                           (ms_term_list){node->terms.items, length, 0},
                           isnan(node->eta[0]) ? NULL : node->eta,
                           length == node->terms.count ? node->eta : NULL, verdict);
}

static ms_status find_limit(ms_subset_tree *tree, size_t size, size_t rank, double *limit)
{
    *limit = INFINITY;
    if (tree->limits.list->sees_all)
        return MODSEL_OK;
    return ms_deviance_limit_at(&tree->limits, tree->worker, size, rank, limit);
}

static ms_status offer(ms_subset_tree *tree, ms_subset_walk *walk, ms_term_list terms,
                       ms_verdict verdict)
{
    const ms_shortlist *list = tree->limits.list;
    ms_task *task = tree->worker->task;
    ms_arena *arena = tree->worker->arena;
    if (!walk || terms.count > tree->problem->search->most_terms)
        return MODSEL_OK;
    double limit;
    MS_TRY(find_limit(tree, terms.count, verdict.rank, &limit));
    if (verdict.deviance > limit)
        return MODSEL_OK;
    tree->work += MS_NODE_WORK;
    if (isnan(verdict.score))
        MS_TRY(
            ms_subset_score(tree->problem, task, verdict.deviance, verdict.rank, &verdict.score));
    if (list->sees_all)
        MS_TRY(ms_subset_weights_add(&walk->weights, task, terms, verdict, arena));
    if (!ms_shortlist_wants(list, terms.count, verdict.score))
        return MODSEL_OK;
    if (walk->fresh == walk->finds.count)
        MS_PUSH(task, arena, &walk->finds, (ms_listed){0});
    return ms_listed_set(&walk->finds.items[walk->fresh++], task, terms, verdict, arena);
}

/* From the longest down, since each bounds the shorter ones. */
static ms_status offer_leading(ms_subset_tree *tree, ms_subset_walk *walk, ms_subset_node *node)
{
    double bound = node->bound;
    for (size_t length = node->top; length > node->fixed; length--) {
        double limit = INFINITY;
        if (!tree->problem->least_squares)
            MS_TRY(find_limit(tree, length, node->ranks[length], &limit));
        if (bound > limit)
            continue;
        ms_verdict verdict;
        MS_TRY(judge_leading(tree, node, length, &verdict));
        MS_TRY(offer(tree, walk, (ms_term_list){node->terms.items, length, 0}, verdict));
        bound = verdict.deviance > bound ? verdict.deviance : bound;
    }
    return MODSEL_OK;
}

/* Where only one more term is wanted, all the candidates are tried in one pass. */
static ms_status offer_additions(ms_subset_tree *tree, ms_subset_walk *walk,
                                 const ms_subset_node *node)
{
    ms_term_list terms = {tree->spare->terms.items, node->fixed + 1, 0};
    const double rss = node->rss[node->fixed];
    double limit;
    MS_TRY(find_limit(tree, terms.count, node->ranks[node->fixed] + 1, &limit));
    memcpy(terms.items, node->terms.items, node->fixed * sizeof *terms.items);
    ms_echelon_gains(&node->echelon, tree->values, tree->square);
    tree->work += (double)((node->echelon.rows + 40) * node->echelon.columns) / 2;
    for (size_t c = 0; c < node->echelon.columns; c++) {
        bool collinear = isnan(tree->values[c]);
        ms_verdict verdict = {NAN, collinear ? rss : rss - tree->values[c],
                              node->ranks[node->fixed] + !collinear};
        if (verdict.deviance < MS_CANCELLING_GAIN * rss) {
            ms_echelon_pick(&node->echelon, 0, &(ms_column_run){c, 1}, 1, &tree->spare->echelon);
            ms_echelon_reduce(&tree->spare->echelon, 1);
            verdict.deviance = tree->spare->echelon.tail;
        }
        terms.items[node->fixed] = node->terms.items[node->fixed + c];
        if (collinear || verdict.deviance <= limit)
            MS_TRY(offer(tree, walk, terms, verdict));
    }
    return MODSEL_OK;
}

static bool is_worth_reordering(const ms_subset_tree *tree, const ms_subset_node *node)
{
    /* With more columns than rows, no one term would be missed. */
    if (tree->limits.list->sees_all ||
        node->ranks[node->terms.count] >= tree->problem->request->rows.count)
        return false;
    /* Beside a GLM's fits it costs nothing; and at the root it pays even for a shallow tree. */
    return !tree->problem->least_squares || node->top - node->fixed >= SHALLOWEST_TO_REORDER ||
           node->terms.count == tree->problem->search->base.terms->count;
}

ms_status ms_subset_node_open(ms_subset_tree *tree, ms_subset_node *node, ms_subset_walk *walk)
{
    const ms_subset_problem *problem = tree->problem;
    const size_t count = node->terms.count;
    size_t longest = node->top < count ? node->top : count;
    /* A GLM with few rows to spare is dear to fit and bounds little. */
    bool bounds = 2 * node->ranks[count] <= problem->request->rows.count;
    if (!problem->least_squares && (bounds || longest == count)) {
        ms_verdict verdict;
        MS_TRY(judge_leading(tree, node, count, &verdict));
        MS_TRY(offer(tree, walk, node->terms, verdict));
        node->bound = fmax(node->bound, verdict.deviance);
        longest -= longest == count;
    }
    MS_TRY(ms_subset_node_reach(tree, node, node->fixed, longest, node->bound, &node->top));
    if (node->top == node->fixed + 1 && problem->least_squares && problem->narrowest == 1 &&
        problem->widest == 1 && !problem->search->has_margins) {
        MS_TRY(offer_additions(tree, walk, node));
        node->top = 0;
    } else if (node->top > 0) {
        if (is_worth_reordering(tree, node))
            ms_subset_node_reorder(tree, node);
        MS_TRY(offer_leading(tree, walk, node));
        node->top -= node->top == count;
    }
    node->first_child = node->fixed;
    node->child_count = node->top > node->fixed ? node->top - node->fixed : 0;
    return MODSEL_OK;
}

ms_status ms_subset_node_consider(ms_subset_tree *tree, const ms_subset_node *node, size_t place,
                                  ms_subset_node *child)
{
    double bound = node->without[place] > node->bound ? node->without[place] : node->bound;
    MS_TRY(ms_subset_node_reach(tree, node, place, node->top, bound, &child->top));
    if (child->top == 0)
        return MODSEL_OK;
    ms_subset_node_list_child(tree, node, place, child);
    child->bound = bound;
    if (child->terms.count == place)
        child->top = 0;
    return MODSEL_OK;
}

ms_status ms_subset_walk_init(ms_subset_walk *walk, ms_task *task, const ms_subset_problem *problem,
                              ms_arena *arena)
{
    *walk = (ms_subset_walk){0};
    MS_ALLOC(task, arena, walk->path, problem->search->base.terms->count + 2);
    return ms_subset_weights_init(&walk->weights, task, problem, arena);
}

/* The node just past the end of the path. */
static ms_status next_node(ms_subset_walk *walk, const ms_subset_tree *tree, ms_subset_node **node)
{
    if (!walk->path[walk->depth])
        MS_TRY(ms_subset_node_new(tree->worker->task, tree->problem, tree->worker->arena,
                                  &walk->path[walk->depth]));
    *node = walk->path[walk->depth];
    return MODSEL_OK;
}

ms_status ms_subset_walk_start(ms_subset_walk *walk, ms_subset_tree *tree)
{
    const ms_term_search *search = tree->problem->search;
    ms_subset_node *root;
    ms_verdict smallest;
    MS_TRY(next_node(walk, tree, &root));
    ms_subset_node_list_root(search, root);
    ms_subset_node_load(tree, root);
    MS_TRY(judge_leading(tree, root, root->fixed, &smallest));
    MS_TRY(offer(tree, walk, search->forced_terms, smallest));
    if (root->top > root->fixed)
        MS_TRY(ms_subset_node_open(tree, root, walk));
    walk->depth = root->child_count > 0;
    return MODSEL_OK;
}

/* Takes the node off the path, and keeps its memory for later. */
static void leave(ms_subset_walk *walk, size_t level)
{
    ms_subset_node *spent = walk->path[level];
    for (walk->depth--; level < walk->depth; level++)
        walk->path[level] = walk->path[level + 1];
    walk->path[walk->depth] = spent;
}

/* The children that keep the most important terms go first. The last one takes its parent's place,
 * so that the depth is at most the number of terms in a subset. */
ms_status ms_subset_walk_advance(ms_subset_walk *walk, ms_subset_tree *tree, double enough)
{
    while (walk->depth > 0 && tree->work < enough) {
        const size_t level = walk->depth - 1;
        ms_subset_node *node = walk->path[level], *child;
        MS_TRY(next_node(walk, tree, &child));
        MS_TRY(ms_subset_node_consider(tree, node, node->first_child + --node->child_count, child));
        if (child->top > 0) {
            ms_subset_node_descend(tree, node, child);
            MS_TRY(ms_subset_node_open(tree, child, walk));
            walk->depth += child->child_count > 0;
        }
        if (node->child_count == 0)
            leave(walk, level);
    }
    return MODSEL_OK;
}

size_t ms_subset_walk_surplus(const ms_subset_walk *walk)
{
    if (walk->depth == 0 || (walk->depth == 1 && walk->path[0]->child_count == 1))
        return 0;
    return walk->path[0]->terms.count - walk->path[0]->first_child;
}

ms_status ms_subset_walk_divide(ms_subset_walk *walk, ms_subset_tree *tree, ms_subset_walk *idle)
{
    ms_subset_node *node = walk->path[0], *copy;
    MS_TRY(next_node(idle, tree, &copy));
    idle->depth = 1;
    if (walk->depth > 1) { /* the deeper nodes are enough to keep it busy */
        idle->path[0] = node;
        walk->path[0] = copy;
        leave(walk, 0);
        return MODSEL_OK;
    }
    ms_subset_node_copy(tree->problem, node, copy);
    copy->child_count /= 2;
    node->child_count -= copy->child_count;
    node->first_child += copy->child_count;
    return MODSEL_OK;
}
