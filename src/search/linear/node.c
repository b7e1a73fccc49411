#include "search/linear/node.h"

#include "score/criteria.h"

#include <math.h>
#include <string.h>

/* A loss from the inverse triangle is a bound only once its rounding is allowed for. */
static const double LOSS_DISCOUNT = 1 - 1e-5;

ms_status ms_subset_node_new(ms_task *task, const ms_subset_problem *problem, ms_arena *arena,
                             ms_subset_node **made)
{
    const size_t count = problem->search->base.terms->count;
    MS_ALLOC(task, arena, *made, 1);
    ms_subset_node *node = *made;
    MS_ALLOC(task, arena, node->terms.items, count);
    MS_ALLOC(task, arena, node->starts, count + 1);
    MS_ALLOC(task, arena, node->ranks, count + 1);
    MS_ALLOC(task, arena, node->rss, count + 1);
    MS_ALLOC(task, arena, node->without, count);
    if (!problem->least_squares)
        MS_ALLOC(task, arena, node->eta, problem->request->rows.count);
    return ms_echelon_new(task, problem->whole.rows, problem->whole.columns, arena, &node->echelon);
}

ms_status ms_subset_tree_new(const ms_worker *worker, const ms_shortlist *list,
                             ms_subset_tree **made)
{
    const ms_subset_problem *problem = list->problem;
    const size_t count = problem->search->base.terms->count, columns = problem->whole.columns;
    const size_t rank = columns < problem->whole.rows ? columns : problem->whole.rows;
    ms_task *task = worker->task;
    ms_arena *arena = worker->arena;
    MS_ALLOC(task, arena, *made, 1);
    ms_subset_tree *tree = *made;
    *tree = (ms_subset_tree){.problem = problem, .worker = worker};
    MS_ALLOC(task, arena, tree->runs, count + 1);
    MS_ALLOC(task, arena, tree->present, count);
    MS_ALLOC(task, arena, tree->keys, count);
    MS_ALLOC(task, arena, tree->places, count);
    MS_ALLOC(task, arena, tree->values, columns);
    MS_ALLOC(task, arena, tree->square, rank * rank + columns);
    for (size_t t = 0; t < count; t++)
        tree->present[t] = true;
    MS_TRY(ms_deviance_limits_init(&tree->limits, task, list, arena));
    return ms_subset_node_new(task, problem, arena, &tree->spare);
}

void ms_subset_node_copy(const ms_subset_problem *problem, const ms_subset_node *from,
                         ms_subset_node *to)
{
    const size_t count = to->terms.count = from->terms.count;
    to->fixed = from->fixed;
    to->top = from->top;
    to->first_child = from->first_child;
    to->child_count = from->child_count;
    to->bound = from->bound;
    memcpy(to->terms.items, from->terms.items, count * sizeof *to->terms.items);
    memcpy(to->starts, from->starts, (count + 1) * sizeof *to->starts);
    memcpy(to->ranks, from->ranks, (count + 1) * sizeof *to->ranks);
    memcpy(to->rss, from->rss, (count + 1) * sizeof *to->rss);
    memcpy(to->without, from->without, count * sizeof *to->without);
    if (to->eta)
        memcpy(to->eta, from->eta, problem->request->rows.count * sizeof *to->eta);
    ms_echelon_pick(&from->echelon, 0, &(ms_column_run){0, from->echelon.columns}, 1, &to->echelon);
}

/* Reduces the node's echelon, and reads off its leading parts. */
static void settle(ms_subset_tree *tree, ms_subset_node *node, size_t fixed_rank)
{
    ms_echelon *echelon = &node->echelon;
    const size_t count = node->terms.count;
    tree->work += (double)(ms_echelon_reduce(echelon, echelon->columns) + MS_NODE_WORK);
    for (size_t length = node->fixed, columns = 0; length <= count; length++) {
        node->starts[length] = columns;
        node->ranks[length] = fixed_rank + ms_echelon_rank(echelon, columns);
        if (length < count)
            columns += tree->problem->runs[node->terms.items[length]].count;
    }
    double rss = echelon->tail;
    for (size_t length = count + 1, row = echelon->rows; length-- > node->fixed;) {
        for (; row > node->ranks[length] - fixed_rank; row--)
            rss += ms_echelon_response(echelon, row - 1) * ms_echelon_response(echelon, row - 1);
        node->rss[length] = rss;
    }
    if (tree->problem->least_squares)
        node->bound = node->rss[count];
}

