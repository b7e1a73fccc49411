/* The leverages of a design with sparse columns, at the cost of each row's own entries. */
#pragma once

#include "design/design.h"

/* Multiplies the weight of each row x by x'(R'R)^-1 x, for the upper triangular `r`. */
ms_status ms_design_sparse_leverages(ms_task *task, const ms_design *design, ms_matrix r,
                                     double *weights);
