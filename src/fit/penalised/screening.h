/* Safe screening for the wide least-squares paths of a batch of folds. Few columns have a score
 * near the penalty's threshold, and a 16-bit copy of the design proves that for the others in a
 * fraction of the time that their scores would take. Their scores are then set to 0, which changes
 * neither the duality gap nor the working set. */
#pragma once

#include "fit/penalised/newton.h"
#include "numeric/quantised.h"

typedef struct ms_screening {
    const ms_regression *regression; /* NULL where screening does not apply */
    ms_quantised columns;            /* each less the centre of the first problem */
    double *min_bounds;              /* by column: the least factor times scale in any problem */
    double *centre_distances;        /* by column: the farthest that another centre lies from it */
    ms_quantised residuals;
    bool *is_scored;  /* by column */
    uint32_t *scored; /* the list of those, which the paths borrow */
} ms_screening;

ms_status ms_screening_new(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                           const ms_problem *const *problems, ms_arena *arena,
                           ms_screening *screening);

/* Sets the scores of `count` paths from their columns of `residuals`. `*done` is false, and nothing
 * is set, if one of the paths needs all its scores. */
ms_status ms_screening_set_scores(ms_task *task, ms_screening *screening, size_t count,
                                  ms_newton *const *paths, ms_matrix residuals, bool *done);
