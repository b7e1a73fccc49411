#include "fit/nonlinear/sample.h"

#include "base/parallel.h"
#include "base/random.h"

#include <math.h>

enum { BLOCK = 128, MAX_VARIABLES = 32, CAPACITY = MS_SAMPLE_ROWS + 2 * MAX_VARIABLES };

typedef struct picked_rows {
    uint32_t index[CAPACITY];
    double y[CAPACITY], weights[CAPACITY], offset[CAPACITY];
    size_t count;
} picked_rows;

void ms_find_ends(const ms_column *column, ms_rows rows, size_t ends[2])
{
    double min = INFINITY, max = -INFINITY;
    ends[0] = ends[1] = 0;
    for (size_t i = 0; i < rows.count; i++) {
        double value = ms_column_at(column, ms_rows_at(rows, i));
        if (value < min) {
            min = value;
            ends[0] = i;
        }
        if (value > max) {
            max = value;
            ends[1] = i;
        }
    }
}

size_t ms_list_variables(ms_expr expr, size_t max, uint32_t *columns)
{
    size_t count = 0;
    for (const ms_node *at = expr.nodes; at < expr.nodes + expr.count && count < max; at++) {
        if (at->op != MS_OP_VARIABLE)
            continue;
        size_t k = 0;
        while (k < count && columns[k] != at->index)
            k++;
        if (k == count)
            columns[count++] = at->index;
    }
    return count;
}

static void pick(picked_rows *picked, const ms_target *whole, size_t position, double weight)
{
    size_t i = picked->count++;
    picked->index[i] = (uint32_t)ms_rows_at(whole->rows, position);
    picked->y[i] = whole->y[position];
    picked->weights[i] = weight * ms_weight(whole->weights, position);
    picked->offset[i] = whole->offset ? whole->offset[position] : 0;
}

/* Sums y - level, or its magnitude. Four accumulators hide the latency of addition. */
static inline double sum_from(double level, bool magnitudes, size_t count, const double *y)
{
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += magnitudes ? fabs(y[i + lane] - level) : y[i + lane] - level;
    for (; i < count; i++)
        sums[0] += magnitudes ? fabs(y[i] - level) : y[i] - level;
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Importance sampling: half of a row's probability is proportional to its response's distance from
 * the mean, so that rare events and narrow peaks are seen. The sample is stratified, since a
 * regular stride would alias a sinusoid. */
static ms_status pick_by_response(ms_task *task, const ms_target *whole, picked_rows *picked)
{
    MS_SCRATCH(scratch);
    size_t count = whole->rows.count;
    double *distances, mean = sum_from(0, false, count, whole->y) / (double)count, spread = 0,
                       cumulative = 0;
    MS_ALLOC(task, &scratch, distances, count / BLOCK + 1);
    for (size_t first = 0; first < count; first += BLOCK)
        spread += distances[first / BLOCK] =
            sum_from(mean, true, ms_min_size(count - first, BLOCK), whole->y + first);
    double uniform = (spread > 0 ? 0.5 : 1) / (double)count,
           per_distance = spread > 0 ? 0.5 / spread : 0;
    ms_random random = ms_random_stream((uint64_t)task->options->seed, "sample of rows", 0);
    double next = ms_random_uniform(&random) / MS_SAMPLE_ROWS;
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t rows = ms_min_size(count - first, BLOCK);
        double end = cumulative + uniform * (double)rows + per_distance * distances[first / BLOCK];
        for (size_t i = first; i < first + rows && next < end; i++) {
            double probability = uniform + per_distance * fabs(whole->y[i] - mean);
            for (cumulative += probability; next < cumulative && picked->count < MS_SAMPLE_ROWS;) {
                pick(picked, whole, i, 1 / (probability * (double)count));
                next = ((double)picked->count + ms_random_uniform(&random)) / MS_SAMPLE_ROWS;
            }
        }
        cumulative = end;
    }
    return MODSEL_OK;
}

typedef struct column_scan {
    const ms_target *whole;
    picked_rows *picked;
    uint32_t columns[MAX_VARIABLES];
    size_t ends[MAX_VARIABLES][2]; /* the extremes decide whether a log or a root exists */
} column_scan;

/* Item 0 samples by the response, and each later item finds the extremes of a variable. */
static ms_status scan_column(const ms_worker *worker, size_t item, void *state)
{
    column_scan *s = state;
    if (item == 0)
        return pick_by_response(worker->task, s->whole, s->picked);
    const ms_column *column = &s->whole->data->table->columns[s->columns[item - 1]];
    ms_find_ends(column, s->whole->rows, s->ends[item - 1]);
    return MODSEL_OK;
}

ms_status ms_target_sample(ms_task *task, const ms_target *whole, ms_expr expr, ms_arena *arena,
                           ms_target *sample)
{
    picked_rows *picked;
    MS_ALLOC(task, arena, picked, 1);
    column_scan s = {.whole = whole, .picked = picked};
    size_t variables = ms_list_variables(expr, MAX_VARIABLES, s.columns);
    MS_TRY(ms_parallel_for(task,
                           &(ms_loop){.count = 1 + variables, .body = scan_column, .state = &s}));
    for (size_t k = 0; k < 2 * variables; k++)
        pick(picked, whole, s.ends[k / 2][k % 2], MS_SAMPLE_ROWS / (double)whole->rows.count);
    *sample = (ms_target){.data = whole->data,
                          .rows = {picked->index, 0, picked->count},
                          .y = picked->y,
                          .weights = picked->weights,
                          .offset = whole->offset ? picked->offset : NULL,
                          .variance_floor = whole->variance_floor};
    return MODSEL_OK;
}
