/* A row adds only the products of its own entries, so a factor's blocks of the Gram matrix are
 * weighted counts and sums by level. Sparse columns are centred afterwards, by subtraction. */
#include "design/gram_sparse.h"

#include "base/parallel.h"
#include "design/storage.h"

enum { BLOCK_ROWS = 64 }; /* centred together, and still in the L1 cache when they are added */
enum { POLL_PRODUCTS = 1 << 24 }; /* between checks for a cancelled task */

enum { LANES = 8 }; /* a row's dense values are padded to a multiple of this, to be vectorised */

typedef struct sparse_gram {
    const ms_design *design;
    ms_design_rows by_rows;
    const double *y;
    const double *weights;
    const ms_rows *sets;
    const ms_moments *dense; /* of each set */
    ms_moments *moments;
} sparse_gram;

/* What one set's rows of positive weight hold of a sparse column. */
typedef struct column_summary {
    size_t count;
    double sum;
    double first;
    bool varies;
} column_summary;

static double *product_of(const ms_moments *moments, size_t j, size_t k)
{
    return j < k ? ms_matrix_column(moments->products, k) + j
                 : ms_matrix_column(moments->products, j) + k;
}

/* The response counts as the last dense column. */
static size_t dense_index(const sparse_gram *g, size_t d)
{
    return d < g->by_rows.dense.column_count ? g->by_rows.dense_columns[d]
                                             : g->design->column_count;
}

/* Writes each row's centred dense values as a column of `block`. */
static void centre_rows(const sparse_gram *g, size_t set, ms_rows rows, ms_matrix block)
{
    const ms_design *dense = &g->by_rows.dense;
    for (size_t d = 0; d <= dense->column_count; d++) {
        const double *column = d < dense->column_count ? dense->columns[d] : g->y;
        const double mean = g->dense[set].means[d];
        for (size_t i = 0; i < rows.count; i++)
            ms_matrix_column(block, i)[d] = column[ms_rows_at(rows, i)] - mean;
    }
}

static inline void add_lanes(double multiplier, const double *restrict x, double *restrict sums)
{
    for (size_t s = 0; s < LANES; s++)
        sums[s] += multiplier * x[s];
}

/* `crossed` has a column for each of the design's, with its products with the centred dense ones.
 */
static ms_status add_rows(ms_task *task, const sparse_gram *g, size_t set, ms_matrix crossed,
                          ms_matrix block, column_summary *summaries, size_t *row_count)
{
    const ms_design_rows *by = &g->by_rows;
    const size_t last = by->dense.column_count;
    const ms_matrix products = g->moments[set].products;
    for (size_t i = 0, work = 0; i < g->sets[set].count; i++) {
        if (i % BLOCK_ROWS == 0)
            centre_rows(g, set, ms_rows_block(g->sets[set], i, BLOCK_ROWS), block);
        const size_t row = ms_rows_at(g->sets[set], i);
        const size_t start = by->starts[row], end = by->starts[row + 1];
        const double weight = ms_weight(g->weights, row);
        if (weight == 0)
            continue;
        ++*row_count;
        const double *centred = ms_matrix_column(block, i % BLOCK_ROWS);
        for (size_t k = start; k < end; k++) {
            const double weighted = weight * by->values[k];
            column_summary *summary = &summaries[by->columns[k]];
            if (summary->count++ == 0)
                summary->first = by->values[k];
            summary->varies |= by->values[k] != summary->first;
            summary->sum += weighted;
            double *sums = ms_matrix_column(crossed, by->columns[k]);
            for (size_t d = 0; d <= last; d += LANES)
                add_lanes(weighted, centred + d, sums + d);
            double *column = ms_matrix_column(products, by->columns[k]);
            for (size_t other = start; other <= k; other++)
                column[by->columns[other]] += weighted * by->values[other];
        }
        work += (end - start) * (end - start + last);
        if (work > POLL_PRODUCTS) {
            work = 0;
            MS_TRY(ms_task_poll(task));
        }
    }
    return MODSEL_OK;
}

static ms_status compute_set(const ms_worker *worker, size_t set, void *state)
{
    MS_SCRATCH(scratch);
    const sparse_gram *g = state;
    const ms_moments *dense = &g->dense[set];
    ms_moments *moments = &g->moments[set];
    const size_t columns = g->design->column_count, width = dense->products.columns;
    if (dense->weight == 0)
        return MODSEL_OK;
    ms_matrix crossed, block;
    column_summary *summaries;
    size_t row_count = 0;
    const size_t padded = (width + LANES - 1) / LANES * LANES;
    MS_TRY(ms_matrix_new(worker->task, &scratch, padded, columns, &crossed));
    MS_TRY(ms_matrix_new(worker->task, &scratch, padded, BLOCK_ROWS, &block));
    MS_ALLOC(worker->task, &scratch, summaries, columns);
    MS_TRY(add_rows(worker->task, g, set, crossed, block, summaries, &row_count));

    /* The means of the dense columns are still 0 here, which leaves their products alone. */
    moments->weight = dense->weight;
    for (size_t j = 0; j < columns; j++) {
        moments->means[j] = summaries[j].sum / dense->weight;
        ms_axpy(j + 1, -summaries[j].sum, moments->means, ms_matrix_column(moments->products, j));
    }
    for (size_t d = 0; d < width; d++) {
        const size_t own = dense_index(g, d);
        moments->means[own] = dense->means[d];
        for (size_t j = 0; j < columns; j++)
            if (summaries[j].count > 0)
                *product_of(moments, j, own) = ms_matrix_column(crossed, j)[d];
        for (size_t e = 0; e <= d; e++)
            *product_of(moments, dense_index(g, e), own) = ms_matrix_column(dense->products, d)[e];
    }
    /* A column that is constant on these rows has exactly zero variance, and none is negative. */
    for (size_t j = 0; j < columns; j++) {
        const bool constant = summaries[j].count == row_count && !summaries[j].varies;
        if (!constant && *product_of(moments, j, j) >= 0)
            continue;
        moments->means[j] = constant ? summaries[j].first : moments->means[j];
        for (size_t k = 0; k <= columns; k++)
            *product_of(moments, j, k) = 0;
    }
    return MODSEL_OK;
}

ms_status ms_design_gram_sparse(ms_task *task, const ms_design *design, const double *y,
                                const double *weights, size_t count, const ms_rows *sets,
                                ms_arena *arena, ms_moments *moments)
{
    MS_SCRATCH(scratch);
    ms_moments *dense;
    MS_ALLOC(task, &scratch, dense, count);
    sparse_gram g = {design, .y = y, weights, sets, dense, moments};
    MS_TRY(ms_design_by_rows(task, design, &scratch, &g.by_rows));
    MS_TRY(ms_design_gram(task, &g.by_rows.dense, y, weights, count, sets, &scratch, dense));
    for (size_t set = 0; set < count; set++)
        MS_TRY(ms_moments_new(task, design->column_count, arena, &moments[set]));
    return ms_parallel_for(task, &(ms_loop){.count = count, .body = compute_set, .state = &g});
}
