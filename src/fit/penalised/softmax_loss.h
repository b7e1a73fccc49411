/* The loss of a response with three or more classes, and its derivatives. Every class has its own
 * coefficients (Friedman, Hastie & Tibshirani 2010, section 4), so that a penalty treats the
 * classes alike. A vector of coefficients holds each class's in turn: one for each of the problem's
 * columns z, and then the intercept. */
#pragma once

#include "fit/penalised/gap.h"
#include "fit/penalised/problem.h"

/* Coefficients that may be non-zero at once. Their Hessian and its factor then take 270 MB. */
enum { MS_MAX_SOFTMAX_COEFFICIENTS = 4096 };

typedef struct ms_softmax_loss {
    const ms_problem *problem;
    size_t class_count;
    size_t width;     /* the coefficients of one class */
    size_t reference; /* the first class that the training rows have */
    double *row_weights;
    double *frequencies; /* the weighted share of each class, which may be 0 */
    /* These have a column for each class. The first two have a row for each of the design's. */
    ms_matrix probabilities;
    ms_matrix residuals;
    ms_matrix products;
} ms_softmax_loss;

ms_status ms_softmax_loss_init(ms_task *task, const ms_problem *problem, ms_arena *arena,
                               ms_softmax_loss *loss);

/* Moves to the point where the classes have these linear predictors, and sets the loss, Pearson's
 * statistic and the curvature in `at`. */
ms_status ms_softmax_loss_evaluate(ms_task *task, ms_softmax_loss *loss, const ms_path_fit *classes,
                                   ms_iterate *at);

/* Writes minus the gradient at that point. */
void ms_softmax_loss_scores(const ms_softmax_loss *loss, double *scores);

/* Fails with MODSEL_ERROR_LIMIT if the Hessian of so many coefficients is too large. */
ms_status ms_softmax_check_size(ms_task *task, size_t size);

/* Writes the Hessian at that point, for the ascending `coefficients`. */
ms_status ms_softmax_loss_hessian(ms_task *task, const ms_softmax_loss *loss,
                                  const uint32_t *coefficients, ms_matrix hessian);
