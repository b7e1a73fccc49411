/* Least squares as columns enter one at a time, for a matrix with more columns than rows. Only the
 * entering column is orthogonalised. The others' residual norms and products with the response are
 * downdated, so that a step reads the matrix at most once and writes none of it. */
#pragma once

#include "numeric/givens_qr.h"
#include "numeric/matrix.h"

/* A pass over the matrix is bound by memory, so it serves this many likely entrants at once. */
enum { MS_GRAM_SCHMIDT_BATCH = 8 };

typedef struct ms_gram_schmidt_batch {
    size_t columns[MS_GRAM_SCHMIDT_BATCH];
    double squares[MS_GRAM_SCHMIDT_BATCH];
    ms_matrix vectors;  /* the columns' residuals at that pass, which had those squared norms */
    ms_matrix products; /* of the matrix with their present residuals */
} ms_gram_schmidt_batch;

typedef struct ms_gram_schmidt {
    const ms_givens_qr *full;
    size_t first_row;
    size_t first_column;
    ms_matrix transposed; /* a view of the rows and columns of `full` from those on */
    ms_matrix basis;      /* orthonormal, with a column for each that has entered */
    double *residuals;
    double rss;
    double computed_rss; /* its value when `products` were last computed directly */
    /* For each column of the view, after projecting out the basis. */
    double *squares;
    double *computed_squares; /* their values when last computed directly */
    double *products;         /* with the residuals */
    ms_gram_schmidt_batch batch;
    double *work;
    double *coordinates;
} ms_gram_schmidt;

/* Whether `full` is wide, and has all its columns at full height after the `reduced` first. */
bool ms_gram_schmidt_suits(const ms_givens_qr *full, size_t reduced);

/* The `reduced` columns are always projected out. */
ms_status ms_gram_schmidt_new(ms_task *task, const ms_givens_qr *full, size_t reduced,
                              ms_arena *arena, ms_gram_schmidt *s);

/* Empties the basis. */
void ms_gram_schmidt_start(ms_gram_schmidt *s);

/* A collinear column changes nothing. Set `is_greedy` if the best-fitting columns are likely to
 * follow. */
void ms_gram_schmidt_add(ms_gram_schmidt *s, size_t column, bool is_greedy);

/* Gives the RSS after adding this column, or NaN if it is collinear. */
double ms_gram_schmidt_rss_with(ms_gram_schmidt *s, size_t column);
