/* The best models found so far, for each form and number of parameters. */
#pragma once

#include "search/discover/sums/model.h"

typedef struct ms_sum_member {
    ms_sum_model model;
    double length; /* an estimate of the description length, in nats */
    size_t nodes;
    bool is_expanded;
} ms_sum_member;

typedef struct ms_sum_cell {
    ms_sum_member *members; /* the shortest first */
    size_t count;
} ms_sum_cell;

typedef struct ms_sum_beam {
    ms_sum_fitter *fitter;
    size_t width;
    double least_rss;  /* below this, fits differ only by rounding */
    uint8_t *attempts; /* by the hash of a model's structure */
    ms_sum_cell cells[MS_SUM_MAX_PARAMETERS + 1][MS_SUM_FORM_COUNT];
    double best_length;
    size_t best_parameters;
} ms_sum_beam;

ms_status ms_sum_beam_new(ms_task *task, const ms_power_table *table, size_t width, ms_arena *arena,
                          ms_sum_beam *beam);

/* Fits a model unless it is too large, needs a forbidden operator or has been tried already, and
 * keeps it if it is among the best of its cell. */
void ms_sum_beam_offer(ms_sum_beam *beam, ms_sum_model model);
