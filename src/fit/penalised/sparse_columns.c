#include "fit/penalised/sparse_columns.h"

#include <stdlib.h>
#include <string.h>

/* Standardised columns that differ by less than this, relatively, are copies. */
static const double COPY_TOLERANCE = 1e-13;

/* A column with a larger mean is made dense and centred, since its variance would cancel. */
static const double MAX_MEAN_TO_SPREAD = 10;

typedef struct packed_column {
    ms_sparse_vector vector;
    uint32_t source;
} packed_column;

static int compare_patterns(ms_sparse_vector a, ms_sparse_vector b)
{
    if (!a.index != !b.index)
        return a.index ? 1 : -1;
    if (a.count != b.count)
        return a.count > b.count ? -1 : 1;
    for (size_t k = 0; a.index && k < a.count; k++)
        if (a.index[k] != b.index[k])
            return a.index[k] < b.index[k] ? -1 : 1;
    return 0;
}

static int compare_columns(const void *left, const void *right)
{
    const packed_column *a = left, *b = right;
    int order = compare_patterns(a->vector, b->vector);
    return order ? order : (a->source > b->source) - (a->source < b->source);
}

static bool is_near(double a, double b)
{
    return fabs(a - b) <= COPY_TOLERANCE * fabs(a);
}

static bool is_copy(const ms_problem *problem, packed_column a, packed_column b)
{
    if (!a.vector.index || compare_patterns(a.vector, b.vector) != 0 ||
        !is_near(problem->factors[a.source], problem->factors[b.source]))
        return false;
    for (size_t k = 0; k < a.vector.count; k++)
        if (!is_near(a.vector.values[k], b.vector.values[k]))
            return false;
    return true;
}

ms_status ms_sparse_restrict(ms_task *task, ms_entries x, const uint32_t *positions,
                             double multiplier, ms_arena *arena, ms_sparse_vector *vector)
{
    size_t count = 0;
    uint32_t *index;
    double *values;
    for (size_t k = 0; k < x.count; k++)
        count += positions[x.rows[k]] > 0;
    MS_ALLOC(task, arena, values, count);
    MS_ALLOC(task, arena, index, count);
    for (size_t k = 0, next = 0; next < count; k++) {
        index[next] = positions[x.rows[k]] - 1;
        values[next] = x.values ? x.values[k] * multiplier : multiplier;
        next += positions[x.rows[k]] > 0;
    }
    *vector = (ms_sparse_vector){count, index, values};
    return MODSEL_OK;
}

static ms_status pack(ms_task *task, const ms_problem *problem, const uint32_t *positions, size_t j,
                      ms_arena *arena, ms_sparse_vector *vector)
{
    const ms_design *design = &problem->regression->design;
    if (ms_design_is_sparse(design, j)) {
        MS_TRY(ms_sparse_restrict(task, design->entries[j], positions, 1 / problem->scales[j],
                                  arena, vector));
        if (fabs(problem->centres[j]) <= MAX_MEAN_TO_SPREAD * problem->scales[j])
            return MODSEL_OK;
    }
    double *values;
    MS_ALLOC(task, arena, values, problem->rows.count);
    ms_problem_gather(problem, problem->regression, j, problem->rows, 1, values);
    *vector = (ms_sparse_vector){problem->rows.count, NULL, values};
    return MODSEL_OK;
}

/* Moves the sparse columns together in their final order, in which every pass reads them. */
static ms_status make_contiguous(ms_task *task, ms_arena *arena, ms_sparse_columns *columns)
{
    size_t total = 0;
    uint32_t *index;
    double *values;
    for (size_t j = columns->dense_count; j < columns->count; j++)
        total += columns->items[j].count;
    MS_ALLOC(task, arena, index, total);
    MS_ALLOC(task, arena, values, total);
    for (size_t j = 0; j < columns->count; j++) {
        ms_sparse_vector *x = &columns->items[j];
        if (!x->index) {
            MS_NEED(task, x->values = ms_arena_copy(arena, x->values, x->count, sizeof *values));
            continue;
        }
        x->index = memcpy(index, x->index, x->count * sizeof *index);
        x->values = memcpy(values, x->values, x->count * sizeof *values);
        for (size_t k = 0; k < x->count; k++)
            columns->row_counts[index[k]]++;
        index += x->count;
        values += x->count;
    }
    return MODSEL_OK;
}

