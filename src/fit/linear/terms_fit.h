/* The stages of fitting a linear model, and their common state. Raw columns are those that the user
 * wrote, and working columns their centred and scaled forms (see working_basis.h). A column is
 * fixed if `where` gives its coefficient, and kept if it is free and not collinear. */
#pragma once

#include "design/working_basis.h"
#include "fit/gls/linear.h"
#include "learner/learner.h"

/* Up to this loss of precision, the predictor is given in the raw columns that a reader expects. */
#define MS_MAX_RAW_CANCELLATION 1e4

/* A row whose Fisher weight is below this fraction of its prior weight is perfectly predicted. */
#define MS_SATURATED_WEIGHT 1e-7

/* The part of a fit that is kept for warm starts, leverages and predictions. */
typedef struct ms_terms_state {
    /* The kept working columns and the fixed ones, in the model's order. */
    ms_basis basis;
    const double *values;    /* for classes, those of each in turn */
    ms_basis kept;           /* the kept working columns alone */
    ms_basis reported;       /* the raw columns of the fit's parameters */
    const size_t *estimated; /* their indices among the columns that are not fixed */
    ms_basis all;            /* the raw columns as written */
    ms_matrix triangle;      /* R of `kept` at the final weights; empty if it is singular */
    bool bounded;
    bool separated;
} ms_terms_state;

typedef struct ms_terms_fit {
    ms_task *task;
    const ms_terms *terms;
    const ms_request *request;
    ms_arena *arena;
    ms_arena *scratch;
    ms_fit *fit;

    ms_basis all;                        /* raw, as written */
    const ms_declaration **declarations; /* for each of `all`; NULL without a `where` clause */
    ms_basis free;                       /* those of `all` that are not fixed */
    const ms_declaration **free_declarations;
    ms_target target; /* its offset includes the fixed columns */
    ms_working_basis working;
    ms_design design;
    ms_linear_solution solution;
    ms_gls_solution gls; /* where the errors have a structure */
    long double *raw;    /* the coefficients of `free` */
    ms_terms_state *state;
    ms_predictor *predictor;
} ms_terms_fit;

/* Rejects a name in `where` that is not a parameter of the model on the full data. */
ms_status ms_terms_check_declarations(ms_task *task, const ms_terms *terms, const ms_data *data);

/* Sets `free` and the declarations, and moves fixed columns into the target's offset. */
ms_status ms_terms_fit_declare(ms_terms_fit *f);

/* Computes the linear predictor at the declared starting values, or NULL if there are none. */
ms_status ms_terms_fit_start(const ms_terms_fit *f, const double **eta);

/* Sets the bounds of the working columns, which must not be centred. */
ms_status ms_terms_fit_bounds(const ms_terms_fit *f, ms_linear_problem *problem);

bool ms_terms_fit_violates_bounds(const ms_terms_fit *f);

/* Records the bounds. A parameter that is on one loses its standard error, with a warning. */
ms_status ms_terms_fit_check_bounds(const ms_terms_fit *f, ms_parameter *parameters);

/* Describes the tree b0 + b1*t1 + ..., in which a dummy or a Legendre polynomial is a variable. */
ms_status ms_terms_fit_structure(const ms_terms_fit *f, ms_structure *structure);

/* Adds parameters, the covariance root and warnings. */
ms_status ms_terms_fit_report(ms_terms_fit *f);

/* Warns of dropped columns, separation, and means on a boundary. */
ms_status ms_terms_fit_warn(const ms_terms_fit *f);

/* Records a solved fit to a categorical response, in detail if that is requested. */
ms_status ms_terms_fit_record_classes(ms_terms_fit *f);

/* ms_terms_nll_at() for such a fit. */
ms_status ms_terms_classes_nll_at(ms_task *task, const ms_request *request, const ms_fit *fit,
                                  const double *values, double *nll);

/* Computes the fit's linear predictor for `rows`, including the offset; or each class's in turn. */
ms_status ms_terms_state_predict(ms_task *task, const ms_terms_state *state, const ms_data *data,
                                 ms_rows rows, ms_arena *arena, double **eta);

/* Finds the index of each kept column in `state->basis`, which also holds the fixed columns. */
ms_status ms_terms_state_positions(ms_task *task, const ms_terms_state *state, ms_arena *arena,
                                   size_t **positions);

/* Computes the covariance root at this variance, with a row for each column of `state->basis`. */
ms_status ms_terms_state_root(ms_task *task, const ms_terms_state *state, double variance,
                              ms_arena *arena, ms_matrix *root);

/* These implement the learner's optional operations. */
ms_status ms_terms_nll_at(const ms_learner *learner, ms_task *task, const ms_request *request,
                          const ms_fit *fit, const double *values, double *nll);
ms_status ms_terms_leverages(const ms_learner *learner, ms_task *task, const ms_request *request,
                             const ms_fit *fit, double *leverages, bool *exact);
ms_status ms_terms_group_left_out(const ms_learner *learner, ms_task *task,
                                  const ms_request *request, const ms_fit *fit, double *residuals);
ms_status ms_terms_hat(const ms_learner *learner, ms_task *task, const ms_request *request,
                       const ms_fit *fit, ms_rows at, ms_matrix hat, bool *linear);
