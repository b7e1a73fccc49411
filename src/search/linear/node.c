#include "search/linear/node.h"

#include <math.h>
#include <string.h>

/* Inversion has a nominal overhead, in rows, and is cheaper per entry than rotation. */
enum { INVERSE_OVERHEAD = 30, INVERSE_SPEEDUP = 8 };

/* A rise in RSS from the inverse factor is a lower bound only after allowing for rounding. */
static const double BOUND_SAFETY = 1 - 1e-5;

ms_status ms_subset_node_new(ms_task *task, const ms_subset_problem *problem, ms_arena *arena,
                             ms_subset_node **made)
{
    const size_t count = problem->term_count;
    MS_ALLOC(task, arena, *made, 1);
    ms_subset_node *node = *made;
    MS_ALLOC(task, arena, node->terms.items, count);
    MS_ALLOC(task, arena, node->starts, count + 1);
    MS_ALLOC(task, arena, node->ranks, count + 1);
    MS_ALLOC(task, arena, node->rss, count + 1);
    MS_ALLOC(task, arena, node->without, count);
    if (!problem->least_squares)
        MS_ALLOC(task, arena, node->eta, problem->row_count);
    return ms_givens_new(task, problem->full.rows, problem->full.columns, arena, &node->qr);
}

ms_status ms_tree_workspace_new(const ms_worker *worker, const ms_shortlist *list,
                                ms_tree_workspace **made)
{
    const ms_subset_problem *problem = list->problem;
    const size_t count = problem->term_count, columns = problem->full.columns;
    const size_t rank = columns < problem->full.rows ? columns : problem->full.rows;
    ms_task *task = worker->task;
    ms_arena *arena = worker->arena;
    MS_ALLOC(task, arena, *made, 1);
    ms_tree_workspace *tree = *made;
    *tree = (ms_tree_workspace){.problem = problem, .worker = worker, .limits.list = list};
    MS_ALLOC(task, arena, tree->runs, count + 1);
    MS_ALLOC(task, arena, tree->present, count);
    MS_ALLOC(task, arena, tree->keys, count);
    MS_ALLOC(task, arena, tree->positions, count);
    MS_ALLOC(task, arena, tree->values, columns);
    MS_ALLOC(task, arena, tree->square, rank * rank + columns);
    for (size_t t = 0; t < count; t++)
        tree->present[t] = true;
    MS_ALLOC(task, arena, tree->limits.known, problem->search->max_terms + 1);
    return ms_subset_node_new(task, problem, arena, &tree->scratch);
}

void ms_subset_node_copy_listing(const ms_subset_node *from, ms_subset_node *to)
{
    to->terms.count = from->terms.count;
    memcpy(to->terms.items, from->terms.items, to->terms.count * sizeof *to->terms.items);
    to->fixed = from->fixed;
    to->max_size = from->max_size;
    to->bound = from->bound;
}

void ms_subset_node_copy(const ms_subset_problem *problem, const ms_subset_node *from,
                         ms_subset_node *to)
{
    const size_t count = from->terms.count;
    ms_subset_node_copy_listing(from, to);
    to->first_child = from->first_child;
    to->child_count = from->child_count;
    memcpy(to->starts, from->starts, (count + 1) * sizeof *to->starts);
    memcpy(to->ranks, from->ranks, (count + 1) * sizeof *to->ranks);
    memcpy(to->rss, from->rss, (count + 1) * sizeof *to->rss);
    memcpy(to->without, from->without, count * sizeof *to->without);
    if (to->eta)
        memcpy(to->eta, from->eta, problem->row_count * sizeof *to->eta);
    ms_givens_select(&from->qr, 0, &(ms_column_run){0, from->qr.columns}, 1, &to->qr);
}

/* Triangularises the node's factor, and reads off the rank and RSS of each prefix. */
static void factor_node(ms_tree_workspace *tree, ms_subset_node *node, size_t fixed_rank)
{
    ms_givens_qr *qr = &node->qr;
    const size_t count = node->terms.count;
    tree->work += (double)(ms_givens_reduce(qr, qr->columns) + MS_NODE_WORK);
    for (size_t length = node->fixed, columns = 0; length <= count; length++) {
        node->starts[length] = columns;
        node->ranks[length] = fixed_rank + ms_givens_rank(qr, columns);
        if (length < count)
            columns += tree->problem->runs[node->terms.items[length]].count;
    }
    double rss = qr->tail;
    for (size_t length = count + 1, row = qr->rows; length-- > node->fixed;) {
        for (; row > node->ranks[length] - fixed_rank; row--)
            rss += ms_givens_response(qr, row - 1) * ms_givens_response(qr, row - 1);
        node->rss[length] = rss;
    }
    if (tree->problem->least_squares)
        node->bound = node->rss[count];
}

