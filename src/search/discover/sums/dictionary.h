/* A dictionary of short terms, evaluated once. */
#pragma once

#include "numeric/matrix.h"
#include "search/discover/sums/term.h"

typedef struct ms_sum_dictionary {
    MS_LIST(ms_sum_term) entries; /* each has at most one factor */
    ms_matrix values, squares;    /* a column for each entry, scaled to a largest value of 1 */
} ms_sum_dictionary;

ms_status ms_sum_dictionary_new(ms_task *task, const ms_power_table *table, ms_arena *arena,
                                ms_sum_dictionary *dictionary);