void ms_subset_node_list_root(const ms_term_search *search, ms_subset_node *root)
{
    root->terms.count = root->fixed = search->forced_terms.count;
    root->top = search->most_terms;
    root->bound = 0;
    for (uint32_t t = 0, forced = 0; t < search->base.terms->count; t++)
        root->terms.items[search->forced[t] ? forced++ : root->terms.count++] = t;
}

void ms_subset_node_load(ms_subset_tree *tree, ms_subset_node *node)
{
    const ms_subset_problem *problem = tree->problem;
    const ms_term_list terms = node->terms;
    ms_echelon *all = &tree->spare->echelon;
    size_t columns = problem->search->base.terms->intercept;
    for (size_t place = 0; place < terms.count; place++) {
        node->without[place] = 0;
        columns += place < node->fixed ? problem->runs[terms.items[place]].count : 0;
    }
    if (node->eta)
        node->eta[0] = NAN;
    ms_subset_pick(problem, terms, tree->runs, all);
    tree->work += (double)ms_echelon_reduce(all, columns);
    size_t rank = ms_echelon_rank(all, columns);
    ms_echelon_pick(all, rank, &(ms_column_run){columns, all->columns - columns}, 1,
                    &node->echelon);
    settle(tree, node, rank);
}

static ms_column_run run_at(const ms_subset_node *node, size_t place)
{
    return (ms_column_run){node->starts[place], node->starts[place + 1] - node->starts[place]};
}

void ms_subset_node_list_child(ms_subset_tree *tree, const ms_subset_node *parent, size_t place,
                               ms_subset_node *child)
{
    const ms_term_search *search = tree->problem->search;
    const uint32_t *terms = parent->terms.items;
    memcpy(child->terms.items, terms, place * sizeof *terms);
    child->fixed = child->terms.count = place;
    tree->present[terms[place]] = false;
    for (size_t later = place + 1; later < parent->terms.count; later++) {
        if (search->has_margins && !ms_term_search_supports(search, tree->present, terms[later]))
            continue;
        tree->places[child->terms.count] = later;
        child->without[child->terms.count] = parent->without[later];
        child->terms.items[child->terms.count++] = terms[later];
    }
    tree->present[terms[place]] = true;
}

/* Picks the columns of the terms at `tree->places` in `from`, given those that `to` fixes. */
static void pick_places(const ms_subset_tree *tree, const ms_subset_node *from, ms_subset_node *to)
{
    size_t run_count = 0;
    for (size_t place = to->fixed; place < to->terms.count; place++) {
        ms_column_run run = run_at(from, tree->places[place]);
        if (place > to->fixed && tree->places[place] == tree->places[place - 1] + 1)
            tree->runs[run_count - 1].count += run.count;
        else
            tree->runs[run_count++] = run;
    }
    ms_echelon_pick(&from->echelon, from->ranks[to->fixed] - from->ranks[from->fixed], tree->runs,
                    run_count, &to->echelon);
}

void ms_subset_node_descend(ms_subset_tree *tree, const ms_subset_node *parent,
                            ms_subset_node *child)
{
    pick_places(tree, parent, child);
    settle(tree, child, parent->ranks[child->fixed]);
    if (child->eta)
        memcpy(child->eta, parent->eta, tree->problem->request->rows.count * sizeof *child->eta);
}

