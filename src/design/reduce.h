/* Reduces a weighted design and response to a triangle with the same least-squares solutions. */
#pragma once

#include "design/design.h"
#include "numeric/qr.h"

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
