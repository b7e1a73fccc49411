/* Access to a design's stored columns, for this folder alone. */
#pragma once

#include "design/basis_entries.h"
#include "design/design.h"

/* Returns NULL for a sparse column. */
static inline const double *ms_design_column(const ms_design *design, size_t j)
{
    return design->columns ? design->columns[j] : ms_matrix_column(design->held, j);
}

static inline double ms_entry_value(const ms_entries *entries, size_t k)
{
    return entries->values ? entries->values[k] : 1;
}

/* Stores the `count` columns of a sparse run of `basis` in `design`, from `position` on. */
ms_status ms_design_store_sparse(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                                 const ms_table *table, ms_rows rows, ms_arena *arena,
                                 ms_design *design, size_t position);

/* Computes `count` columns of `basis` from `first` on, and points `columns` at them. */
ms_status ms_basis_store_dense(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                               const ms_table *table, ms_rows rows, ms_arena *arena,
                               const double **columns);

/* ms_basis_add() for `count` columns from `first_column` on, each evaluated on every row. */
ms_status ms_basis_add_dense(ms_task *task, const ms_basis *basis, size_t first_column,
                             size_t count, const double *coefficients, const ms_table *table,
                             ms_rows rows, double *sums);

/* The sparse counterparts of the products in design.h. */
void ms_entries_add(const ms_entries *entries, double multiplier, size_t first, size_t count,
                    double *values);
void ms_entries_gather(const ms_entries *entries, ms_rows rows, double centre, double multiplier,
                       double *values);
double ms_entries_dot(const ms_entries *entries, const double *vector);
void ms_entries_sums(const ms_entries *entries, size_t row_count, const double *weights,
                     double total, double centre, double sums[2]);

/* A design's dense columns, and its sparse ones by rows. */
typedef struct ms_design_rows {
    ms_design dense;
    size_t *dense_columns; /* their indices in the whole design */
    size_t *starts;        /* of each row's entries, and the end of the last */
    uint32_t *columns;     /* ascending within a row */
    double *values;
} ms_design_rows;

ms_status ms_design_by_rows(ms_task *task, const ms_design *design, ms_arena *arena,
                            ms_design_rows *by_rows);
