/* Evaluates the constant expressions that statements hold, such as 2*pi, log(10) or 1/3. */
#pragma once

#include "expr/expr.h"

/* Returns NaN for a tree with a variable or a parameter, or of over 64 nodes. */
double ms_expr_constant(ms_expr expr);
