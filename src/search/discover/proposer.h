/* The interface of the sources of formulas for `discover`. A proposer sees only a weighted
 * least-squares problem on a sample of the rows. The search refits what it offers under the run's
 * own likelihood, simplifies it and scores it. To add one, add a line to proposers.c. */
#pragma once

#include "base/random.h"
#include "likelihood/target.h"
#include "search/discover/draft.h"

enum { MS_SAMPLE_MAX_ROWS = 400, MS_SAMPLE_MAX_VARIABLES = 12 };

/* Arrays have a finite value for each row, and are padded with zeros to whole vectors. */
typedef struct ms_law_sample {
    size_t rows;
    size_t variable_count;          /* at least 1; none is constant */
    const double *const *variables; /* a draft's variable v is variables[v] */
    const double *y;                /* on the scale of the linear predictor, less any offset */
    const double *weights;          /* positive, with mean 1 */
    /* The same problem as a Gaussian target whose table has variable v in column v, so a draft's
     * tree can go straight to ms_solver_new() or ms_expr_evaluate(). */
    const ms_target *target;
} ms_law_sample;

typedef struct ms_proposal {
    ms_draft draft; /* its values should be near an optimum, since the refit starts from them */
    double rss;     /* weighted, of the sample's y; NaN has it computed at the draft's values */
} ms_proposal;

typedef MS_LIST(ms_proposal) ms_proposals;

typedef struct ms_proposer_input {
    const ms_law_sample *sample;
    ms_op_set operators; /* formulas with any other are dropped; MS_OP_POW stands for powers */
    size_t size;         /* formulas with more nodes, once simplified, are dropped */
    /* Counted work must be in proportion to this, down to 0.01. A call at 1 takes about a second
     * on 300 rows. */
    double effort;
    size_t round;  /* how many times this proposer has been called before */
    size_t part;   /* which of the round's calls this is; see ms_proposer */
    uint64_t seed; /* for ms_random_stream(); it differs between rounds and parts */
    /* The fitted formulas so far, the best of each size and shape, in order of merit. */
    const ms_proposal *archive;
    size_t archive_count;
} ms_proposer_input;

typedef struct ms_proposer {
    const char *name; /* for progress */
    /* Pushes up to a few hundred proposals, of which those with the best trade of `rss` against
     * size are refitted. It runs on one thread, depends on `input` alone, and calls ms_task_poll()
     * every few milliseconds. */
    ms_status (*propose)(ms_task *task, const ms_proposer_input *input, ms_arena *arena,
                         ms_proposals *proposals);
    size_t parts; /* independent calls in a round, which threads share; 0 means 1 */
    /* It improves on the archive, so it is called in rounds, each with a share of the effort, until
     * they stop paying. The others are called once, first. */
    bool iterates;
} ms_proposer;

/* The proposers in the order of their calls, ended by NULL. */
extern const ms_proposer *const ms_proposers[];

static inline bool ms_proposer_allows(const ms_proposer_input *input, ms_op op)
{
    return input->operators >> op & 1;
}
