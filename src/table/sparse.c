#include "table/sparse.h"

#include <stdlib.h>
#include <string.h>

typedef struct entry {
    uint32_t row, place;
    double value;
} entry;

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

/* Sorts by row, and keeps the order of the entries of one row. */
static ms_status sort_entries(ms_task *task, size_t count, uint32_t *rows, double *values)
{
    MS_SCRATCH(scratch);
    entry *entries;
    MS_ALLOC(task, &scratch, entries, count);
    for (size_t k = 0; k < count; k++)
        entries[k] = (entry){rows[k], (uint32_t)k, values[k]};
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t k = 0; k < count; k++) {
        rows[k] = entries[k].row;
        values[k] = entries[k].value;
    }
    return MODSEL_OK;
}

ms_status ms_sparse_from_entries(ms_task *task, size_t count, const int32_t *rows,
                                 const double *values, ms_arena *arena, ms_sparse *sparse)
{
    uint32_t *own_rows;
    double *own_values;
    bool is_ordered = true;
    MS_ALLOC(task, arena, own_rows, count);
    MS_ALLOC(task, arena, own_values, count);
    for (size_t k = 0; k < count; k++) {
        own_rows[k] = (uint32_t)rows[k];
        own_values[k] = values[k];
        is_ordered = is_ordered && (k == 0 || rows[k - 1] <= rows[k]);
    }
    if (!is_ordered)
        MS_TRY(sort_entries(task, count, own_rows, own_values));
    size_t kept = 0;
    for (size_t k = 0; k < count;) {
        const uint32_t row = own_rows[k];
        double sum = 0;
        while (k < count && own_rows[k] == row)
            sum += own_values[k++];
        own_rows[kept] = row;
        own_values[kept] = sum;
        kept += sum != 0;
    }
    *sparse = (ms_sparse){kept, own_rows, own_values};
    return MODSEL_OK;
}

size_t ms_sparse_find(const ms_sparse *sparse, size_t row)
{
    size_t low = 0, high = sparse->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sparse->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double ms_sparse_at(const ms_sparse *sparse, size_t row)
{
    size_t k = ms_sparse_find(sparse, row);
    return k < sparse->count && sparse->rows[k] == row ? sparse->values[k] : 0;
}

void ms_sparse_gather(const ms_sparse *sparse, ms_rows rows, double *values)
{
    if (rows.count == 0)
        return;
    if (!rows.index) {
        memset(values, 0, rows.count * sizeof *values);
        for (size_t k = ms_sparse_find(sparse, rows.first);
             k < sparse->count && sparse->rows[k] < rows.first + rows.count; k++)
            values[sparse->rows[k] - rows.first] = sparse->values[k];
        return;
    }
    /* Rows mostly rise, and then a search is needed only when one passes the next entry. */
    size_t k = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const uint32_t row = rows.index[i];
        k += k < sparse->count && sparse->rows[k] < row;
        if ((k < sparse->count && sparse->rows[k] < row) || (k > 0 && sparse->rows[k - 1] >= row))
            k = ms_sparse_find(sparse, row);
        values[i] = k < sparse->count && sparse->rows[k] == row ? sparse->values[k] : 0;
    }
}

ms_status ms_row_positions_find(ms_task *task, ms_rows rows, size_t row_count, ms_arena *arena,
                                ms_row_positions *positions)
{
    *positions = (ms_row_positions){.rows = rows, .is_ordered = true};
    if (!rows.index)
        return MODSEL_OK;
    /* A counting sort. The counts start two places on, and filling moves them back by one. */
    uint32_t *starts, *sorted;
    MS_ALLOC(task, arena, starts, row_count + 2);
    MS_ALLOC(task, arena, sorted, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        starts[rows.index[i] + 2]++;
        if (i > 0 && rows.index[i] < rows.index[i - 1])
            positions->is_ordered = false;
    }
    for (size_t row = 2; row < row_count + 2; row++)
        starts[row] += starts[row - 1];
    for (size_t i = 0; i < rows.count; i++)
        sorted[starts[rows.index[i] + 1]++] = (uint32_t)i;
    positions->starts = starts;
    positions->positions = sorted;
    return MODSEL_OK;
}

static ms_status pick_run(ms_task *task, const ms_sparse *sparse, ms_rows rows, ms_arena *arena,
                          ms_sparse *picked)
{
    const size_t first = ms_sparse_find(sparse, rows.first);
    const size_t count = ms_sparse_find(sparse, rows.first + rows.count) - first;
    uint32_t *shifted = NULL;
    if (rows.first > 0)
        MS_ALLOC(task, arena, shifted, count);
    for (size_t k = 0; shifted && k < count; k++)
        shifted[k] = sparse->rows[first + k] - (uint32_t)rows.first;
    *picked = (ms_sparse){count, shifted ? shifted : sparse->rows, sparse->values + first};
    return MODSEL_OK;
}

ms_status ms_sparse_pick(ms_task *task, const ms_sparse *sparse, const ms_row_positions *positions,
                         ms_arena *arena, ms_sparse *picked)
{
    const uint32_t *starts = positions->starts;
    if (!starts)
        return pick_run(task, sparse, positions->rows, arena, picked);
    size_t count = 0;
    for (size_t k = 0; k < sparse->count; k++)
        count += starts[sparse->rows[k] + 1] - starts[sparse->rows[k]];
    uint32_t *rows;
    double *values;
    MS_ALLOC(task, arena, rows, count);
    MS_ALLOC(task, arena, values, count);
    for (size_t k = 0, next = 0; k < sparse->count; k++) {
        for (size_t at = starts[sparse->rows[k]]; at < starts[sparse->rows[k] + 1]; at++) {
            rows[next] = positions->positions[at];
            values[next++] = sparse->values[k];
        }
    }
    if (!positions->is_ordered)
        MS_TRY(sort_entries(task, count, rows, values));
    *picked = (ms_sparse){count, rows, values};
    return MODSEL_OK;
}
