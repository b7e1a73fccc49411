/* A learner is anything that, given rows, returns a fit that can predict other rows.
 *
 * It is constant once built, so many threads fit it at once. It knows columns only by number, so it
 * fits any data with the same columns. It reads no row outside the request's: that is why nothing
 * written on top of it can leak. */
#pragma once

#include "language/statement.h"
#include "learner/parametric.h"
#include "learner/split.h"

typedef struct ms_request {
    const ms_data *data;
    ms_rows rows;
    /* Of exactly these rows, for a learner that `needs_split`; NULL where there is none to be had
     * (--folds 1, or too few rows). */
    const ms_split *split;
    /* A fit of this learner to similar data, or NULL. It may have seen held-out rows, so it is a
     * warm start only where the optimum is unique and the result cannot depend on it. */
    const ms_fit *warm;
    bool keep_choices; /* keep `warm`'s tuning and terms, as leave-one-out does */
    /* Take the optimum as unique where `warm`'s search met no other. For callers that refit many
     * times; cross-validation never sets it. */
    bool trust_search;
    /* `warm` is a fit to these same rows at other noise parameters, so it is always a fair start.
     */
    bool continues;
    /* Wants errors, information, intervals, paths and warnings. Without it, only the predictor and
     * the fit's plain numbers (nll, df, columns, vc, structure) are read. */
    bool detail;
    uint64_t stream; /* tells this request's random streams from another fold's or repeat's */
} ms_request;

typedef struct ms_learner ms_learner;

/* Only `fit` is required. The rest are capabilities, which take the request that made the fit.
 * Tests check that each shortcut agrees with the generic computation. */
typedef struct ms_learner_ops {
    /* Fits the means, at the noise parameters that the likelihood holds. A model that cannot be
     * fitted is a failed fit and MODSEL_OK. */
    ms_status (*fit)(const ms_learner *learner, ms_task *task, const ms_request *request,
                     ms_arena *arena, ms_fit *fit);
    bool fits_noise; /* `fit` estimates the free ones too, and calls ms_fit_set_noise() */

    /* Evaluates nll at `values` instead of the estimates, which `mdl` needs. */
    ms_status (*nll_at)(const ms_learner *learner, ms_task *task, const ms_request *request,
                        const ms_fit *fit, const double *values, double *nll);

    /* The hat matrix's diagonal. `*exact` says that r/(1 - h) is the leave-one-out residual at
     * fixed tuning; otherwise it comes from a linearisation and serves only diagnostics. It is NaN
     * where the errors have a structure. */
    ms_status (*leverages)(const ms_learner *learner, ms_task *task, const ms_request *request,
                           const ms_fit *fit, double *leverages, bool *exact);

    /* The leave-one-out residuals of the transformed response at fixed tuning, for a learner that
     * has them more accurately than r/(1 - h). NaN marks a row that needs a refit. */
    ms_status (*left_out)(const ms_learner *learner, ms_task *task, const ms_request *request,
                          const ms_fit *fit, double *residuals);

    /* Does the same with each row's whole group left out. It is required, and called, only where
     * leverages are exact. NaN marks the rows of a group that needs a refit. */
    ms_status (*group_left_out)(const ms_learner *learner, ms_task *task, const ms_request *request,
                                const ms_fit *fit, double *residuals);

    /* For a linear smoother at fixed tuning: `hat` gets a row for each of `at` (rows of the
     * request's data) and a column for each training row, so that hat y is the prediction. Clears
     * `*linear` where this fit is no such smoother. */
    ms_status (*hat)(const ms_learner *learner, ms_task *task, const ms_request *request,
                     const ms_fit *fit, ms_rows at, ms_matrix hat, bool *linear);

    /* Predicts all the folds of `request->split` at once, laid out like its `fold_of`, on the
     * response's scale. Clears `*done` to fall back on generic cross-validation. */
    ms_status (*cross_predict)(const ms_learner *learner, ms_task *task, const ms_request *request,
                               const ms_fit *fit, double *predictions, bool *done);

    /* -ln p(y) in closed form, with its ms_score basis; NaN where this fit has none. */
    ms_status (*evidence)(const ms_learner *learner, ms_task *task, const ms_request *request,
                          const ms_fit *fit, double *value, int *basis);

    /* Describes the free parameters of a fit made in detail. `parametric` arrives zeroed, but for
     * its target. */
    ms_status (*parameters)(const ms_learner *learner, ms_task *task, const ms_request *request,
                            const ms_fit *fit, ms_arena *arena, ms_parametric *parametric);

    /* Builds the same model under edited declarations. It is required with `parameters`. */
    ms_status (*redeclare)(const ms_learner *learner, ms_task *task,
                           const ms_declaration *declarations, ms_arena *arena,
                           const ms_learner **redeclared);
} ms_learner_ops;

/* Each kind of learner embeds this as the first member of its own struct. */
struct ms_learner {
    const ms_learner_ops *ops;
    ms_transform transform;
    /* The model as written, if it has either form. Criteria use the operations instead. */
    const ms_formula *formula;
    const ms_terms *terms;
    size_t stability; /* how many half-samples its stability selection takes; 0 for none */
    bool needs_split;
    bool fits_errors;    /* its fit estimates the likelihood's error structure too (fit/gls) */
    bool has_path;       /* its detailed fit holds a tuning path */
    bool for_prediction; /* it makes prediction the run's default goal */
    bool opaque;         /* its model is out of reach: it is not saved, nor refitted row by row */
    bool is_given;       /* its predictions are a column of the table, so they cost nothing */
    bool needs_no_folds; /* its predictions for the rows of the fit are already held out */
    /* The learner offers only held-out predictions, and its fit to all rows is not scored. */
    bool held_out_only;
    /* The unpenalised model with all its columns, which gives cp its variance; itself for a plain
     * model; NULL where there is none. */
    const ms_learner *full_model;
};

/* Fits the learner together with the noise parameters of the request's likelihood. */
ms_status ms_learner_fit(const ms_learner *learner, ms_task *task, const ms_request *request,
                         ms_arena *arena, ms_fit *fit);

/* Points the request at a copy of its data that has another likelihood. */
ms_status ms_request_under(ms_task *task, const ms_likelihood *likelihood, ms_arena *arena,
                           ms_request *request);
