#include "search/averaged.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

static ms_status find(ms_task *task, ms_coefficient_sums *sums, const char *name, ms_arena *arena,
                      size_t *position)
{
    const size_t length = strlen(name);
    const uint32_t hash = (uint32_t)ms_hash(0, name, length);
    for (ms_hash_probe probe = {.hash = hash}; ms_hash_table_next(&sums->index, &probe);) {
        *position = probe.item;
        if (strcmp(sums->items[probe.item].name, name) == 0)
            return MODSEL_OK;
    }
    const ms_coefficient_moments added = {.name = ms_arena_string(arena, name, length)};
    MS_NEED(task, added.name);
    MS_TRY(ms_hash_table_reserve(task, arena, &sums->index, sums->count + 1));
    MS_PUSH(task, arena, sums, added);
    *position = ms_hash_table_add(&sums->index, hash);
    return MODSEL_OK;
}

ms_status ms_coefficient_sums_reserve(ms_task *task, ms_coefficient_sums *sums, const char *name,
                                      ms_arena *arena)
{
    size_t position;
    return find(task, sums, name, arena, &position);
}

/* The update is West's (1979). A column that was dropped as collinear counts as absent. */
ms_status ms_coefficient_sums_add(ms_task *task, ms_coefficient_sums *sums, double weight,
                                  size_t count, const ms_parameter *parameters, ms_arena *arena)
{
    const bool counts = weight > MS_NEGLIGIBLE_WEIGHT;
    sums->total += counts ? weight : 0;
    for (const ms_parameter *own = parameters; own < parameters + count; own++) {
        size_t position;
        MS_TRY(find(task, sums, own->name, arena, &position));
        ms_coefficient_moments *moments = &sums->items[position];
        moments->occurs = true;
        if (!counts || isnan(own->value) || (own->value == 0 && isnan(own->se)))
            continue;
        const double deviation = own->value - moments->mean;
        moments->weight += weight;
        moments->mean += weight / moments->weight * deviation;
        moments->squares += weight * (deviation * (own->value - moments->mean) + own->se * own->se);
    }
    return MODSEL_OK;
}

ms_status ms_coefficient_sums_finish(ms_task *task, const ms_coefficient_sums *sums,
                                     ms_arena *arena, ms_averaged *averaged)
{
    ms_parameter *coefficients;
    MS_ALLOC(task, arena, coefficients, sums->count);
    averaged->coefficients = coefficients;
    averaged->count = 0;
    for (size_t j = 0; j < sums->count && sums->total > 0; j++) {
        const ms_coefficient_moments *own = &sums->items[j];
        const double share = fmin(own->weight / sums->total, 1);
        const double variance =
            own->squares / sums->total + share * (1 - share) * own->mean * own->mean;
        if (own->occurs)
            coefficients[averaged->count++] =
                (ms_parameter){own->name, share * own->mean, sqrt(variance), NAN};
    }
    return MODSEL_OK;
}
