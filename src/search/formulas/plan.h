/* The settings of one run of the formula search. */
#pragma once

#include "search/formulas/tree.h"
#include "search/search.h"

typedef struct ms_search_plan {
    const ms_grammar *grammar;
    size_t size;
    size_t keep;
    const ms_transform *left;
    const ms_request *request;
    const ms_search_goal *goal;
    const ms_criterion *criterion; /* orders the members */
} ms_search_plan;

/* Returns the run's criterion if it can be computed from a fit alone, and otherwise MDL. */
const ms_criterion *ms_search_ordering(const ms_search_goal *goal, const ms_data *data);

/* Adds the operators that `ops=` lists to the set, or else the defaults. */
ms_status ms_search_operators(ms_task *task, const ms_statement *statement, const ms_op *defaults,
                              size_t default_count, ms_op_set *operators);
