/* The columns of a design matrix as plain data: terms, plus what was learnt from the training rows
 * (levels, ranges). Each column stands alone, so any choice of them is a basis too. */
#pragma once

#include "design/spline.h"
#include "language/terms.h"
#include "numeric/matrix.h"

enum { MS_MAX_BASIS_COLUMNS = 1000000, MS_MAX_LEVELS = 20000 };

/* Returns at most `limit` of the rows, from `first` on. */
static inline ms_rows ms_rows_block(ms_rows rows, size_t first, size_t limit)
{
    return ms_rows_slice(rows, first, rows.count - first < limit ? rows.count - first : limit);
}

/* Saved models hold these by name, so their meanings never change. */
typedef enum ms_piece_kind {
    MS_PIECE_VALUE,     /* v */
    MS_PIECE_INDICATOR, /* 1 where v equals `level`, else 0 */
    MS_PIECE_POWER,     /* ((v - centre)/scale)^degree */
    MS_PIECE_LEGENDRE,  /* P_degree((v - centre)/scale) */
    MS_PIECE_SPLINE     /* spline(v); `degree` numbers the splines of one atom, from 1 */
} ms_piece_kind;

typedef struct ms_piece {
    ms_piece_kind kind;
    int degree;
    ms_expr value; /* v; for a text column, the number of the level */
    double level;
    double centre;
    double scale;
    const ms_spline *spline;
} ms_piece;

/* A column is the product of its pieces. The intercept has none. */
typedef struct ms_basis_column {
    const char *name;
    size_t term; /* SIZE_MAX for the intercept */
    size_t piece_count;
    const ms_piece *pieces;
} ms_basis_column;

/* The levels in the training rows, so that prediction can detect a new one. */
typedef struct ms_basis_factor {
    const char *name;
    ms_expr value;
    size_t level_count;
    const double *levels; /* ascending */
    /* Of the training rows, in each level: the means of the indicators. NULL in a saved model that
     * does not record them. */
    const double *proportions;
} ms_basis_factor;

typedef struct ms_basis {
    size_t count;
    const ms_basis_column *columns; /* the intercept, if any, comes first */
    size_t factor_count;
    const ms_basis_factor *factors;
} ms_basis;

/* Builds the basis from `rows` alone. `poly` gives raw powers, whose coefficients are reported. A
 * term's columns are adjacent, and a factor with one level in `rows` may have none. */
ms_status ms_basis_learn(ms_task *task, const ms_terms *terms, const ms_table *table, ms_rows rows,
                         ms_arena *arena, ms_basis *basis);

/* The same, but coded so that the columns of any terms that include their own margins span the
 * model of just those terms. Some columns may then be redundant. */
ms_status ms_basis_learn_separable(ms_task *task, const ms_terms *terms, const ms_table *table,
                                   ms_rows rows, ms_arena *arena, ms_basis *basis);

/* The same, but with an indicator for every level, so that no level is the reference. */
ms_status ms_basis_learn_one_hot(ms_task *task, const ms_terms *terms, const ms_table *table,
                                 ms_rows rows, ms_arena *arena, ms_basis *basis);

/* Writes columns `first_column` on, as many as `design` has, for `rows`. At a level that training
 * did not see, each indicator takes its training mean. Values need not be finite. */
ms_status ms_basis_fill(ms_task *task, const ms_basis *basis, size_t first_column,
                        const ms_table *table, ms_rows rows, ms_matrix design);

/* Adds the columns times their coefficients to `sums`, in order. A column whose coefficient is 0 is
 * not evaluated. */
ms_status ms_basis_add(ms_task *task, const ms_basis *basis, const double *coefficients,
                       const ms_table *table, ms_rows rows, double *sums);

/* Returns the table's own values if the column is just a column of the table, or else NULL. */
const double *ms_basis_borrow(const ms_basis *basis, size_t column, const ms_table *table);

/* Finds the first of `rows` with a level that training did not see, as a row of the table.
 * `*factor` is NULL for none. */
ms_status ms_basis_find_unseen(ms_task *task, const ms_basis *basis, const ms_table *table,
                               ms_rows rows, const ms_basis_factor **factor, size_t *row);

/* Evaluates `expr` on `rows`. `*values` points into the table if possible, or else to `buffer`. */
ms_status ms_basis_values(ms_task *task, ms_expr expr, const ms_table *table, ms_rows rows,
                          double *buffer, const double **values);

/* Spells a value of `column` as the name of a level. `digits` has room for MS_DATE_SIZE bytes. */
const char *ms_level_text(const ms_column *column, double value, char *digits);

/* Returns the index at which `value` is, or would be inserted, among `count` ascending levels. */
size_t ms_level_index(const double *levels, size_t count, double value);
