#include "table/table.h"

#include "base/random.h"
#include "base/spelling.h"
#include "base/text.h"
#include "numeric/columns.h"
#include "table/dictionary.h"
#include "table/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { COLUMNS_LISTED = 12 };

void ms_table_free(ms_table *table)
{
    for (size_t j = 0; j < table->heap_column_count; j++)
        free((void *)table->columns[j].values);
    ms_arena_free(&table->arena);
    *table = (ms_table){0};
}

/* Steps over one character, and gives its lower case. */
static int32_t next_folded(const char **text)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t step = utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &character);
    if (step < 0)
        return -(int32_t)(unsigned char)*(*text)++;
    *text += step;
    return utf8proc_tolower(character);
}

/* The index also holds each name under a key that ignores letter case: a NUL, which no name has,
 * and a hash. Its tag is the column, or MS_NO_COLUMN where two share the key. */
typedef struct folded_key {
    char bytes[1 + sizeof(uint64_t)];
} folded_key;

static folded_key folded_key_of(const char *name)
{
    folded_key key = {0};
    uint64_t hash = 0;
    while (*name) {
        const int32_t character = next_folded(&name);
        hash = ms_hash(hash, &character, sizeof character);
    }
    memcpy(key.bytes + 1, &hash, sizeof hash);
    return key;
}

ms_status ms_table_index_names(ms_task *task, ms_table *table)
{
    if (!table->names)
        MS_ALLOC(task, &table->arena, table->names, 1);
    for (size_t number; table->named_count < table->column_count; table->named_count++) {
        const char *known = table->columns[table->named_count].name;
        MS_TRY(ms_dictionary_add(task, &table->arena, table->names, known, strlen(known),
                                 table->named_count, &number));
        const folded_key key = folded_key_of(known);
        MS_TRY(ms_dictionary_add(task, &table->arena, table->names, key.bytes, sizeof key,
                                 table->named_count, &number));
        if (table->names->items[number].line != table->named_count)
            table->names->items[number].line = MS_NO_COLUMN;
    }
    return MODSEL_OK;
}

static ms_status check_unused(ms_task *task, ms_table *table, const char *name)
{
    MS_TRY(ms_table_index_names(task, table));
    if (*name && ms_dictionary_find(table->names, name, strlen(name)) != SIZE_MAX)
        return ms_fail(task, MODSEL_ERROR_DATA, "two columns are named '%s'; rename one", name);
    return MODSEL_OK;
}

static ms_status add_column(ms_task *task, ms_table *table, const char *name, ms_column column)
{
    if (!name || !ms_is_text(name, strlen(name)))
        return ms_fail(task, MODSEL_ERROR_DATA, "a column's name must be UTF-8 text");
    if (table->column_count >= MS_MAX_COLUMNS)
        return ms_fail(task, MODSEL_ERROR_LIMIT, "a table may have %d columns", MS_MAX_COLUMNS);
    MS_TRY(ms_normalise_text(task, name, &table->arena, &name));
    MS_TRY(check_unused(task, table, name));
    MS_NEED(task, column.name = ms_arena_string(&table->arena, name, strlen(name)));
    column.is_row_names = !*name;
    ms_column *columns = ms_arena_grow(&table->arena, table->columns, table->column_count,
                                       &table->column_capacity, sizeof *columns);
    MS_NEED(task, columns);
    table->columns = columns;
    columns[table->column_count++] = column;
    return MODSEL_OK;
}

static ms_status add_numeric(ms_task *task, ms_table *table, const char *name, ms_column column)
{
    const ms_stored_values stored = ms_column_stored(&column, table->row_count);
    const bool all_finite = ms_column_is_between(stored.count, stored.values, -INFINITY, INFINITY);
    for (size_t i = 0; name && !all_finite && i < stored.count && !column.error; i++) {
        if (isinf(stored.values[i])) {
            column.error = ms_arena_printf(
                &table->arena,
                "column '%s' is infinite in row %zu; make it NaN to leave the row out", name,
                ms_stored_row(stored, i) + 1);
            MS_NEED(task, column.error);
        }
    }
    return add_column(task, table, name, column);
}

