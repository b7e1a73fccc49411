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
