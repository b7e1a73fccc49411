/* The solvers of the penalised methods, behind one interface so that tuning is written once. */
#pragma once

#include "tune/plan.h"

#define MS_MAX_STEPS 1e15

enum { MS_GRAM_LIMIT = 2000 }; /* columns; the matrix then takes 32 MB */

/* One training set, ready to be fitted at any penalty. */
typedef struct ms_training {
    const ms_tuned_plan *plan;
    ms_problem problem;
    double gamma;
    ms_smoother smoother; /* where the solver uses a spectrum */
} ms_training;

/* The ends of an automatic grid of lambdas, and how far it may be extended. */
typedef struct ms_lambda_span {
    double top;
    double bottom;
    double floor;
    bool is_open_above;
    int points; /* 0 for the usual number */
} ms_lambda_span;

typedef struct ms_solve_job {
    ms_lambdas grid;
    size_t count;
    const ms_training *const *trainings; /* of one design */
    ms_path_fit *const *solutions;       /* by training set, then by lambda */
    bool wants_df;                       /* for the first training set only */
    bool is_cross_validated;             /* so that no score depends on the df */
} ms_solve_job;

struct ms_tuned_solver {
    bool is_smoother;
    /* Below this many columns, least squares with more rows is solved from the moments. */
    size_t max_moment_columns;
    /* `min_lambda` is the smallest that will be solved for, or 0 if unknown. This may be NULL. */
    ms_status (*prepare)(ms_task *task, double min_lambda, ms_arena *arena, ms_training *training);
    ms_status (*span)(ms_task *task, const ms_training *training, ms_lambda_span *span);
    ms_status (*solve)(ms_task *task, const ms_solve_job *job, ms_arena *arena);
};

extern const ms_tuned_solver ms_tuned_solver_path;       /* lasso, enet and bridge */
extern const ms_tuned_solver ms_tuned_solver_ridge_path; /* ridge, beyond least squares */
extern const ms_tuned_solver ms_tuned_solver_columns;    /* ridge, minnorm and descent */
extern const ms_tuned_solver ms_tuned_solver_kernel;
extern const ms_tuned_solver ms_tuned_solver_binomial_kernel;

/* Tests whether ridge on this design is better solved as a sparse path than from a spectrum. */
bool ms_ridge_is_too_large_to_decompose(const ms_regression *regression);

bool ms_tuned_plan_uses_moments(const ms_tuned_plan *plan, const ms_regression *regression,
                                size_t rows);

/* `moments` are those of `rows`; if NULL, they are computed when needed. */
ms_status ms_training_make(ms_task *task, const ms_tuned_plan *plan,
                           const ms_regression *regression, ms_rows rows, const ms_moments *moments,
                           double gamma, double min_lambda, ms_arena *arena, ms_training *training);

/* Solves along the grid, with each solution's df, and relaxes the fits if the plan says so. */
ms_status ms_training_solve(ms_task *task, const ms_training *training, ms_lambdas grid,
                            ms_arena *arena, ms_path_fit *solutions);

/* The linear predictor without the offset, at some of the design's rows: a column of `eta` for
 * each solution. */
ms_status ms_training_apply(ms_task *task, const ms_training *training,
                            const ms_path_fit *solutions, ms_rows rows, ms_matrix eta);

/* Predicts likewise, but on the response's own scale; for classes, as ms_class_outcome() does. */
ms_status ms_training_predict(ms_task *task, const ms_training *training,
                              const ms_path_fit *solutions, ms_rows rows, ms_matrix predictions);

/* Does the same for each row's -ln p(y), with the variance that each solution leaves in training.
 */
ms_status ms_training_row_nll(ms_task *task, const ms_training *training,
                              const ms_path_fit *solutions, ms_rows rows, ms_matrix nll);

/* Recomputes the deviance from the rows, since moments and spectra lose digits to cancellation.
 * `means` gets a value for each training row: for least squares, on the scale of the design's `y`,
 * and for classes the probability of the row's own. The training set must have all the design's
 * rows. */
ms_status ms_training_measure(ms_task *task, const ms_training *training, ms_path_fit *solution,
                              double *means);

/* Computes Duan's smearing term for each of `count` solutions. */
ms_status ms_training_smearing(ms_task *task, const ms_training *training,
                               const ms_path_fit *solutions, size_t count, double *smearings);