ms_status ms_table_add_numbers(ms_task *task, ms_table *table, const char *name,
                               const double *values)
{
    return add_numeric(task, table, name, (ms_column){.values = values});
}

static ms_status add_sparse_column(ms_task *task, ms_table *table,
                                   const ms_compressed_columns *columns, size_t j)
{
    const char *name = columns->names[j],
               *shown = name && ms_is_text(name, strlen(name)) ? name : "";
    const int64_t first = columns->starts[j], end = columns->starts[j + 1];
    if (first < 0 || end < first || (uint64_t)end > columns->entry_count)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "sparse column '%s' starts at entry %lld and ends at %lld; the starts must "
                       "not fall, and must lie from 0 to %zu, the number of entries",
                       shown, (long long)first, (long long)end, columns->entry_count);
    for (int64_t k = first; k < end; k++)
        if (columns->rows[k] < 0 || (size_t)columns->rows[k] >= table->row_count)
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "sparse column '%s' has the row index %ld, but the table has %zu rows, "
                           "which are counted from 0",
                           shown, (long)columns->rows[k], table->row_count);
    ms_sparse *sparse;
    MS_ALLOC(task, &table->arena, sparse, 1);
    MS_TRY(ms_sparse_from_entries(
        task, (size_t)(end - first), first ? columns->rows + first : columns->rows,
        ms_from_row(columns->values, (size_t)first), &table->arena, sparse));
    return add_numeric(task, table, name, (ms_column){.sparse = sparse});
}

ms_status ms_table_add_sparse(ms_task *task, ms_table *table, const ms_compressed_columns *columns)
{
    const size_t count_before = table->column_count;
    ms_status status = MODSEL_OK;
    for (size_t j = 0; j < columns->count && status == MODSEL_OK; j++)
        status = add_sparse_column(task, table, columns, j);
    if (status != MODSEL_OK) {
        table->column_count = count_before;
        table->names = NULL;
        table->named_count = 0;
    }
    return status;
}

ms_status ms_column_make_dense(ms_task *task, size_t count, ms_arena *arena, ms_column *column)
{
    if (!column->values && column->sparse) {
        double *values;
        MS_ALLOC(task, arena, values, count);
        column->values = ms_column_gather(column, ms_rows_all(count), values);
    }
    column->sparse = NULL;
    return MODSEL_OK;
}

ms_status ms_table_add_text(ms_task *task, ms_table *table, const char *name,
                            const char *const *cells)
{
    MS_SCRATCH(scratch);
    ms_dictionary words = {0};
    ms_column column = {.name = name ? name : ""};
    double *values;
    MS_ALLOC(task, &table->arena, values, table->row_count);
    for (size_t i = 0; i < table->row_count; i++) {
        size_t number = 0;
        if (cells[i] && !ms_is_text(cells[i], strlen(cells[i])))
            return ms_fail(task, MODSEL_ERROR_DATA, "row %zu of column '%s' is not UTF-8 text",
                           i + 1, name ? name : "");
        if (cells[i])
            MS_TRY(
                ms_dictionary_add(task, &scratch, &words, cells[i], strlen(cells[i]), i, &number));
        values[i] = cells[i] ? (double)number : NAN;
    }
    MS_TRY(ms_dictionary_to_factor(task, &words, table->row_count, values, &table->arena, &column));
    MS_TRY(ms_column_merge_spellings(task, table->row_count, values, &table->arena, &column));
    return add_column(task, table, name, column);
}

static size_t find_bytes(const ms_table *table, const char *name)
{
    size_t word = table->names ? ms_dictionary_find(table->names, name, strlen(name)) : SIZE_MAX;
    if (word != SIZE_MAX && table->names->items[word].line < table->named_count)
        return table->names->items[word].line;
    for (size_t j = table->named_count; j < table->column_count; j++)
        if (table->columns[j].name[0] == name[0] && strcmp(table->columns[j].name, name) == 0)
            return j;
    return MS_NO_COLUMN;
}