ms_status ms_sparse_columns_make(ms_task *task, const ms_problem *problem,
                                 const ms_penalty *penalty, ms_arena *arena,
                                 ms_sparse_columns *columns)
{
    MS_SCRATCH(scratch);
    const ms_regression *regression = problem->regression;
    *columns = (ms_sparse_columns){.problem = problem};
    uint32_t *positions;
    packed_column *packed;
    MS_ALLOC(task, &scratch, positions, regression->design.row_count);
    MS_ALLOC(task, &scratch, packed, problem->kept);
    MS_ALLOC(task, arena, columns->items, problem->kept);
    MS_ALLOC(task, arena, columns->sources, problem->kept);
    MS_ALLOC(task, arena, columns->means, problem->kept);
    MS_ALLOC(task, arena, columns->factors, problem->kept);
    MS_ALLOC(task, arena, columns->weights, problem->rows.count);
    MS_ALLOC(task, arena, columns->row_counts, problem->rows.count);
    MS_ALLOC(task, arena, columns->spread, regression->count);
    for (size_t i = 0; i < problem->rows.count; i++) {
        size_t row = ms_rows_at(problem->rows, i);
        positions[row] = (uint32_t)i + 1;
        columns->weights[i] = ms_weight(regression->target.weights, row) / problem->weight;
    }
    size_t count = 0;
    for (uint32_t j = 0; j < regression->count; j++) {
        if (problem->scales[j] == 0)
            continue;
        packed[count].source = j;
        MS_TRY(pack(task, problem, positions, j, &scratch, &packed[count++].vector));
    }
    qsort(packed, count, sizeof *packed, compare_columns);
    for (size_t k = 0; k < count; k++) {
        if (k > 0 && penalty->kind->is_norm && is_copy(problem, packed[k - 1], packed[k]))
            continue;
        const uint32_t j = packed[k].source;
        const bool is_dense = !packed[k].vector.index;
        columns->items[columns->count] = packed[k].vector;
        columns->sources[columns->count] = j;
        columns->means[columns->count] = is_dense ? 0 : problem->centres[j] / problem->scales[j];
        columns->factors[columns->count++] = problem->factors[j];
        columns->dense_count += is_dense;
    }
    return make_contiguous(task, arena, columns);
}

ms_status ms_sparse_transpose(ms_task *task, const ms_sparse_vector *columns, size_t first,
                              size_t end, size_t row_count, ms_arena *arena,
                              ms_sparse_vector **rows)
{
    MS_SCRATCH(scratch);
    size_t total = 0, *next;
    uint32_t *index;
    double *values;
    MS_ALLOC(task, &scratch, next, row_count);
    MS_ALLOC(task, arena, *rows, row_count);
    for (size_t j = first; j < end; j++)
        for (size_t k = 0; k < columns[j].count; k++)
            (*rows)[ms_sparse_index(columns[j], k)].count++;
    for (size_t i = 0; i < row_count; total += (*rows)[i++].count)
        next[i] = total;
    MS_ALLOC(task, arena, index, total);
    MS_ALLOC(task, arena, values, total);
    for (size_t i = 0; i < row_count; i++)
        (*rows)[i] = (ms_sparse_vector){(*rows)[i].count, index + next[i], values + next[i]};
    for (size_t j = first; j < end; j++) {
        for (size_t k = 0; k < columns[j].count; k++) {
            const size_t place = next[ms_sparse_index(columns[j], k)]++;
            index[place] = (uint32_t)j;
            values[place] = columns[j].values[k];
        }
    }
    return MODSEL_OK;
}

static void spread(const ms_sparse_columns *columns, const double *own, double *by_source)
{
    for (size_t j = 0; j < columns->count; j++)
        by_source[columns->sources[j]] = own[j];
}

ms_status ms_sparse_columns_advance(ms_task *task, const ms_sparse_columns *columns,
                                    ms_path_cursor *cursor, ms_iterate at, double intercept,
                                    double gap, ms_arena *arena, ms_path_fit *solutions,
                                    ms_path_start *start)
{
    MS_SCRATCH(scratch);
    const size_t count = columns->problem->regression->count;
    double *scores = NULL;
    if (isinf(cursor->penalty.lambda)) {
        MS_ALLOC(task, &scratch, scores, count);
        spread(columns, at.scores, scores);
        if (start) {
            memcpy(start->scores, scores, count * sizeof *scores);
            start->curvature = at.curvature;
        }
    }
    spread(columns, at.values, columns->spread);
    at.values = columns->spread;
    at.scores = scores;
    return ms_path_cursor_advance(task, cursor, columns->problem, &at, intercept, gap, arena,
                                  solutions);
}
