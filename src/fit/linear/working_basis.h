/* A well-conditioned stand-in for a basis. Numbers are scaled, and centred wherever the basis holds
 * the lower powers that centring brings in. So the first j working columns span what the first j
 * raw ones do, for every j, while a cubic in calendar years stays as easy as one in [-1, 1]. */
#pragma once

#include "design/basis.h"
#include "numeric/qr.h"

typedef struct ms_raw_share {
    size_t column;
    long double weight;
} ms_raw_share;

/* A working column as a sum of raw ones. */
typedef struct ms_raw_shares {
    ms_raw_share *items;
    size_t count;
    size_t capacity;
} ms_raw_shares;

typedef struct ms_working_basis {
    ms_basis basis;
    double *inflations; /* see ms_qr_factor() */
    ms_raw_shares *shares;
    double cancellation; /* about how many times less exact a prediction from raw columns is */
    /* A raw column that is not finite, and the table's row where; else NULL, and nothing else is
     * set. */
    const ms_basis_column *unsound;
    size_t unsound_row;
} ms_working_basis;

typedef enum ms_centring {
    MS_CENTRE_NOTHING,    /* each working column is a positive multiple of its raw one */
    MS_CENTRE_BY_MARGINS, /* so that any terms with their margins keep their span */
    MS_CENTRE_FULLY
} ms_centring;

ms_status ms_working_basis_make(ms_task *task, const ms_basis *raw, const ms_table *table,
                                ms_rows rows, ms_centring centring, ms_arena *arena,
                                ms_working_basis *working);

/* The raw coefficients that give the same fit as `coefficients`; both are 0 for the columns that
 * `qr` left out. */
ms_status ms_working_basis_restore(ms_task *task, const ms_working_basis *working, const ms_qr *qr,
                                   const long double *coefficients, long double *raw);