/* Columns' names are in NFC, so a name that is not found as typed is tried in that form. */
static size_t find_normalised(const ms_table *table, const char *name,
                              size_t (*find)(const ms_table *, const char *))
{
    size_t found = find(table, name);
    const char *end = name;
    while (*end && !(*end & 0x80))
        end++;
    if (found != MS_NO_COLUMN || !*end)
        return found;
    char *normalised = (char *)utf8proc_NFC((const utf8proc_uint8_t *)name);
    found = normalised ? find(table, normalised) : MS_NO_COLUMN;
    free(normalised);
    return found;
}

size_t ms_table_find_exact(const ms_table *table, const char *name)
{
    return find_normalised(table, name, find_bytes);
}

static bool equal_ignoring_case(const char *a, const char *b)
{
    while (*a && *b)
        if (next_folded(&a) != next_folded(&b))
            return false;
    return *a == *b;
}

static size_t find_in_any_case(const ms_table *table, const char *name)
{
    const folded_key key = folded_key_of(name);
    const size_t word =
        table->names ? ms_dictionary_find(table->names, key.bytes, sizeof key) : SIZE_MAX;
    size_t found = word == SIZE_MAX ? MS_NO_COLUMN : table->names->items[word].line;
    const bool is_settled =
        word == SIZE_MAX ||
        (found < table->named_count && equal_ignoring_case(table->columns[found].name, name));
    found = is_settled ? found : MS_NO_COLUMN;
    for (size_t j = is_settled ? table->named_count : 0; j < table->column_count; j++) {
        if (!equal_ignoring_case(table->columns[j].name, name))
            continue;
        if (found != MS_NO_COLUMN)
            return MS_NO_COLUMN;
        found = j;
    }
    return found;
}

size_t ms_table_find(const ms_table *table, const char *name)
{
    size_t found = ms_table_find_exact(table, name);
    return found != MS_NO_COLUMN ? found : find_normalised(table, name, find_in_any_case);
}

/* Finds a column that is a near spelling, or the name plus a unit, as in "mass (kg)", or NULL. */
static const char *nearest_name(const ms_table *table, const char *name)
{
    size_t length = strlen(name);
    /* A short name is allowed fewer edits, or it would resemble every other. */
    size_t min_distance = length > 4 ? MS_EDIT_DISTANCE_CAP : length > 2 ? 2 : 1;
    const char *nearest = NULL;
    for (size_t j = 0; j < table->column_count; j++) {
        const char *other = table->columns[j].name;
        bool has_unit =
            !strncmp(other, name, length) && other[length] && strchr(" ([", other[length]);
        size_t distance = has_unit ? 0 : ms_edit_distance(other, name);
        if (*other && distance < min_distance) {
            min_distance = distance;
            nearest = other;
        }
    }
    return nearest;
}

ms_status ms_table_require(ms_task *task, const ms_table *table, const char *name,
                           const char *context, size_t *column)
{
    *column = ms_table_find(table, name);
    if (*column != MS_NO_COLUMN)
        return MODSEL_OK;
    const char *source = table->source ? table->source : "the table";
    const char *nearest = nearest_name(table, name);
    if (nearest)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s: %s has no column '%s'; did you mean '%s'?",
                       context, source, name, nearest);
    MS_TEXT(names);
    for (size_t j = 0; j < table->column_count && j < COLUMNS_LISTED; j++)
        if (*table->columns[j].name)
            ms_text_printf(&names, "%s%s", names.size ? ", " : "", table->columns[j].name);
    if (table->column_count > COLUMNS_LISTED)
        ms_text_printf(&names, " and %zu more", table->column_count - COLUMNS_LISTED);
    return ms_fail(task, MODSEL_ERROR_DATA, "%s: %s has no column '%s'; it has %s", context, source,
                   name, names.size ? names.bytes : "none");
}
