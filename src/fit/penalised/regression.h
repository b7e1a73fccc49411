/* The design and target of a penalised model. Folds are subsets of these rows, and share them. */
#pragma once

#include "design/gram.h"
#include "likelihood/target.h"

typedef struct ms_regression {
    ms_design design; /* `count` columns, and then one of ones */
    size_t count;
    const ms_basis_column *labels; /* only as ms_regression_make() leaves it */
    const double *shifts;          /* see ms_design_borrow() */
    const bool *free;              /* unpenalised; NULL for none */
    bool is_sparse; /* enough for solvers that read only the non-zeros to be the faster */
    bool intercept;
    bool standardize;
    size_t class_count; /* 0 unless the response is categorical */

    ms_likelihood likelihood;
    /* Multiplies the deviance in the objective, so that lambda has the units that it has for least
     * squares, and does not depend on the estimate of the noise. */
    double dispersion;
    const ms_target *original;
    /* The same, except that for least squares the offset and `y_shift` are subtracted from y. */
    ms_target target;
    double y_shift;

    /* The rows with a level that `basis` lacks, whose values in the design are those of another
     * row; see ms_regression_make_for_fold(). NULL for none. */
    const bool *unseen;
    const ms_basis *basis;

    const char *error; /* why nothing can be fitted; else NULL */
} ms_regression;

/* Builds the design on the target's rows. The target need have no `y`. `free_terms` flags each
 * unpenalised term, or is NULL. */
ms_status ms_regression_make(ms_task *task, const ms_basis *basis, const ms_target *target,
                             const bool *free_terms, bool standardize, ms_arena *arena,
                             ms_regression *regression);

/* The same for a basis that was learnt from only some of the rows, of which `trained` is one. A row
 * with an unseen level has a value in every dummy, which would make them all dense. Such rows are
 * therefore left to ms_path_fits_apply(), the only function that may be used on them. */
ms_status ms_regression_make_for_fold(ms_task *task, const ms_basis *basis, const ms_target *target,
                                      size_t trained, const bool *free_terms, bool standardize,
                                      ms_arena *arena, ms_regression *regression);

/* Gives the value of `is_sparse` for these columns. */
bool ms_regression_is_sparse(const ms_design *design);

/* Computes the moments of the `count` columns and the response, on each of some sets of rows. */
ms_status ms_regression_moments(ms_task *task, const ms_regression *regression, size_t set_count,
                                const ms_rows *sets, ms_arena *arena, ms_moments *moments);

/* Returns the response as a design of one column. */
static inline ms_design ms_regression_response(const ms_regression *regression)
{
    size_t rows = regression->design.row_count;
    return ms_design_of_matrix((ms_matrix){(double *)regression->target.y, rows, 1, rows});
}