void ms_subset_node_list_root(const ms_term_search *search, ms_subset_node *root)
{
    root->terms.count = root->fixed = search->forced_terms.count;
    root->max_size = search->max_terms;
    root->bound = 0;
    for (uint32_t t = 0, forced = 0; t < search->base.terms->count; t++)
        root->terms.items[search->forced[t] ? forced++ : root->terms.count++] = t;
}

void ms_subset_node_load(ms_tree_workspace *tree, ms_subset_node *node)
{
    const ms_subset_problem *problem = tree->problem;
    const ms_term_list terms = node->terms;
    ms_givens_qr *all = &tree->scratch->qr;
    size_t columns = problem->intercept;
    for (size_t pos = 0; pos < terms.count; pos++) {
        node->without[pos] = 0;
        columns += pos < node->fixed ? problem->runs[terms.items[pos]].count : 0;
    }
    if (node->eta)
        node->eta[0] = NAN;
    ms_subset_select(problem, terms, tree->runs, all);
    tree->work += (double)ms_givens_reduce(all, columns);
    size_t rank = ms_givens_rank(all, columns);
    ms_givens_select(all, rank, &(ms_column_run){columns, all->columns - columns}, 1, &node->qr);
    factor_node(tree, node, rank);
}

static ms_column_run run_at(const ms_subset_node *node, size_t pos)
{
    return (ms_column_run){node->starts[pos], node->starts[pos + 1] - node->starts[pos]};
}

void ms_subset_node_list_child(ms_tree_workspace *tree, const ms_subset_node *parent, size_t pos,
                               ms_subset_node *child)
{
    const ms_term_search *search = tree->problem->search;
    const uint32_t *terms = parent->terms.items;
    memcpy(child->terms.items, terms, pos * sizeof *terms);
    child->fixed = child->terms.count = pos;
    tree->present[terms[pos]] = false;
    for (size_t later = pos + 1; later < parent->terms.count; later++) {
        if (search->has_margins && !ms_term_search_supports(search, tree->present, terms[later]))
            continue;
        tree->positions[child->terms.count] = later;
        child->without[child->terms.count] = parent->without[later];
        child->terms.items[child->terms.count++] = terms[later];
    }
    tree->present[terms[pos]] = true;
}

/* Copies the columns at `tree->positions`, projecting out the terms that `to` fixes. */
static void select_positions(const ms_tree_workspace *tree, const ms_subset_node *from,
                             ms_subset_node *to)
{
    size_t run_count = 0;
    for (size_t pos = to->fixed; pos < to->terms.count; pos++) {
        ms_column_run run = run_at(from, tree->positions[pos]);
        if (pos > to->fixed && tree->positions[pos] == tree->positions[pos - 1] + 1)
            tree->runs[run_count - 1].count += run.count;
        else
            tree->runs[run_count++] = run;
    }
    ms_givens_select(&from->qr, from->ranks[to->fixed] - from->ranks[from->fixed], tree->runs,
                     run_count, &to->qr);
}

void ms_subset_node_descend(ms_tree_workspace *tree, const ms_subset_node *parent,
                            ms_subset_node *child)
{
    select_positions(tree, parent, child);
    factor_node(tree, child, parent->ranks[child->fixed]);
    if (child->eta)
        memcpy(child->eta, parent->eta, tree->problem->row_count * sizeof *child->eta);
}

