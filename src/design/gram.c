/* Moments are centred on their own means and merged as in Chan, Golub & LeVeque (1979), so that a
 * column which is constant on some rows has exactly zero variance there. */
#include "design/gram.h"

#include "base/parallel.h"
#include "design/gram_sparse.h"
#include "design/storage.h"
#include "numeric/panels.h"

#include <math.h>
#include <string.h>

/* Folds interleave, so the blocks of several row sets are filled together, a panel at a time, while
 * the rows are in the L1 cache. With its extra row (see `block`), a full block has 192 rows. */
enum { BLOCK_ROWS = 191, BLOCK_COLUMNS = 32, BLOCKS_AT_ONCE = 10 };

/* Threads work on separate sets, so a single long set is split. The split depends only on its size,
 * so that the sums do not depend on the number of threads. */
enum { MAX_PARTS = 8, MIN_PART_ROWS = 4096 };

typedef struct weighted_data {
    const ms_design *design;
    const double *y;
    const double *weights;
} weighted_data;

ms_status ms_moments_new(ms_task *task, size_t column_count, ms_arena *arena, ms_moments *moments)
{
    size_t size = column_count + 1;
    moments->weight = 0;
    MS_ALLOC(task, arena, moments->means, size);
    return ms_matrix_new(task, arena, size, size, &moments->products);
}

/* One set's next rows, centred and weighted. An extra row carries the difference between their mean
 * and that of the earlier rows. */
typedef struct block {
    ms_moments *moments;
    ms_weighted_rows rows;
    ms_panels values;
    uint32_t index[BLOCK_ROWS];
    double root_weights[BLOCK_ROWS];
} block;

typedef struct block_batch {
    const weighted_data *data;
    size_t count;
    block *blocks;
} block_batch;

/* Returns false if the rows have no weight. */
static bool start_block(block *next, const weighted_data *data, ms_rows rows, ms_moments *moments)
{
    next->moments = moments;
    next->rows = (ms_weighted_rows){rows.count, next->index, next->root_weights, 0};
    next->values.rows = rows.count + 1;
    for (size_t i = 0; i < rows.count; i++) {
        next->index[i] = (uint32_t)ms_rows_at(rows, i);
        double weight = data->weights ? data->weights[next->index[i]] : 1;
        next->root_weights[i] = data->weights ? sqrt(weight) : 1;
        next->rows.weight += weight;
    }
    return next->rows.weight > 0;
}

static void fill_panel(const block *at, const double *const *columns, size_t first)
{
    ms_moments *moments = at->moments;
    size_t panel = first / MS_PANEL_COLUMNS;
    double means[MS_PANEL_COLUMNS];
    ms_panel_centre(columns, &at->rows, ms_panels_row(at->values, panel, 0), means);
    double fraction = at->rows.weight / (moments->weight + at->rows.weight);
    double *last = ms_panels_row(at->values, panel, at->rows.count);
    for (size_t k = 0; k < MS_PANEL_COLUMNS && first + k < moments->products.columns; k++) {
        double distance = means[k] - moments->means[first + k];
        last[k] = sqrt(moments->weight * fraction) * distance;
        moments->means[first + k] += fraction * distance;
    }
}

static ms_status fill_columns(const ms_worker *worker, size_t item, void *state)
{
    (void)worker;
    const block_batch *job = state;
    const weighted_data *data = job->data;
    for (size_t j = item * BLOCK_COLUMNS;
         j < (item + 1) * BLOCK_COLUMNS && j <= data->design->column_count; j += MS_PANEL_COLUMNS) {
        const double *columns[2 * MS_PANEL_COLUMNS];
        for (size_t k = 0; k < MS_COUNT_OF(columns); k++)
            columns[k] = j + k < data->design->column_count ? ms_design_column(data->design, j + k)
                                                            : data->y;
        for (size_t b = 0; b < job->count; b++)
            fill_panel(&job->blocks[b], columns, j);
    }
    return MODSEL_OK;
}

static ms_status add_block(const ms_worker *worker, size_t item, void *state)
{
    (void)worker;
    const block *at = &((const block_batch *)state)->blocks[item];
    at->moments->weight += at->rows.weight;
    ms_panels_gram(at->values, at->moments->products);
    return MODSEL_OK;
}

