#include "search/formulas/leaders.h"

#include "numeric/integrate/density.h"

#include <math.h>
#include <stdlib.h>

/* More is held than will be returned: a leader may yet turn out to share a better one's curve, and
 * a curve that comes again after it was let go is weighed twice. */
enum { RESERVE = 1024, RESERVE_OF_SIZE = 64 };
/* Scores that agree to this are equal but for rounding, so the plainer tree stands for the curve.
 */
static const double TIE = 1e-6;

static int compare_by(double a, double b, const void *first, const void *second)
{
    if (a != b)
        return a < b ? -1 : 1;
    return ms_tree_compare(&((const ms_leader *)first)->tree, &((const ms_leader *)second)->tree);
}

static int compare_scores(const void *a, const void *b)
{
    return compare_by(((const ms_leader *)a)->score, ((const ms_leader *)b)->score, a, b);
}

static int compare_curves(const void *a, const void *b)
{
    return compare_by(((const ms_leader *)a)->curve[0], ((const ms_leader *)b)->curve[0], a, b);
}

static bool same_curve(const ms_leader *a, const ms_leader *b)
{
    for (size_t p = 0; p < MS_CURVE_PROJECTIONS; p++)
        if (!(fabs(a->curve[p] - b->curve[p]) <= 1))
            return false;
    return true;
}

static bool stands_for(const ms_leader *a, const ms_leader *b)
{
    if (fabs(a->score - b->score) > TIE)
        return a->score < b->score;
    return ms_tree_compare(&a->tree, &b->tree) <= 0;
}

static void merge_same_curves(ms_leaders *leaders)
{
    ms_leader *items = leaders->items;
    qsort(items, leaders->count, sizeof *items, compare_curves);
    size_t kept = 0;
    for (size_t i = 0; i < leaders->count; i++) {
        if (items[i].tree.size == 0)
            continue;
        bool stays = true;
        for (size_t j = i + 1;
             stays && j < leaders->count && items[j].curve[0] <= items[i].curve[0] + 1; j++) {
            if (items[j].tree.size == 0 || !same_curve(&items[i], &items[j]))
                continue;
            stays = stands_for(&items[i], &items[j]);
            if (stays)
                items[j].tree.size = 0;
        }
        if (stays)
            items[kept++] = items[i];
    }
    leaders->count = kept;
}

static void prune(ms_leaders *leaders, size_t overall, size_t of_each_size)
{
    if (leaders->count == 0)
        return;
    merge_same_curves(leaders);
    qsort(leaders->items, leaders->count, sizeof *leaders->items, compare_scores);
    size_t seen[MS_TREE_MAX_SIZE + 1] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < leaders->count; i++) {
        const ms_leader *next = &leaders->items[i];
        size_t size = next->tree.size;
        double log_weight = ms_criterion_log_weight(leaders->criterion, next->score);
        if (seen[size]++ < of_each_size || i < overall)
            leaders->items[kept++] = *next;
        else if (!isnan(log_weight))
            leaders->left_out[size] = ms_log_add(leaders->left_out[size], log_weight);
    }
    leaders->count = kept;
}

ms_leaders ms_leaders_new(const ms_criterion *criterion, size_t keep, ms_arena *arena)
{
    ms_leaders leaders = {.criterion = criterion, .keep = keep, .arena = arena};
    for (size_t size = 0; size <= MS_TREE_MAX_SIZE; size++)
        leaders.left_out[size] = -INFINITY;
    return leaders;
}

ms_status ms_leaders_add(ms_leaders *leaders, ms_task *task, const ms_leader *leader)
{
    size_t held = leaders->keep + RESERVE;
    if (leaders->count >= 2 * (held + RESERVE_OF_SIZE * MS_TREE_MAX_SIZE))
        prune(leaders, held, RESERVE_OF_SIZE);
    MS_PUSH(task, leaders->arena, leaders, *leader);
    return MODSEL_OK;
}

double ms_leaders_finish(ms_leaders *leaders)
{
    prune(leaders, leaders->keep, 1);
    double left_out = -INFINITY;
    for (size_t size = 0; size <= MS_TREE_MAX_SIZE; size++)
        left_out = ms_log_add(left_out, leaders->left_out[size]);
    return left_out;
}
