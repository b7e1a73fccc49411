/* Predicts from many solutions at some rows of a sparse design, at the cost of those rows' entries.
 */
#include "fit/penalised/sparse_columns.h"

enum { UNSEEN_BLOCK = 32 }; /* rows that are made dense at once */

/* `positions` has 1 plus the position of each of `rows`, and 0 for the design's other rows. */
static ms_status restrict_column(ms_task *task, const ms_design *design, size_t j, ms_rows rows,
                                 const uint32_t *positions, ms_arena *arena, ms_sparse_vector *part)
{
    if (ms_design_is_sparse(design, j))
        return ms_sparse_restrict(task, design->entries[j], positions, 1, arena, part);
    double *values;
    MS_ALLOC(task, arena, values, rows.count);
    ms_design_gather(design, j, rows, 0, 1, values);
    *part = (ms_sparse_vector){rows.count, NULL, values};
    return MODSEL_OK;
}

/* Overwrites `eta` at these positions, from the basis's values at the table's `rows`. */
static ms_status apply_basis(ms_task *task, const ms_path_fit *solutions,
                             const ms_regression *regression, ms_rows rows, const size_t *positions,
                             ms_matrix block, ms_matrix eta)
{
    block.rows = rows.count;
    MS_TRY(ms_basis_fill(task, regression->basis, regression->intercept,
                         regression->original->data->table, rows, block));
    for (size_t j = 0; j < block.columns; j++)
        for (size_t i = 0; regression->shifts[j] != 0 && i < rows.count; i++)
            ms_matrix_column(block, j)[i] -= regression->shifts[j];
    for (size_t s = 0; s < eta.columns; s++) {
        const ms_path_fit *solution = &solutions[s];
        double sums[UNSEEN_BLOCK] = {0};
        for (size_t k = 0; k < solution->count; k++) {
            const double *column = ms_matrix_column(block, solution->columns[k]);
            for (size_t i = 0; i < rows.count; i++)
                sums[i] += solution->values[k] * column[i];
        }
        for (size_t i = 0; i < rows.count; i++)
            ms_matrix_column(eta, s)[positions[i]] = solution->intercept + sums[i];
    }
    return ms_task_poll(task);
}

static ms_status apply_unseen(ms_task *task, const ms_path_fit *solutions,
                              const ms_regression *regression, ms_rows rows, ms_matrix eta)
{
    MS_SCRATCH(scratch);
    ms_matrix block;
    uint32_t index[UNSEEN_BLOCK];
    size_t positions[UNSEEN_BLOCK], count = 0;
    MS_TRY(ms_matrix_new(task, &scratch, UNSEEN_BLOCK, regression->count, &block));
    for (size_t i = 0; i < rows.count; i++) {
        if (regression->unseen[ms_rows_at(rows, i)]) {
            positions[count] = i;
            index[count++] = (uint32_t)ms_rows_at(regression->original->rows, ms_rows_at(rows, i));
        }
        if (count == UNSEEN_BLOCK || (count > 0 && i + 1 == rows.count)) {
            MS_TRY(apply_basis(task, solutions, regression, (ms_rows){index, 0, count}, positions,
                               block, eta));
            count = 0;
        }
    }
    return MODSEL_OK;
}

ms_status ms_path_fits_apply(ms_task *task, const ms_path_fit *solutions,
                             const ms_regression *regression, ms_rows rows, ms_matrix eta)
{
    MS_SCRATCH(scratch);
    uint32_t *positions;
    ms_sparse_vector *parts;
    MS_ALLOC(task, &scratch, positions, regression->design.row_count);
    MS_ALLOC(task, &scratch, parts, regression->count);
    for (size_t i = 0; i < rows.count; i++)
        positions[ms_rows_at(rows, i)] = (uint32_t)i + 1;
    for (size_t s = 0; s < eta.columns; s++) {
        double *column = ms_matrix_column(eta, s);
        for (size_t i = 0; i < rows.count; i++)
            column[i] = solutions[s].intercept;
        for (size_t k = 0; k < solutions[s].count; k++) {
            const size_t j = solutions[s].columns[k];
            if (!parts[j].values)
                MS_TRY(restrict_column(task, &regression->design, j, rows, positions, &scratch,
                                       &parts[j]));
            ms_sparse_axpy(solutions[s].values[k], parts[j], column);
        }
        MS_TRY(ms_task_poll(task));
    }
    return regression->unseen ? apply_unseen(task, solutions, regression, rows, eta) : MODSEL_OK;
}
