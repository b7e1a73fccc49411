/* The design matrix, which solvers use only through the products declared here and in gram.h and
 * reduce.h. Its columns are either stored (borrowed from the table or held in an arena) or computed
 * from a basis a block of rows at a time, so that a tall design needs little memory. A stored
 * column is dense or sparse; the dummies of a large factor are the lists of its levels' rows. */
#pragma once

#include "design/cells.h"

enum { MS_DESIGN_BLOCK = 256 }; /* rows, whose work arrays stay in the cache */

typedef struct ms_design {
    size_t row_count;
    size_t column_count;

    /* The rest is private to this folder. */
    ms_matrix held;         /* the whole matrix, unless `values` is NULL */
    const double **columns; /* or else stored columns that lie apart, unless this is NULL */
    ms_entries *entries;    /* with `columns`: the sparse ones, whose pointers there are NULL */
    const struct ms_design_rows *by_rows; /* the same by rows, if that is kept; else NULL */
    const ms_basis *basis;                /* or else their source */
    const ms_table *table;
    ms_rows rows;
    ms_matrix buffer;
} ms_design;

/* Set `reread` if the design will be read many times. It is then stored, as is one with
 * sparse columns, unless its dense columns are too large. */
ms_status ms_design_new(ms_task *task, const ms_basis *basis, const ms_table *table, ms_rows rows,
                        bool reread, ms_arena *arena, ms_design *design);

static inline ms_design ms_design_of_matrix(ms_matrix matrix)
{
    return (ms_design){.row_count = matrix.rows, .column_count = matrix.columns, .held = matrix};
}

/* Gives up to MS_DESIGN_BLOCK rows from `first` on, which are valid until the next call. The design
 * must come from one of the two functions above. */
ms_status ms_design_block(ms_task *task, const ms_design *design, size_t first, ms_matrix *block);

/* Copies `rows` of as many columns as `out` has, from `first_column` on. The rows must be
 * consecutive unless the design is stored. */
ms_status ms_design_copy(ms_task *task, const ms_design *design, ms_rows rows, size_t first_column,
                         ms_matrix out);

/* values += X coefficients */
ms_status ms_design_apply(ms_task *task, const ms_design *design, const double *coefficients,
                          double *values);

static inline bool ms_design_is_stored(const ms_design *design)
{
    return design->held.values || design->columns;
}

static inline bool ms_design_is_sparse(const ms_design *design, size_t j)
{
    return design->columns && !design->columns[j];
}

bool ms_design_has_sparse(const ms_design *design);

/* Returns the number of values that a product with column `j` reads. */
static inline size_t ms_design_column_cost(const ms_design *design, size_t j)
{
    return ms_design_is_sparse(design, j) ? design->entries[j].count : design->row_count;
}

/* Returns the sum of that over the columns. */
size_t ms_design_cost(const ms_design *design);

static inline bool ms_design_is_mostly_sparse(const ms_design *design)
{
    return 2 * ms_design_cost(design) < design->row_count * design->column_count;
}

/* All that follows is for stored designs, whose products cannot fail. */

/* Makes a design of no columns, which can borrow up to `capacity` columns from others. */
ms_status ms_design_reserve(ms_task *task, size_t rows, size_t capacity, ms_arena *arena,
                            ms_design *design);

/* Replaces the column at `position` by column `j` of `source`, or appends that column there. */
void ms_design_share(ms_design *design, size_t position, const ms_design *source, size_t j);

/* Returns a view of `count` columns from `first` on. */
ms_design ms_design_columns(const ms_design *design, size_t first, size_t count);

/* values += X coefficients, for `count` rows from `first` on. */
void ms_design_apply_rows(const ms_design *design, const double *coefficients, size_t first,
                          size_t count, double *values);

/* products = X' vector */
void ms_design_dots(const ms_design *design, const double *vector, double *products);

/* products = X' vectors */
void ms_design_apply_transposed(const ms_design *design, ms_matrix vectors, ms_matrix products);

/* values = multiplier (x - centre), at `rows` of column `j`. */
void ms_design_gather(const ms_design *design, size_t j, ms_rows rows, double centre,
                      double multiplier, double *values);

/* values += multiplier w (x - centre), for column `j`. A centre other than 0 makes a sparse column
 * cost as much as a dense one. */
void ms_design_add_column(const ms_design *design, size_t j, const double *weights, double centre,
                          double multiplier, double *values);

/* Returns the inner product of column `j` with `vector`. */
double ms_design_column_dot(const ms_design *design, size_t j, const double *vector);

/* sums[0] = sum w (x - centre) and sums[1] = sum w (x - centre)^2, for column `j`. Likewise. */
void ms_design_column_sums(const ms_design *design, size_t j, const double *weights, double centre,
                           double sums[2]);

/* The same given the `total` of the weights, with which a sparse column costs only its entries. */
void ms_design_column_sums_given(const ms_design *design, size_t j, const double *weights,
                                 double total, double centre, double sums[2]);

/* values += multiplier x, and the inner product of x with `vector`, for column `j` in extended
 * precision. */
void ms_design_add_precisely(const ms_design *design, size_t j, long double multiplier,
                             long double *values);
long double ms_design_dot_precisely(const ms_design *design, size_t j, const long double *vector);
