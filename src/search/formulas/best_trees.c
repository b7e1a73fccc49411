#include "search/formulas/best_trees.h"

#include "numeric/integrate/density.h"

#include <math.h>
#include <stdlib.h>

/* More trees are kept than returned: one may yet prove to duplicate a better one, and a curve that
 * recurs after it was discarded is weighted twice. */
enum { RESERVE = 1024, RESERVE_OF_SIZE = 64 };
/* Scores this close differ only by rounding, so the smaller tree represents the curve. */
static const double TIE = 1e-6;

static int compare_by(double a, double b, const void *first, const void *second)
{
    if (a != b)
        return a < b ? -1 : 1;
    return ms_tree_compare(&((const ms_scored_tree *)first)->tree,
                           &((const ms_scored_tree *)second)->tree);
}

static int compare_scores(const void *a, const void *b)
{
    return compare_by(((const ms_scored_tree *)a)->score, ((const ms_scored_tree *)b)->score, a, b);
}

static int compare_curves(const void *a, const void *b)
{
    return compare_by(((const ms_scored_tree *)a)->curve.projections[0],
                      ((const ms_scored_tree *)b)->curve.projections[0], a, b);
}

static void merge_same_curves(ms_best_trees *best)
{
    ms_scored_tree *items = best->items;
    qsort(items, best->count, sizeof *items, compare_curves);
    size_t kept = 0;
    for (size_t i = 0; i < best->count; i++) {
        if (items[i].tree.size == 0)
            continue;
        bool stays = true;
        for (size_t j = i + 1;
             stays && j < best->count &&
             items[j].curve.projections[0] <= items[i].curve.projections[0] + items[i].curve.scale;
             j++) {
            if (items[j].tree.size == 0 || !ms_fingerprints_match(&items[i].curve, &items[j].curve))
                continue;
            bool tied = !(fabs(items[i].score - items[j].score) > TIE);
            stays = tied ? ms_tree_compare(&items[i].tree, &items[j].tree) <= 0
                         : items[i].score < items[j].score;
            if (stays)
                items[j].tree.size = 0;
        }
        if (stays)
            items[kept++] = items[i];
    }
    best->count = kept;
}

static void prune(ms_best_trees *best, size_t overall, size_t of_each_size)
{
    if (best->count == 0)
        return;
    merge_same_curves(best);
    qsort(best->items, best->count, sizeof *best->items, compare_scores);
    size_t seen[MS_TREE_MAX_SIZE + 1] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < best->count; i++) {
        const ms_scored_tree *next = &best->items[i];
        size_t size = next->tree.size;
        double log_weight = ms_criterion_log_weight(best->criterion, next->score);
        if (seen[size]++ < of_each_size || i < overall)
            best->items[kept++] = *next;
        else if (!isnan(log_weight))
            best->left_out[size] = ms_log_add(best->left_out[size], log_weight);
    }
    best->count = kept;
}

ms_best_trees ms_best_trees_new(const ms_criterion *criterion, size_t keep, ms_arena *arena)
{
    ms_best_trees best = {.criterion = criterion, .keep = keep, .arena = arena};
    for (size_t size = 0; size <= MS_TREE_MAX_SIZE; size++)
        best.left_out[size] = -INFINITY;
    return best;
}

ms_status ms_best_trees_add(ms_best_trees *best, ms_task *task, const ms_scored_tree *scored)
{
    size_t held = best->keep + RESERVE;
    if (best->count >= 2 * (held + RESERVE_OF_SIZE * MS_TREE_MAX_SIZE))
        prune(best, held, RESERVE_OF_SIZE);
    MS_PUSH(task, best->arena, best, *scored);
    return MODSEL_OK;
}

double ms_best_trees_finish(ms_best_trees *best)
{
    prune(best, best->keep, 1);
    double left_out = -INFINITY;
    for (size_t size = 0; size <= MS_TREE_MAX_SIZE; size++)
        left_out = ms_log_add(left_out, best->left_out[size]);
    return left_out;
}
