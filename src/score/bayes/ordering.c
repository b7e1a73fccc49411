#include "score/bayes/ordering.h"

#include "language/copies.h"
#include "numeric/integrate/quadrature.h"

/* Exchangeable parameters have equal axes, so their coordinates are compared and exchanged. */
typedef struct key_pair {
    size_t earlier, later; /* among the posterior's coordinates */
} key_pair;

typedef struct ms_ordering {
    MS_LIST(key_pair) pairs;
    double log_permutations;
    ms_density whole;
    size_t first;
} ms_ordering;

static double ordered_density(const void *state, size_t worker, const double *point)
{
    const ms_ordering *o = state;
    for (const key_pair *pair = o->pairs.items; pair < o->pairs.items + o->pairs.count; pair++)
        if (point[pair->earlier - o->first] > point[pair->later - o->first])
            return -INFINITY;
    return o->whole.log_value(o->whole.state, worker, point) + o->log_permutations;
}

static void exchange(const ms_bayes_model *model, key_pair pair, double *point)
{
    const ms_bayes_parameter *p = model->parameters;
    for (size_t j = 0; j < model->count; j++)
        for (size_t k = 0; k < model->count; k++) {
            const ms_copy_place a = p[j].declaration.place, b = p[k].declaration.place;
            if (a.copy != p[pair.earlier].declaration.place.copy ||
                b.copy != p[pair.later].declaration.place.copy || a.slot != b.slot)
                continue;
            const double kept = point[j];
            point[j] = point[k];
            point[k] = kept;
        }
}

ms_status ms_mode_put_in_order(ms_task *task, const ms_posterior *posterior, size_t worker,
                               ms_arena *arena, ms_mode *mode)
{
    const ms_ordering *o = posterior->ordering;
    bool moved = false;
    for (size_t k = 0; o && mode->log_value > -INFINITY && k < o->pairs.count; k++) {
        const key_pair pair = o->pairs.items[k];
        if (mode->point[pair.earlier] <= mode->point[pair.later])
            continue;
        exchange(posterior->model, pair, mode->point);
        moved = true;
    }
    return moved ? ms_mode_from(task, posterior, worker, mode->point, arena, mode) : MODSEL_OK;
}

static size_t key_coordinate(const ms_parametric *p, const ms_bayes_model *model, uint32_t copy)
{
    const size_t key = ms_copy_key(p->expr, p->declaration_count, p->declarations, copy);
    size_t j = 0;
    while (j < model->count && model->parameters[j].position != key)
        j++;
    return j;
}

ms_status ms_restrict_to_ordered(ms_task *task, const ms_parametric *parametric, size_t first,
                                 ms_arena *arena, ms_posterior *posterior, ms_density *density,
                                 ms_mode *mode)
{
    const uint32_t copies = ms_expr_copy_count(parametric->expr);
    if (copies < 2 || density->dimension <= MS_QUADRATURE_DIMENSIONS)
        return MODSEL_OK; /* Quadrature covers every image, and needs a smooth integrand. */
    const ms_bayes_model *model = posterior->model;
    ms_ordering *o;
    MS_ALLOC(task, arena, o, 1);
    *o = (ms_ordering){.whole = *density, .first = first};
    /* The pairs are listed in the order of a selection sort. */
    for (uint32_t a = 1; a < copies; a++) {
        const size_t before = o->pairs.count;
        for (uint32_t b = a + 1; b <= copies; b++) {
            const key_pair pair = {key_coordinate(parametric, model, a),
                                   key_coordinate(parametric, model, b)};
            if (pair.earlier >= first && pair.later >= first &&
                ms_copies_are_exchangeable(parametric->expr, parametric->declaration_count,
                                           parametric->declarations, a, b))
                MS_PUSH(task, arena, &o->pairs, pair);
        }
        o->log_permutations += log1p((double)(o->pairs.count - before));
    }
    if (o->pairs.count == 0)
        return MODSEL_OK;
    posterior->ordering = o;
    density->log_value = ordered_density;
    density->state = o;
    return ms_mode_put_in_order(task, posterior, 0, arena, mode);
}
