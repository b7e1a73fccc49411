/* Turns the run's likelihood into the least-squares problem that proposers see. */
#pragma once

#include "search/discover/problem.h"
#include "search/discover/proposer.h"

typedef struct ms_variable_choice {
    size_t count;
    size_t variables[MS_SAMPLE_MAX_VARIABLES]; /* the problem's, ascending */
} ms_variable_choice;

/* Arrays over all the problem's rows. */
typedef struct ms_working_response {
    double *y;
    double *weights;
} ms_working_response;

/* Finds the working response and weights of Fisher scoring at a formula's fit, or at the family's
 * starting means if `at` is NULL. For least squares they are the response and its weights. */
ms_status ms_working_response_at(const ms_discovery *problem, ms_task *task, const ms_draft *at,
                                 ms_arena *arena, ms_working_response *response);

/* Draws the rows by `stream`, and removes from `choice` the variables that are constant on them. */
ms_status ms_law_sample_draw(const ms_discovery *problem, ms_task *task,
                             const ms_working_response *response, uint64_t stream,
                             ms_variable_choice *choice, ms_arena *arena, ms_law_sample *sample);

/* The weighted RSS of a draft in the sample's variables; infinite where it is undefined. */
ms_status ms_law_sample_rss(const ms_law_sample *sample, ms_task *task, const ms_draft *draft,
                            double *rss);
