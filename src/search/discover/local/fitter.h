/* Least squares for a draft on a proposer's sample. Unlike a tape, it keeps every node's values
 * and adjoints, from which the moves of local search are chosen. */
#pragma once

#include "expr/kernels/kernels.h"
#include "search/discover/proposer.h"

enum { MS_FITTER_MAX_PARAMETERS = 20 };

typedef struct ms_node_links {
    uint8_t operands[2];
    uint8_t first;   /* the first node of its subtree */
    uint8_t parent;  /* the root is its own */
    uint8_t depends; /* flags that are private to the fitter */
} ms_node_links;

typedef struct ms_draft_fitter {
    const ms_kernels *kernels;
    size_t rows, padded_rows;
    double *variables[MS_SAMPLE_MAX_VARIABLES];
    double *root_weights; /* 0 in the padding */
    double *y;
    double least_rss; /* below which fits differ only by rounding */
    double *work;     /* counted in arithmetic operations on one row */

    /* These describe the tree that was last evaluated or fitted. */
    ms_node_links links[MS_DRAFT_MAX_SIZE];
    double *slots[3 * MS_DRAFT_MAX_SIZE]; /* values, adjoints, and logarithms of bases */
    double *storage;
    double *residuals; /* weighted */
    size_t parameter_count;
    uint8_t parameters[MS_DRAFT_MAX_SIZE]; /* their nodes */
    /* After a fit, the upper triangle of J'J, with a stride of `parameter_count` + 1. */
    double gram[(MS_FITTER_MAX_PARAMETERS + 1) * (MS_FITTER_MAX_PARAMETERS + 1)];
} ms_draft_fitter;

ms_status ms_draft_fitter_new(ms_task *task, const ms_law_sample *sample, double *work,
                              ms_arena *arena, ms_draft_fitter *fitter);

/* Returns the tree's values, which last until the fitter's next use. */
const double *ms_draft_evaluate(ms_draft_fitter *fitter, const ms_draft *draft);

/* Returns infinity where the tree is not finite. */
double ms_draft_rss(ms_draft_fitter *fitter, const ms_draft *draft);

/* Computes the residuals, and the values and adjoints of every node. */
void ms_draft_differentiate(ms_draft_fitter *fitter, const ms_draft *draft);

/* Improves the draft's values and returns the RSS, or infinity. It gives up early on a fit that
 * is not heading below `wanted_rss`. */
double ms_draft_fit(ms_draft_fitter *fitter, ms_draft *draft, double wanted_rss);

/* Writes the inverse of the last fit's J'J, with a stride of `parameter_count`. */
bool ms_draft_covariance(const ms_draft_fitter *fitter, double *covariance);

/* Approximates the `mdl` of the last fit, up to a constant. */
double ms_draft_length(const ms_draft_fitter *fitter, const ms_draft *draft, double rss);

/* The part of that length that codes the tree. */
double ms_draft_tree_length(const ms_draft *draft);

static inline const double *ms_node_values(const ms_draft_fitter *fitter, size_t node)
{
    return fitter->slots[node];
}

/* The derivative of the weighted output with respect to the node's value, for each row. */
static inline const double *ms_node_adjoints(const ms_draft_fitter *fitter, size_t node)
{
    return fitter->slots[MS_DRAFT_MAX_SIZE + node];
}
