/* Finds the terms that would most improve a model, from its linearisation. Each candidate is a
 * dictionary entry times 1 or a term of the model, so one matrix product screens them all. */
#pragma once

#include "search/discover/sums/dictionary.h"
#include "search/discover/sums/model.h"

enum { MS_SUM_MAX_ENTRANTS = 8 };

/* About what a node adds to a description length, in nats. */
#define MS_SUM_NODE_LENGTH 2.0

typedef struct ms_sum_entrant {
    ms_sum_term term; /* with a coefficient of 0 */
    bool is_inner;
    size_t source; /* the model's term of which it is a multiple, or MS_SUM_MAX_TERMS */
    double rss;    /* predicted, and raised to pay for the entry's length */
} ms_sum_entrant;

typedef struct ms_sum_entrants {
    size_t count;
    ms_sum_entrant items[MS_SUM_MAX_ENTRANTS]; /* the best first */
} ms_sum_entrants;

typedef struct ms_sum_screen {
    ms_sum_dictionary dictionary;
    double *penalties; /* the factor in RSS that pays for each entry's length */
    ms_matrix multipliers, products, weights, lengths;
} ms_sum_screen;

ms_status ms_sum_screen_new(ms_task *task, const ms_power_table *table, ms_arena *arena,
                            ms_sum_screen *screen);

/* The model must be the one that the fitter last evaluated. */
void ms_sum_screen_run(ms_sum_screen *screen, ms_sum_fitter *fitter, const ms_sum_model *model,
                       bool only_inner, ms_sum_entrants *entrants);
