/* Arithmetic on plain numbers, for the constants that statements hold: 2*pi, log(10), 1/3. */
#pragma once

#include "expr/expr.h"

/* NaN for a tree with a variable or a parameter, or of over 64 nodes. */
double ms_expr_constant(ms_expr expr);
