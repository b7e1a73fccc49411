/* Efron's (1986) degrees of freedom of a whole procedure, by parametric bootstrap. */
#pragma once

#include "score/criterion.h"

/* A procedure that fits several models at once, as a search gives the best of each size. */
typedef struct ms_procedure {
    size_t count;
    /* A predictor is NULL where its fit failed. */
    ms_status (*run)(ms_task *task, const void *state, const ms_request *request, ms_arena *arena,
                     const ms_predictor **predictors);
    const void *state;
} ms_procedure;

/* Simulates responses from `truth`, a fit to the request's rows, and scores each model. */
ms_status ms_simulate_df(ms_task *task, const ms_request *request, const ms_fit *truth,
                         const ms_procedure *procedure, ms_score *scores);
