/* What a fit needs in order to predict, as plain data. Every learner makes one of these, so that
 * prediction, intervals and saved models are each written once. */
#pragma once

#include "design/basis.h"
#include "likelihood/data.h"

typedef enum ms_predictor_kind {
    MS_PREDICTOR_FORMULA,
    MS_PREDICTOR_LINEAR,
    MS_PREDICTOR_KERNEL,
    MS_PREDICTOR_MIXTURE,
    MS_PREDICTOR_SOFTMAX, /* a linear predictor for each class */
    MS_PREDICTOR_OUTSIDE  /* cannot be saved */
} ms_predictor_kind;

#define MS_SHARED SIZE_MAX

typedef struct ms_grouped_parameter {
    size_t factor; /* among those of the predictor's basis, or MS_SHARED */
    size_t first;  /* the position in `values` of its first level, or of its only value */
} ms_grouped_parameter;

typedef struct ms_predictor {
    ms_predictor_kind kind;
    ms_likelihood likelihood; /* with the fitted noise; a mixture has its members' */
    ms_transform transform;
    double smearing;

    /* A formula's parameters; a basis's coefficients; a kernel's weight for each training row; a
     * mixture's weight for each member, summing to 1. */
    size_t count;
    const double *values;

    /* 0 unless the response is categorical. A softmax predictor's `values` then hold `count`
     * coefficients for each class in turn, the first class included, and an outside one writes the
     * probabilities of all the rows for each class in turn. */
    size_t class_count;
    const bool *absent; /* softmax: the classes that training lacked, of probability 0; or NULL */

    ms_expr expr;   /* formula */
    ms_basis basis; /* linear, kernel, softmax; only the factors of a grouped formula */

    /* Where a formula has a parameter for each group (learner/by_group.h), this describes every
     * parameter of its tree. Otherwise `count` is 0. */
    struct {
        size_t count;
        const ms_grouped_parameter *parameters;
        /* If not 0, `root` is compact: each of its first `block_size` columns stands for one column
         * for each level of `block_factor`, which is zero outside that level's rows. It still gives
         * the variance of a parameter or of a prediction, which involve one level. */
        size_t block_size;
        size_t block_factor;
    } grouped;

    /* intercept + sum_i values[i] exp(-gamma |u - points_i|^2), u = (basis - centres)/scales.
     * See fit/spectral/rbf.h for the Matern kernel. */
    struct {
        double intercept;
        double gamma;
        const double *centres;
        const double *scales;
        const double *stretches; /* if not NULL, u becomes stretches * asinh(u) */
        bool is_matern;
        ms_matrix points; /* a row for each training row */
    } kernel;

    const struct ms_predictor *const *members; /* mixture: averaged on the response's scale */

    struct {
        ms_status (*predict)(ms_task *task, const void *state, const ms_data *data, ms_rows rows,
                             double *means);
        const void *state;
    } outside;

    /* For prediction intervals, where `root.values` is not NULL. The covariance of `values` is
     * root root'; it has `count` rows. `variance` is that of a new row at unit weight, with `dof`
     * degrees of freedom (infinite where it is known). */
    ms_matrix root;
    double variance;
    double dof;
} ms_predictor;

/* Predictions on the response's own scale, one for each of `rows`. Reads `data`'s table and offset,
 * never its response. A prediction that does not exist is NaN or infinite. An outside learner that
 * fails gives MODSEL_ERROR_MODEL. A class is predicted by the place of the likeliest. */
ms_status ms_predict(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                     ms_rows rows, double *means);

/* The probabilities from a predictor of classes: a row for each of `rows`, and a column for each
 * class. */
ms_status ms_predict_classes(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                             ms_rows rows, ms_arena *arena, ms_matrix *probabilities);

/* The predictions that metrics and deviances take: those of ms_predict(), or for classes the values
 * of ms_class_outcome(), which read the response. */
ms_status ms_predict_for_scoring(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                                 ms_rows rows, double *predictions);

/* The linear predictor, offset included, of a formula, linear or kernel predictor. */
ms_status ms_predict_link(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                          ms_rows rows, double *eta);

/* Computes the gradient of a formula or linear predictor in its `values`, a row for each of `rows`.
 * Unused columns are left alone. `work` holds one value for each row. */
ms_status ms_predictor_gradient(ms_task *task, const ms_predictor *predictor, const ms_table *table,
                                ms_rows rows, ms_matrix gradient, double *work);

typedef enum { MS_INTERVAL_MEAN, MS_INTERVAL_NEW_ROW } ms_interval_kind;

/* There is no interval for a new binomial row, a penalised fit or a mixture. */
bool ms_predictor_has_interval(const ms_predictor *predictor, const ms_data *data,
                               ms_interval_kind kind);

/* Computes intervals on the response's own scale, with NaN where there is none. */
ms_status ms_predict_interval(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                              ms_rows rows, ms_interval_kind kind, double level, double *lower,
                              double *upper);

/* The whole prediction as one tree with no parameters; empty for a kind that has none. A level of
 * text becomes a variable of its own, `site_north`, which is 1 or 0. Print the tree with the table
 * `names`, where these follow the data's columns. */
ms_status ms_predictor_expr_with_dummies(ms_task *task, const ms_predictor *predictor,
                                         const ms_data *data, ms_arena *arena, ms_expr *expr,
                                         ms_table *names);

/* Sets `used[column]` for each column that prediction reads, the offset aside. */
void ms_predictor_mark_columns(const ms_predictor *predictor, bool *used);

/* Whether a column of the basis bears on predictions or intervals: one that a penalty or
 * collinearity has dropped does not, and is never evaluated. */
bool ms_predictor_uses(const ms_predictor *predictor, size_t column);
