#include "design/reduce.h"

#include "base/parallel.h"
#include "design/basis.h"
#include "numeric/givens_qr.h"

#include <math.h>
#include <string.h>

/* QR reduction of a design that consists mostly of one factor's dummies. Centring each row within
 * its level eliminates the dummies, so that a row costs only as much as its other columns. */

typedef struct ms_by_level {
    const ms_basis *basis;
    size_t first; /* the dummies are `count` columns from this one */
    size_t count;
    ms_basis others;
    /* These have a column for each of the others, and one for the response. */
    ms_matrix block;
    ms_matrix within; /* the R factor of the rows less their level means */
    ms_matrix means;  /* a row for each dummy, and a last for the rows that have none */
    double *totals;   /* the total weight behind each row of `means` */

    ms_matrix leading; /* the rows of R that precede the dummies' rows, transposed */
    ms_matrix rest;    /* `within` and the last of the means, with all the columns */
    double *work;
} ms_by_level;

/* Sets `*reducer` to NULL for any other kind of basis. */
static ms_status by_level_new(ms_task *task, const ms_basis *basis, ms_arena *arena,
                              ms_by_level **reducer)
{
    size_t first, count = ms_basis_dominant_dummies(basis, &first);
    *reducer = NULL;
    if (count == 0)
        return MODSEL_OK;
    const size_t others = basis->count - count;
    ms_basis_column *columns;
    MS_ALLOC(task, arena, columns, others);
    memcpy(columns, basis->columns, first * sizeof *columns);
    memcpy(columns + first, basis->columns + first + count, (others - first) * sizeof *columns);
    MS_ALLOC(task, arena, *reducer, 1);
    ms_by_level *by = *reducer;
    *by = (ms_by_level){basis, first, count,
                        .others = {others, columns, basis->factor_count, basis->factors}};
    MS_ALLOC(task, arena, by->totals, count + 1);
    MS_ALLOC(task, arena, by->work, 2 * MS_QR_PANEL * (basis->count + 1));
    MS_TRY(ms_matrix_new(task, arena, MS_DESIGN_BLOCK, others + 1, &by->block));
    MS_TRY(ms_matrix_new(task, arena, others + 1, others + 1, &by->within));
    MS_TRY(ms_matrix_new(task, arena, count + 1, others + 1, &by->means));
    MS_TRY(ms_matrix_new(task, arena, basis->count + 1, first, &by->leading));
    return ms_matrix_new(task, arena, others + 2, basis->count + 1, &by->rest);
}

static void clear(ms_matrix matrix)
{
    for (size_t j = 0; j < matrix.columns; j++)
        memset(ms_matrix_column(matrix, j), 0, matrix.rows * sizeof(double));
}

/* West's (1979) weighted mean update leaves exactly 0 of a column constant within levels. */
static ms_status accumulate_rows(const ms_by_level *by, ms_task *task, const ms_table *table,
                                 ms_rows rows, const double *weights, const double *response)
{
    const ms_basis_column *dummies = by->basis->columns + by->first;
    const ms_matrix block = ms_matrix_part(by->block, 0, rows.count, 0, by->block.columns);
    double buffer[MS_DESIGN_BLOCK];
    const double *levels;
    MS_TRY(ms_basis_values(task, dummies->pieces->value, table, rows, buffer, &levels));
    MS_TRY(ms_basis_fill(task, &by->others, 0, table, rows,
                         ms_matrix_part(block, 0, rows.count, 0, by->others.count)));
    memcpy(ms_matrix_column(block, by->others.count), response, rows.count * sizeof *response);
    for (size_t i = 0; i < rows.count; i++) {
        size_t level = ms_dummy_of_level(dummies, by->count, levels[i]);
        double weight = weights ? weights[i] : 1, before = by->totals[level];
        by->totals[level] += weight;
        double fraction = weight > 0 ? weight / by->totals[level] : 0,
               root = sqrt(fraction * before);
        for (size_t j = 0; j < block.columns; j++) {
            double *value = ms_matrix_column(block, j) + i,
                   *mean = ms_matrix_column(by->means, j) + level, deviation = *value - *mean;
            *mean += fraction * deviation;
            *value = root * deviation;
        }
    }
    ms_qr_absorb(by->within, block, by->work);
    return ms_task_poll(task);
}

/* Maps the index of a non-dummy column, or of the response, to its index among all columns. */
static size_t full_index(const ms_by_level *by, size_t other)
{
    return other < by->first ? other : other + by->count;
}

/* Levels are taken in descending order. After rotation against the columns before the dummies, each
 * mean's row then starts at its own dummy, and so is already a row of R. */
static ms_status add_mean_rows(const ms_by_level *by, ms_task *task, ms_matrix triangle)
{
    const size_t width = triangle.columns;
    double *row = by->work;
    clear(by->leading);
    for (size_t level = by->count; level-- > 0;) {
        const size_t dummy = by->first + level;
        memset(row, 0, width * sizeof *row);
        row[dummy] = sqrt(by->totals[level]);
        for (size_t j = 0; j < by->means.columns; j++)
            row[full_index(by, j)] = row[dummy] * ms_matrix_column(by->means, j)[level];
        for (size_t k = 0; k < by->first; k++)
            ms_givens_rotate(width - k, ms_matrix_column(by->leading, k) + k, row + k);
        for (size_t j = dummy; j < width; j++)
            ms_matrix_column(triangle, j)[dummy] = row[j];
        MS_TRY(ms_task_poll(task));
    }
    for (size_t k = 0; k < by->first; k++)
        for (size_t j = k; j < width; j++)
            ms_matrix_column(triangle, j)[k] = ms_matrix_column(by->leading, k)[j];
    return MODSEL_OK;
}

/* Computes the R factor of the weighted design and response. `weights` may be NULL. */
static ms_status by_level_reduce(const ms_by_level *by, ms_task *task, const ms_table *table,
                                 ms_rows rows, const double *weights, const double *response,
                                 ms_matrix triangle)
{
    clear(triangle);
    clear(by->within);
    clear(by->means);
    memset(by->totals, 0, (by->count + 1) * sizeof *by->totals);
    for (size_t first = 0; first < rows.count; first += MS_DESIGN_BLOCK)
        MS_TRY(accumulate_rows(by, task, table, ms_rows_block(rows, first, MS_DESIGN_BLOCK),
                               weights ? weights + first : NULL, response + first));
    MS_TRY(add_mean_rows(by, task, triangle));
    const size_t last = by->within.rows;
    clear(by->rest);
    for (size_t j = 0; j < by->within.columns; j++) {
        double *column = ms_matrix_column(by->rest, full_index(by, j));
        memcpy(column, ms_matrix_column(by->within, j), last * sizeof *column);
        column[last] = sqrt(by->totals[by->count]) * ms_matrix_column(by->means, j)[by->count];
    }
    ms_qr_absorb(triangle, by->rest, by->work);
    return MODSEL_OK;
}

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
        MS_TRY(by_level_new(task, design->basis, arena, &factor->by_level));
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
        return by_level_reduce(factor->by_level, task, design->table, design->rows, weights,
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
