#include "fit/grouped/precision.h"

#include <math.h>
#include <string.h>

/* The inverse of the Cholesky factor, with the columns of all the blocks added together. */
static ms_status find_root(ms_grouped_problem *p, ms_arena *arena, ms_matrix *root)
{
    const size_t count = p->layout->count;
    MS_TRY(ms_matrix_new(p->task, arena, count, ms_arrow_width(&p->factor) - 1, root));
    for (size_t c = 0; c < root->columns; c++) {
        for (size_t u = 0; u < count; u++)
            p->step[u] = ms_arrow_column(&p->factor, u) == c;
        ms_arrow_back_substitute(&p->factor, p->step);
        for (size_t k = 0; k < count; k++)
            ms_matrix_column(*root, c)[k] = p->step[p->unknown_of[k]];
        MS_TRY(ms_task_poll(p->task));
    }
    return MODSEL_OK;
}

static size_t rank_at(ms_grouped_problem *p, const double *values)
{
    if (ms_grouped_deviance(p, values, true) == INFINITY)
        return 0;
    return ms_arrow_factor(&p->normal, NULL, &p->factor);
}

ms_status ms_grouped_precision(ms_grouped_problem *problem, const double *values,
                               const double *generic, ms_arena *arena, ms_precision *precision)
{
    MS_SCRATCH(scratch);
    ms_grouped_problem *p = problem;
    const ms_predictor *layout = p->layout;
    ms_shape shape;
    bool *dependent;
    *precision = (ms_precision){0};
    MS_TRY(ms_shape_find(p->task, layout->expr, layout->grouped.count, &scratch, &shape));
    MS_ALLOC(p->task, &scratch, dependent, layout->count);
    MS_ALLOC(p->task, arena, precision->root_information, layout->count);
    MS_ALLOC(p->task, arena, precision->redundant, layout->count);
    MS_ALLOC(p->task, arena, precision->undetermined, layout->count);
    const size_t generic_rank = generic ? rank_at(p, generic) : 0, rank = rank_at(p, values);
    precision->df = rank > generic_rank ? rank : generic_rank;
    ms_arrow_mark_dependent(&p->normal, &p->factor, p->step, dependent);
    const double dispersion =
        ms_target_dispersion(&p->target, ms_grouped_deviance(p, values, false));
    for (size_t j = 0, k = 0; j < layout->grouped.count; j++)
        for (size_t level = 0; level < ms_group_level_count(layout, j); level++, k++) {
            const size_t u = p->unknown_of[k];
            const bool is_threshold = shape.roles[j].threshold;
            precision->df += is_threshold;
            precision->undetermined[k] = dependent[u];
            precision->redundant[k] = dependent[u] && !is_threshold;
            precision->root_information[k] =
                is_threshold ? NAN : sqrt(ms_arrow_diagonal(&p->normal, u) / dispersion);
        }
    precision->df = ms_min_size(precision->df, p->target.rows.count);
    return find_root(p, arena, &precision->root);
}

ms_status ms_grouped_leverages(ms_grouped_problem *problem, const double *values, double *leverages)
{
    MS_SCRATCH(scratch);
    ms_grouped_problem *p = problem;
    const size_t rows = p->target.rows.count, block = ms_evaluator_block_rows(p->evaluator);
    ms_matrix root;
    rank_at(p, values);
    MS_TRY(find_root(p, &scratch, &root));
    memset(leverages, 0, rows * sizeof *leverages);
    for (size_t first = 0; first < rows; first += block) {
        const size_t count = ms_min_size(rows - first, block);
        ms_residuals_find(&p->residuals, MS_WORKING_RESIDUALS, first, count,
                          ms_evaluator_forward(p->evaluator, first));
        const double *jacobian = ms_evaluator_backward(p->evaluator, p->residuals.scales);
        for (size_t c = 0; c < root.columns; c++)
            for (size_t i = 0; i < count; i++) {
                double component = 0;
                for (size_t j = 0; j < p->layout->grouped.count; j++) {
                    const double slope = jacobian[j * block + i];
                    if (isfinite(slope))
                        component +=
                            slope * ms_matrix_column(root, c)[ms_grouped_position(p, j, first + i)];
                }
                leverages[first + i] += component * component;
            }
    }
    return MODSEL_OK;
}
