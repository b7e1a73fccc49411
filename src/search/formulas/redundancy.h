/* Detects trees with a redundant parameter, as in a*(b*x) or a + b*(x + c). */
#pragma once

#include "search/formulas/tree.h"

/* True only if deleting a parameter and its operator leaves the same set of curves, or if an
 * operator has only parameters below it. Other redundant trees are kept: with few operators, they
 * may be the only form of their function. */
bool ms_tree_is_redundant(const ms_tree *tree);
