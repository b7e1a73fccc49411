/* A learner is anything that, given rows, returns a fit that can predict other rows.
 *
 * It is constant once built, so many threads fit it at once. It knows columns only by number, so it
 * fits any data with the same columns. It reads no row outside the request's: that is why nothing
 * written on top of it can leak. */
#pragma once

#include "language/statement.h"
#include "learner/fit.h"
#include "learner/split.h"

typedef struct ms_request {
    const ms_data *data;
    ms_rows rows;
    /* Of exactly these rows, for a learner that `needs_split`; NULL where there is none to be had
     * (--folds 1, or too few rows). */
    const ms_split *split;
    /* A fit of this learner to like data, or NULL. It may have seen held-out rows, so it serves as
     * a start only where the optimum is unique, and the start then leaves no trace. */
    const ms_fit *warm;
    bool keep_choices; /* keep `warm`'s tuning and terms, as leave-one-out does */
    /* Take the optimum as unique where `warm`'s search met no other. For callers that refit many
     * times; cross-validation never sets it. */
    bool trust_search;
    /* Wants errors, information, intervals, paths and warnings. Without it, only the predictor and
     * the fit's plain numbers (nll, df, columns, vc, structure) are read. */
    bool detail;
    uint64_t stream; /* tells this request's random streams from another fold's or repeat's */
} ms_request;

typedef struct ms_learner ms_learner;

/* Only `fit` is required. The rest are shortcuts, each given the request that made the fit; tests
 * hold them equal to the general way. */
typedef struct ms_learner_ops {
    /* A model that cannot be fitted is a failed fit and MODSEL_OK. */
    ms_status (*fit)(const ms_learner *learner, ms_task *task, const ms_request *request,
                     ms_arena *arena, ms_fit *fit);

    /* nll with other values in place of those of `fit->parameters`; needed for `mdl`. */
    ms_status (*nll_at)(const ms_learner *learner, ms_task *task, const ms_request *request,
                        const ms_fit *fit, const double *values, double *nll);

    /* The hat matrix's diagonal. `*exact` says that r/(1 - h) is the leave-one-out residual at
     * fixed tuning; otherwise it comes from a linearisation and serves only diagnostics. */
    ms_status (*leverages)(const ms_learner *learner, ms_task *task, const ms_request *request,
                           const ms_fit *fit, double *leverages, bool *exact);

    /* The leave-one-out residuals at fixed tuning, on the left side's scale, for a learner that has
     * them more accurately than r/(1 - h). NaN for a row that needs a refit. */
    ms_status (*left_out)(const ms_learner *learner, ms_task *task, const ms_request *request,
                          const ms_fit *fit, double *residuals);

    /* The same with each row's whole group left out. Required where leverages can be exact, and
     * called only where they are. NaN for the rows of a group that needs a refit. */
    ms_status (*group_left_out)(const ms_learner *learner, ms_task *task, const ms_request *request,
                                const ms_fit *fit, double *residuals);

    /* For a linear smoother at fixed tuning: `hat` gets a row for each of `at` (rows of the
     * request's data) and a column for each training row, so that hat y is the prediction. Clears
     * `*linear` where this fit is no such smoother. */
    ms_status (*hat)(const ms_learner *learner, ms_task *task, const ms_request *request,
                     const ms_fit *fit, ms_rows at, ms_matrix hat, bool *linear);

    /* All the folds of `request->split` at once, laid out like its `fold_of`, on the response's
     * scale. Clears `*done` to leave the job to the general way. */
    ms_status (*cross_predict)(const ms_learner *learner, ms_task *task, const ms_request *request,
                               const ms_fit *fit, double *predictions, bool *done);

    /* -ln p(y) in closed form, with its ms_score basis; NaN where this fit has none. */
    ms_status (*evidence)(const ms_learner *learner, ms_task *task, const ms_request *request,
                          const ms_fit *fit, double *value, int *basis);
} ms_learner_ops;

/* A kind of learner puts this first in a struct of its own. */
struct ms_learner {
    const ms_learner_ops *ops;
    ms_transform left;
    const ms_formula *formula; /* where it is a formula */
    const ms_terms *terms;     /* where it is a terms model or a tuned family */
    bool penalised;            /* a tuned family */
    bool outside;              /* fitted elsewhere */
    bool needs_split;
    /* Has no fit to all the rows worth making or scoring, only held-out predictions. */
    bool held_out_only;
    /* The unpenalised model with all its columns, which gives cp its variance; itself for a plain
     * model; NULL where there is none. */
    const ms_learner *full_model;
};

/* Builds a learner from a statement of its kind. A fault in the statement is a MODSEL_ERROR_MODEL.
 * The learner may point into `statement`. Of `data` it may read only the family, the link and the
 * kinds of column: what is on offer is not yet counted. */
typedef ms_status (*ms_learner_builder)(ms_task *task, const ms_statement *statement,
                                        const ms_data *data, ms_arena *arena,
                                        const ms_learner **learner);
