#include "design/reduce.h"

#include "base/parallel.h"
#include "design/by_level.h"

#include <math.h>
#include <string.h>

enum {
    MAX_PARTS = 16,
    PART_WORK = 1 << 25,      /* rows times squared columns that justify a thread */
    PART_ROWS_PER_COLUMN = 20 /* so that merging the parts costs little */
};

typedef struct ms_design_part {
    ms_matrix triangle;
    ms_matrix block;
    double *work;
} design_part;

typedef struct reduction {
    const ms_design *design;
    const double *weights;
    const double *response;
    const ms_design_qr *factor;
} reduction;

ms_status ms_design_qr_new(ms_task *task, const ms_design *design, ms_arena *arena,
                           ms_design_qr *factor)
{
    size_t rows = design->row_count, width = design->column_count + 1;
    *factor = (ms_design_qr){0};
    if (rows <= MS_DESIGN_BLOCK || rows <= width)
        return ms_qr_new(task, rows, width - 1, arena, &factor->qr);
    MS_TRY(ms_qr_new(task, width, width - 1, arena, &factor->qr));
    factor->part_count = 1;
    if (design->basis)
        MS_TRY(ms_by_level_new(task, design->basis, arena, &factor->by_level));
    if (factor->by_level)
        return MODSEL_OK;
    size_t parts =
        ms_min_size(rows * width * width / PART_WORK, rows / (PART_ROWS_PER_COLUMN * width));
    factor->part_count = parts > 1 ? ms_min_size(parts, MAX_PARTS) : 1;
    MS_ALLOC(task, arena, factor->parts, factor->part_count);
    for (size_t p = 0; p < factor->part_count; p++) {
        design_part *part = &factor->parts[p];
        part->triangle = factor->qr.a;
        if (p > 0)
            MS_TRY(ms_matrix_new(task, arena, width, width, &part->triangle));
        MS_TRY(ms_matrix_new(task, arena, MS_DESIGN_BLOCK, width, &part->block));
        MS_ALLOC(task, arena, part->work, 2 * MS_QR_PANEL * width);
    }
    return MODSEL_OK;
}

/* Writes as many weighted rows as `out` has, which is at most one block. */
static ms_status load_weighted_rows(ms_task *task, const reduction *r, size_t first, ms_matrix out)
{
    const ms_design *design = r->design;
    const size_t columns = design->column_count;
    MS_TRY(ms_design_copy(task, design, (ms_rows){.first = first, .count = out.rows}, 0,
                          ms_matrix_part(out, 0, out.rows, 0, columns)));
    memcpy(ms_matrix_column(out, columns), r->response + first, out.rows * sizeof(double));
    if (!r->weights)
        return MODSEL_OK;
    double roots[MS_DESIGN_BLOCK];
    for (size_t i = 0; i < out.rows; i++)
        roots[i] = sqrt(r->weights[first + i]);
    for (size_t j = 0; j <= columns; j++) {
        double *column = ms_matrix_column(out, j);
        for (size_t i = 0; i < out.rows; i++)
            column[i] *= roots[i];
    }
    return MODSEL_OK;
}

static ms_status reduce_part(const ms_worker *worker, size_t item, void *state)
{
    const reduction *r = state;
    const design_part *part = &r->factor->parts[item];
    const size_t width = part->triangle.columns, rows = r->design->row_count;
    const size_t last = rows * (item + 1) / r->factor->part_count;
    memset(part->triangle.values, 0, part->triangle.stride * width * sizeof(double));
    for (size_t first = rows * item / r->factor->part_count; first < last;
         first += MS_DESIGN_BLOCK) {
        ms_matrix block =
            ms_matrix_part(part->block, 0, ms_min_size(last - first, MS_DESIGN_BLOCK), 0, width);
        MS_TRY(load_weighted_rows(worker->task, r, first, block));
        ms_qr_absorb(part->triangle, block, part->work);
        MS_TRY(ms_task_poll(worker->task));
    }
    return MODSEL_OK;
}

ms_status ms_design_reduce(ms_task *task, const ms_design *design, const double *weights,
                           const double *response, ms_design_qr *factor)
{
    reduction r = {design, weights, response, factor};
    const ms_matrix a = factor->qr.a;
    if (factor->by_level)
        return ms_by_level_reduce(factor->by_level, task, design->table, design->rows, weights,
                                  response, a);
    if (factor->part_count == 0) {
        for (size_t first = 0; first < a.rows; first += MS_DESIGN_BLOCK) {
            size_t count = ms_min_size(a.rows - first, MS_DESIGN_BLOCK);
            MS_TRY(
                load_weighted_rows(task, &r, first, ms_matrix_part(a, first, count, 0, a.columns)));
        }
        return MODSEL_OK;
    }
    MS_TRY(ms_parallel_for(
        task, &(ms_loop){.count = factor->part_count, .body = reduce_part, .state = &r}));
    for (size_t p = 1; p < factor->part_count; p++)
        ms_qr_absorb(a, factor->parts[p].triangle, factor->parts[0].work);
    return MODSEL_OK;
}