/* Sets each free term's key to the rss without it. */
static void find_keys(ms_subset_tree *tree, const ms_subset_node *node)
{
    const ms_echelon *echelon = &node->echelon;
    const size_t count = node->terms.count;
    bool regular = echelon->rows == echelon->columns;
    if (regular) {
        ms_echelon_losses(echelon, tree->values, tree->square);
        tree->work += (double)(echelon->rows * echelon->rows * (echelon->rows + 30)) / 8;
    }
    for (size_t place = node->fixed; place < count; place++) {
        ms_column_run run = run_at(node, place);
        double *key = &tree->keys[node->terms.items[place]];
        if (regular && run.count == 1) {
            *key = node->rss[count] + LOSS_DISCOUNT * tree->values[run.first];
            continue;
        }
        ms_echelon *rest = &tree->spare->echelon;
        size_t next = run.first + run.count;
        ms_echelon_pick(echelon, ms_echelon_rank(echelon, run.first),
                        &(ms_column_run){next, echelon->columns - next}, 1, rest);
        tree->work += (double)ms_echelon_reduce(rest, rest->columns);
        *key = rest->tail;
    }
}

void ms_subset_node_reorder(ms_subset_tree *tree, ms_subset_node *node)
{
    const ms_term_search *search = tree->problem->search;
    const uint32_t *terms = node->terms.items;
    const size_t count = node->terms.count;
    double *keys = tree->keys;
    find_keys(tree, node);
    /* Dropping a margin drops its interactions too. The sort is stable, so it stays before them. */
    for (size_t place = count; search->has_margins && place-- > node->fixed;) {
        const ms_term_list *margins = &search->margins[terms[place]];
        for (size_t m = 0; m < margins->count; m++)
            keys[margins->items[m]] = fmax(keys[margins->items[m]], keys[terms[place]]);
    }
    bool moved = false;
    for (size_t place = node->fixed; place < count; place++) {
        size_t at = place;
        for (; at > node->fixed && keys[terms[tree->places[at - 1]]] < keys[terms[place]]; at--)
            tree->places[at] = tree->places[at - 1];
        tree->places[at] = place;
        moved |= at != place;
    }
    if (moved) {
        ms_subset_node *spare = tree->spare;
        spare->fixed = node->fixed;
        spare->terms.count = count;
        pick_places(tree, node, spare);
        for (size_t place = node->fixed; place < count; place++)
            spare->terms.items[place] = terms[tree->places[place]];
        memcpy(node->terms.items + node->fixed, spare->terms.items + node->fixed,
               (count - node->fixed) * sizeof *terms);
        ms_echelon old = node->echelon;
        node->echelon = spare->echelon;
        spare->echelon = old;
        settle(tree, node, node->ranks[node->fixed]);
    }
    for (size_t place = node->fixed; tree->problem->least_squares && place < count; place++)
        node->without[place] = keys[terms[place]];
}

static size_t minus_or_zero(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

ms_status ms_subset_node_reach(ms_subset_tree *tree, const ms_subset_node *node, size_t fixed,
                               size_t most, double bound, size_t *size)
{
    const size_t count = node->terms.count, full_rank = node->ranks[count];
    const size_t collinear = node->echelon.columns - node->echelon.rows;
    const size_t narrowest = tree->problem->narrowest, widest = tree->problem->widest;
    for (*size = most; *size > fixed; --*size) {
        if (tree->limits.list->sees_all)
            return MODSEL_OK;
        size_t added = *size - fixed;
        size_t lowest = node->ranks[fixed] + minus_or_zero(added * narrowest, collinear);
        size_t after_drops = minus_or_zero(full_rank, (count - *size) * widest);
        lowest = after_drops > lowest ? after_drops : lowest;
        double limit;
        MS_TRY(ms_deviance_limit_at(&tree->limits, tree->worker, *size, lowest, &limit));
        if (bound <= limit)
            return MODSEL_OK;
        /* EBIC's penalty is concave in the rank, and may be least at the other end. */
        size_t highest = node->ranks[fixed] + added * widest;
        highest = highest < full_rank ? highest : full_rank;
        highest -= highest >= tree->problem->request->rows.count;
        if (highest <= lowest || tree->problem->criterion != &ms_criterion_ebic)
            continue;
        MS_TRY(ms_deviance_limit_at(&tree->limits, tree->worker, *size, highest, &limit));
        if (bound <= limit)
            return MODSEL_OK;
    }
    *size = 0;
    return MODSEL_OK;
}
