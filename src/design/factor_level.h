/* Finds a value among the levels of a basis's factor. */
#pragma once

#include "design/basis.h"

/* Returns the position of `value` among the levels, or their number if it is none of them. */
static inline size_t ms_factor_level(const ms_basis_factor *factor, double value)
{
    const size_t level = ms_level_index(factor->levels, factor->level_count, value);
    return level < factor->level_count && factor->levels[level] == value ? level
                                                                         : factor->level_count;
}
