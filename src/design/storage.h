/* Access to a design's stored columns, for this folder alone. */
#pragma once

#include "design/design.h"

static inline const double *ms_design_column(const ms_design *design, size_t j)
{
    return design->columns ? design->columns[j] : ms_matrix_column(design->held, j);
}
