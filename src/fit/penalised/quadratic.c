#include "fit/penalised/quadratic.h"

#include <math.h>

ms_status ms_quadratic_new(ms_task *task, size_t capacity, size_t max_active, size_t rows,
                           ms_arena *arena, ms_quadratic *quadratic)
{
    *quadratic = (ms_quadratic){.capacity = capacity, .root_ridge = NAN, .implicit.rows = rows};
    MS_ALLOC(task, arena, quadratic->factors, capacity);
    MS_ALLOC(task, arena, quadratic->values, capacity);
    MS_ALLOC(task, arena, quadratic->scores, capacity);
    MS_ALLOC(task, arena, quadratic->diagonal, capacity);
    MS_ALLOC(task, arena, quadratic->active, capacity);
    MS_ALLOC(task, arena, quadratic->violators, capacity);
    MS_ALLOC(task, arena, quadratic->implicit.centres, capacity);
    MS_ALLOC(task, arena, quadratic->implicit.scales, capacity);
    MS_ALLOC(task, arena, quadratic->implicit.image, 2 * rows);
    if (rows == 0) {
        MS_TRY(ms_matrix_new(task, arena, capacity, capacity, &quadratic->hessian));
        MS_TRY(ms_matrix_new(task, arena, max_active, max_active, &quadratic->root));
    } else if (rows < capacity) {
        MS_TRY(ms_matrix_new(task, arena, rows, rows, &quadratic->implicit.jacobian));
    }
    for (size_t i = 0; i < MS_COUNT_OF(quadratic->work); i++)
        MS_ALLOC(task, arena, quadratic->work[i], capacity);
    return MODSEL_OK;
}

ms_status ms_quadratic_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                             double rounding_bound, double decrease)
{
    bool unpenalised = penalty->lambda == 0 || isinf(penalty->lambda);
    if (quadratic->hessian.values && (unpenalised || penalty->kind->is_piecewise_quadratic))
        return ms_active_set_solve(task, quadratic, penalty, rounding_bound);
    quadratic->root_ridge = NAN;
    bool solved = false;
    size_t rows = quadratic->implicit.rows;
    if (rows > 0 && rows < quadratic->size && !unpenalised && penalty->kind->is_convex)
        MS_TRY(ms_dual_newton_solve(task, quadratic, penalty, decrease, &solved));
    return solved ? MODSEL_OK : ms_coordinates_solve(task, quadratic, penalty, decrease);
}
