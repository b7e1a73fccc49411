/* Gives a run's candidates a setting of the `with` clause, for the recheck. */
#pragma once

#include "plan/run.h"
#include "select/ranking.h"

typedef struct ms_run_under {
    ms_run run; /* a copy, whose default likelihood and candidates have the setting */
    const ms_run *typed;
    const char *setting;
    size_t *origins; /* for each candidate, its index among those typed */
} ms_run_under;

/* Reads the setting, and leaves the candidates to ms_run_under_build(). A setting that this run
 * cannot take is a MODSEL_ERROR_MODEL. */
ms_status ms_run_under_new(ms_task *task, const ms_run *run, const char *setting, ms_arena *arena,
                           ms_run_under **result);

/* Makes the typed candidate `index` with the setting. One that cannot take it gets an `error`. */
ms_status ms_run_under_candidate(const ms_run_under *under, ms_task *task, size_t index,
                                 ms_arena *arena, ms_candidate *candidate);

/* Makes all the candidates or, from a very long file, those that did best in `ranking`. */
ms_status ms_run_under_build(ms_run_under *under, ms_task *task, const ms_ranking *ranking,
                             ms_arena *arena);
