#include "design/by_level.h"

#include "design/design.h"
#include "numeric/givens_qr.h"
#include "numeric/qr.h"

#include <math.h>
#include <string.h>

enum { MANY_DUMMIES = 24 }; /* with fewer, plain QR is as fast */

struct ms_by_level {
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
};

static bool is_dummy(const ms_basis_column *column)
{
    return column->piece_count == 1 && column->pieces->kind == MS_PIECE_INDICATOR;
}

/* Counts the columns from `first` on that are dummies of one factor's ascending levels. */
static size_t count_dummies(const ms_basis *basis, size_t first)
{
    const ms_basis_column *columns = basis->columns + first;
    size_t count = is_dummy(columns);
    while (count > 0 && first + count < basis->count && is_dummy(&columns[count]) &&
           columns[count].pieces->value.nodes == columns->pieces->value.nodes &&
           columns[count].pieces->level > columns[count - 1].pieces->level)
        count++;
    return count;
}

/* Finds a factor whose dummies are numerous and make up over half the basis. Returns their number,
 * or 0, and sets `*first` to the first. */
static size_t dominant_dummies(const ms_basis *basis, size_t *first)
{
    for (size_t count, j = 0; j < basis->count; j += count + (count == 0)) {
        count = count_dummies(basis, *first = j);
        if (count >= MANY_DUMMIES && 2 * count > basis->count)
            return count;
    }
    return 0;
}

/* Returns the index of this level's dummy among a factor's `count`, or `count` if it has none. */
static size_t dummy_of_level(const ms_basis_column *dummies, size_t count, double level)
{
    size_t low = 0;
    for (size_t left = count; left > 1; left -= left / 2)
        low += dummies[low + left / 2].pieces->level <= level ? left / 2 : 0;
    return dummies[low].pieces->level == level ? low : count;
}

ms_status ms_by_level_new(ms_task *task, const ms_basis *basis, ms_arena *arena,
                          ms_by_level **reducer)
{
    size_t first, count = dominant_dummies(basis, &first);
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
        size_t level = dummy_of_level(dummies, by->count, levels[i]);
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

ms_status ms_by_level_reduce(const ms_by_level *by, ms_task *task, const ms_table *table,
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