/* Sets each free term's key to the RSS without it. */
static void find_keys(ms_tree_workspace *tree, const ms_subset_node *node)
{
    const ms_givens_qr *qr = &node->qr;
    const size_t count = node->terms.count;
    bool regular = qr->rows == qr->columns;
    if (regular) {
        ms_givens_drop_rss(qr, tree->values, tree->square);
        tree->work +=
            (double)(qr->rows * qr->rows * (qr->rows + INVERSE_OVERHEAD)) / INVERSE_SPEEDUP;
    }
    for (size_t pos = node->fixed; pos < count; pos++) {
        ms_column_run run = run_at(node, pos);
        double *key = &tree->keys[node->terms.items[pos]];
        if (regular && run.count == 1) {
            *key = node->rss[count] + BOUND_SAFETY * tree->values[run.first];
            continue;
        }
        ms_givens_qr *rest = &tree->scratch->qr;
        size_t next = run.first + run.count;
        ms_givens_select(qr, ms_givens_rank(qr, run.first),
                         &(ms_column_run){next, qr->columns - next}, 1, rest);
        tree->work += (double)ms_givens_reduce(rest, rest->columns);
        *key = rest->tail;
    }
}

void ms_subset_node_reorder(ms_tree_workspace *tree, ms_subset_node *node)
{
    const ms_term_search *search = tree->problem->search;
    const uint32_t *terms = node->terms.items;
    const size_t count = node->terms.count;
    double *keys = tree->keys;
    find_keys(tree, node);
    /* Dropping a term drops its interactions too. The stable sort keeps it before them. */
    for (size_t pos = count; search->has_margins && pos-- > node->fixed;) {
        const ms_term_list *margins = &search->margins[terms[pos]];
        for (size_t m = 0; m < margins->count; m++)
            keys[margins->items[m]] = fmax(keys[margins->items[m]], keys[terms[pos]]);
    }
    bool moved = false;
    for (size_t pos = node->fixed; pos < count; pos++) {
        size_t at = pos;
        for (; at > node->fixed && keys[terms[tree->positions[at - 1]]] < keys[terms[pos]]; at--)
            tree->positions[at] = tree->positions[at - 1];
        tree->positions[at] = pos;
        moved |= at != pos;
    }
    if (moved) {
        ms_subset_node *scratch = tree->scratch;
        scratch->fixed = node->fixed;
        scratch->terms.count = count;
        select_positions(tree, node, scratch);
        for (size_t pos = node->fixed; pos < count; pos++)
            scratch->terms.items[pos] = terms[tree->positions[pos]];
        memcpy(node->terms.items + node->fixed, scratch->terms.items + node->fixed,
               (count - node->fixed) * sizeof *terms);
        ms_givens_qr old = node->qr;
        node->qr = scratch->qr;
        scratch->qr = old;
        factor_node(tree, node, node->ranks[node->fixed]);
    }
    for (size_t pos = node->fixed; tree->problem->least_squares && pos < count; pos++)
        node->without[pos] = keys[terms[pos]];
}

static size_t minus_or_zero(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

ms_status ms_subset_node_bound(ms_tree_workspace *tree, const ms_subset_node *node, size_t fixed,
                               size_t max_size, double bound, size_t *size)
{
    const size_t count = node->terms.count, full_rank = node->ranks[count];
    const size_t collinear = node->qr.columns - node->qr.rows;
    const size_t min_width = tree->problem->min_width, max_width = tree->problem->max_width;
    for (*size = max_size; *size > fixed; --*size) {
        if (tree->limits.list->sees_all)
            return MODSEL_OK;
        size_t added = *size - fixed;
        size_t lowest = node->ranks[fixed] + minus_or_zero(added * min_width, collinear);
        size_t after_drops = minus_or_zero(full_rank, (count - *size) * max_width);
        lowest = after_drops > lowest ? after_drops : lowest;
        double limit;
        MS_TRY(ms_deviance_limit_at(&tree->limits, tree->worker, *size, lowest, &limit));
        if (bound <= limit)
            return MODSEL_OK;
        /* EBIC's penalty is concave in the rank, so its minimum may be at the highest rank. */
        size_t highest = node->ranks[fixed] + added * max_width;
        highest = highest < full_rank ? highest : full_rank;
        highest -= highest >= tree->problem->row_count;
        if (highest <= lowest || !ms_criterion_has(tree->problem->criterion, MS_PENALISES_SEARCH))
            continue;
        MS_TRY(ms_deviance_limit_at(&tree->limits, tree->worker, *size, highest, &limit));
        if (bound <= limit)
            return MODSEL_OK;
    }
    *size = 0;
    return MODSEL_OK;
}