static ms_status compute_moments(ms_task *task, const weighted_data *data, size_t count,
                                 const ms_rows *sets, ms_arena *arena, ms_moments *moments)
{
    MS_SCRATCH(scratch);
    size_t longest = 0;
    for (size_t set = 0; set < count; set++) {
        MS_TRY(ms_moments_new(task, data->design->column_count, arena, &moments[set]));
        longest = sets[set].count > longest ? sets[set].count : longest;
    }
    block_batch job = {.data = data};
    size_t at_once = count < BLOCKS_AT_ONCE ? count : BLOCKS_AT_ONCE;
    size_t block_rows = (longest < BLOCK_ROWS ? longest : BLOCK_ROWS) + 1;
    MS_ALLOC(task, &scratch, job.blocks, at_once);
    for (size_t b = 0; b < at_once; b++)
        MS_TRY(ms_panels_new(task, &scratch, block_rows, data->design->column_count + 1,
                             &job.blocks[b].values));
    ms_loop filling = {.count = data->design->column_count / BLOCK_COLUMNS + 1,
                       .body = fill_columns,
                       .state = &job};
    for (size_t first = 0; first < longest; first += BLOCK_ROWS) {
        for (size_t set = 0; set < count;) {
            for (job.count = 0; set < count && job.count < at_once; set++)
                if (first < sets[set].count)
                    job.count +=
                        start_block(&job.blocks[job.count], data,
                                    ms_rows_block(sets[set], first, BLOCK_ROWS), &moments[set]);
            MS_TRY(ms_parallel_for(task, &filling));
            MS_TRY(ms_parallel_for(
                task, &(ms_loop){.count = job.count, .body = add_block, .state = &job}));
        }
    }
    return MODSEL_OK;
}

typedef struct partition {
    const weighted_data *data;
    ms_rows rows;
    size_t count;
    ms_moments moments[MAX_PARTS];
} partition;

static ms_status compute_part(const ms_worker *worker, size_t part, void *state)
{
    partition *job = state;
    size_t first = part * job->rows.count / job->count;
    size_t end = (part + 1) * job->rows.count / job->count;
    const ms_rows rows = ms_rows_slice(job->rows, first, end - first);
    return compute_moments(worker->task, job->data, 1, &rows, worker->arena, &job->moments[part]);
}

ms_status ms_design_gram(ms_task *task, const ms_design *design, const double *y,
                         const double *weights, size_t count, const ms_rows *sets, ms_arena *arena,
                         ms_moments *moments)
{
    if (ms_design_has_sparse(design))
        return ms_design_gram_sparse(task, design, y, weights, count, sets, arena, moments);
    const weighted_data *data = &(weighted_data){design, y, weights};
    size_t max_parts =
        count == 1 ? sets->count / (MIN_PART_ROWS + 4 * data->design->column_count) : 0;
    if (max_parts < 2)
        return compute_moments(task, data, count, sets, arena, moments);
    MS_SCRATCH(scratch);
    partition job = {data, *sets, .count = max_parts < MAX_PARTS ? max_parts / 2 * 2 : MAX_PARTS};
    MS_TRY(ms_parallel_for(
        task,
        &(ms_loop){.count = job.count, .body = compute_part, .state = &job, .arena = &scratch}));
    MS_TRY(ms_moments_new(task, data->design->column_count, arena, moments));
    for (size_t part = 0; part < job.count; part++)
        ms_moments_add(moments, &job.moments[part]);
    return MODSEL_OK;
}

void ms_moments_add(ms_moments *sum, const ms_moments *other)
{
    if (other->weight == 0)
        return;
    size_t size = sum->products.columns;
    double fraction = other->weight / (sum->weight + other->weight);
    for (size_t j = 0; j < size; j++) {
        double *products = ms_matrix_column(sum->products, j);
        const double *added = ms_matrix_column(other->products, j);
        double between = sum->weight * fraction * (other->means[j] - sum->means[j]);
        for (size_t i = 0; i <= j; i++)
            products[i] += added[i] + between * (other->means[i] - sum->means[i]);
    }
    for (size_t j = 0; j < size; j++)
        sum->means[j] += fraction * (other->means[j] - sum->means[j]);
    sum->weight += other->weight;
}

double ms_moments_squared_error(const ms_moments *moments, double intercept, size_t count,
                                const uint32_t *columns, const double *values, double *work)
{
    size_t response = moments->products.columns - 1;
    memset(work, 0, response * sizeof *work);
    double bias = intercept - moments->means[response];
    double squares = 0;
    double size = 0;
    for (size_t k = 0; k <= count; k++) {
        size_t j = k < count ? columns[k] : response;
        const double *products = ms_matrix_column(moments->products, j);
        work[j] = k < count ? values[k] : -1;
        squares += work[j] * (2 * ms_dot(j, products, work) + products[j] * work[j]);
        size += fabs(work[j]) * sqrt(products[j]);
        if (k < count)
            bias += values[k] * moments->means[j];
    }
    squares += moments->weight * bias * bias;
    return squares >= MS_MIN_RELATIVE_REMAINDER * size * size ? squares : NAN;
}
