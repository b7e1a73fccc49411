/* Normal equations with the form of a block arrow: each block of unknowns is coupled only to itself
 * and to a common border. Eliminating the blocks leaves the Schur complement of the border, so the
 * work is linear in their number (Björck 1996, section 6.3). Unknowns are ordered block by block,
 * and the border comes last. */
#pragma once

#include "base/task.h"

typedef struct ms_arrow {
    size_t block_count;
    size_t block_size;
    size_t border_size;
    /* The upper triangle, by rows. A block's row spans its own block, the border and the right
     * side; a row of the border spans the last two. */
    double *entries;
} ms_arrow;

/* Allocates the entries of an arrow whose sizes are set. */
ms_status ms_arrow_allocate(ms_task *task, ms_arena *arena, ms_arrow *arrow);

static inline size_t ms_arrow_border_start(const ms_arrow *arrow)
{
    return arrow->block_count * arrow->block_size;
}

static inline size_t ms_arrow_order(const ms_arrow *arrow)
{
    return ms_arrow_border_start(arrow) + arrow->border_size;
}

static inline size_t ms_arrow_width(const ms_arrow *arrow)
{
    return arrow->block_size + arrow->border_size + 1;
}

static inline double *ms_arrow_row(const ms_arrow *arrow, size_t unknown)
{
    return arrow->entries + unknown * ms_arrow_width(arrow);
}

/* Returns the place of an unknown within any row that spans it. */
static inline size_t ms_arrow_column(const ms_arrow *arrow, size_t unknown)
{
    const size_t start = ms_arrow_border_start(arrow);
    return unknown < start ? unknown % arrow->block_size : arrow->block_size + unknown - start;
}

static inline double ms_arrow_diagonal(const ms_arrow *arrow, size_t unknown)
{
    return ms_arrow_row(arrow, unknown)[ms_arrow_column(arrow, unknown)];
}

static inline double ms_arrow_right_side(const ms_arrow *arrow, size_t unknown)
{
    return ms_arrow_row(arrow, unknown)[ms_arrow_width(arrow) - 1];
}

/* Finds the Cholesky factor R of `normal` plus the diagonal `damping` (NULL for none), and solves
 * R'z = the right side. It leaves out, as a row of zeros, each unknown whose damping is infinite or
 * that depends on earlier ones. Returns the rank. */
size_t ms_arrow_factor(const ms_arrow *normal, const double *damping, ms_arrow *factor);

/* Overwrites z with the solution of R x = z, which is 0 for the unknowns left out. */
void ms_arrow_back_substitute(const ms_arrow *factor, double *z);

/* Marks the unknowns that were left out, and those on which they depend. `work` has room for a
 * value for each unknown. */
void ms_arrow_mark_dependent(const ms_arrow *normal, const ms_arrow *factor, double *work,
                             bool *dependent);
