/* A well-conditioned reparameterisation of a basis. Variables are scaled, and centred if the basis
 * has the lower powers that this introduces. So the first j working columns span the first j raw
 * ones for every j, and a cubic in calendar years is conditioned like one on [-1, 1]. */
#pragma once

#include "design/basis.h"
#include "numeric/qr.h"

typedef struct ms_raw_term {
    size_t column;
    long double weight;
} ms_raw_term;

/* A working column as a linear combination of raw ones. */
typedef MS_LIST(ms_raw_term) ms_raw_expansion;

typedef struct ms_working_basis {
    ms_basis basis;
    double *inflations; /* see ms_qr_factor() */
    ms_raw_expansion *expansions;
    double cancellation; /* the factor by which raw columns amplify a prediction's rounding error */
    /* The first raw column that is not finite, or NULL, and the table row at fault. If there is
     * one, the other fields are not set. */
    const ms_basis_column *nonfinite_column;
    size_t nonfinite_row;
} ms_working_basis;

typedef enum ms_centring {
    MS_CENTRE_NOTHING,    /* each working column is a positive multiple of its raw one */
    MS_CENTRE_BY_MARGINS, /* only as far as every hierarchical submodel keeps its span */
    MS_CENTRE_FULLY
} ms_centring;

ms_status ms_working_basis_make(ms_task *task, const ms_basis *raw, const ms_table *table,
                                ms_rows rows, ms_centring centring, ms_arena *arena,
                                ms_working_basis *working);

/* Converts working coefficients to raw ones. Both are 0 for the columns that `qr` dropped. */
ms_status ms_working_basis_restore(ms_task *task, const ms_working_basis *working, const ms_qr *qr,
                                   const long double *coefficients, long double *raw);
