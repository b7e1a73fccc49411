/* A design matrix that is read in blocks of rows, so that a tall one need not be stored. */
#pragma once

#include "design/basis.h"
#include "numeric/qr.h"

enum {
    MS_DESIGN_BLOCK = 256,
    MS_MAX_RANK = 5000 /* limits min(rows, columns) in an unpenalised fit */
};

typedef struct ms_design {
    size_t row_count;
    size_t column_count;
    ms_matrix held; /* the whole matrix if `values` is not NULL; the rest is then unused */
    const ms_basis *basis;
    const ms_table *table;
    ms_rows rows;
    ms_matrix buffer;
} ms_design;

/* Set `reread` if the design will be read many times. It is then stored, unless it is too large. */
ms_status ms_design_new(ms_task *task, const ms_basis *basis, const ms_table *table, ms_rows rows,
                        bool reread, ms_arena *arena, ms_design *design);

static inline ms_design ms_design_of_matrix(ms_matrix matrix)
{
    return (ms_design){.row_count = matrix.rows, .column_count = matrix.columns, .held = matrix};
}

/* Gives up to MS_DESIGN_BLOCK rows from `first` on, which are valid until the next call. */
ms_status ms_design_block(ms_task *task, const ms_design *design, size_t first, ms_matrix *block);

/* Adds the design times `coefficients` to `values`. */
ms_status ms_design_add(ms_task *task, const ms_design *design, const double *coefficients,
                        double *values);

/* The workspace for repeated QR factorisations of one design. */
typedef struct ms_design_qr {
    ms_qr qr;
    size_t part_count; /* ranges of rows that are reduced in parallel; 0 for a short design */
    struct ms_design_part *parts;
    struct ms_by_level *by_level; /* replaces the parts unless it is NULL */
} ms_design_qr;

ms_status ms_design_qr_new(ms_task *task, const ms_design *design, ms_arena *arena,
                           ms_design_qr *factor);

/* Fills `factor->qr.a` for ms_qr_factor(), with each row of the design and of `response` scaled by
 * the root of its weight. `weights` may be NULL. */
ms_status ms_design_reduce(ms_task *task, const ms_design *design, const double *weights,
                           const double *response, ms_design_qr *factor);
