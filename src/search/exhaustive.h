/* Exhaustive symbolic regression (Bartlett, Desmond & Ferreira 2023), built from formulas/. */
#pragma once

#include "search/search.h"

enum {
    MS_EXHAUSTIVE_MAX_KEEP = 100000,
    /* These limit the time and the memory of enumeration, as counted by ms_grammar_candidates().
     * Only the smaller trees are stored, as subtrees of the largest. */
    MS_EXHAUSTIVE_MAX_TREES = 500000000,
    MS_EXHAUSTIVE_MAX_PARTS = 40000000
};

ms_status ms_exhaustive_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                              ms_arena *arena, const ms_search **search);
