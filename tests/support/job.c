#include "support/job.h"

#include "base/random.h"

#include <stdio.h>

enum { ROWS = 18 };

static int hash_output(void *user, const char *bytes, size_t size)
{
    uint64_t *hash = user;
    *hash = ms_hash(*hash, bytes, size);
    return 0;
}

typedef struct handles {
    modsel_context *context;
    modsel_table *table;
    modsel_candidates *candidates;
    modsel_result *result;
    double numbers[3][ROWS];
} handles;

static modsel_status use_typed_columns(modsel_context *context)
{
    static const char *const DAYS[] = {"2024-01-02", "2024-02-01 00:00"}, *const ARMS[] = {"b",
                                                                                           "a"};
    static const int64_t TICKS[] = {1704153600, MODSEL_NO_TICKS};
    static const int32_t CODES[] = {1, 0};
    modsel_table *table;
    modsel_status status = modsel_table_new(context, 2, &table);
    status =
        status ? status : modsel_table_add_times(context, table, "t", MODSEL_KIND_DATE, TICKS, 1);
    status = status ? status : modsel_table_add_cells(context, table, "day", DAYS);
    status = status ? status : modsel_table_add_factor(context, table, "arm", CODES, ARMS, 2);
    for (size_t j = 0; j < 2 && !status; j++)
        status = modsel_table_match(context, table, j, MODSEL_KIND_FACTOR, DAYS, 2);
    status = status ? status : modsel_table_match(context, table, 0, MODSEL_KIND_DATE, NULL, 0);
    modsel_table_free(table);
    return status;
}

/* Entries out of order and repeated, in a column that models then use like any other. */
static modsel_status add_sparse_column(handles *own)
{
    static const char *const NAMES[] = {"s"};
    static const int64_t STARTS[] = {0, 6};
    static const int32_t ENTRY_ROWS[] = {7, 2, 7, 11, 4, 0};
    static const double VALUES[] = {1, 2, 0.5, -1, 3, 1};
    return modsel_table_add_sparse(own->context, own->table, 1, NAMES, STARTS, 6, ENTRY_ROWS,
                                   VALUES);
}

static modsel_status make_table(handles *own)
{
    static const char *const NAMES[] = {"x", "z", "y"};
    const char *levels[ROWS];
    ms_random random = ms_random_stream(1, "job", 0);
    for (size_t i = 0; i < ROWS; i++) {
        own->numbers[0][i] = 0.5 + 0.25 * (double)i;
        own->numbers[1][i] = ms_random_normal(&random);
        own->numbers[2][i] = 2 + own->numbers[0][i] + 0.3 * ms_random_normal(&random);
        levels[i] = i % 2 ? "odd" : "even";
    }
    modsel_status status = modsel_table_new(own->context, ROWS, &own->table);
    for (size_t j = 0; j < 3 && !status; j++)
        status = modsel_table_add_numbers(own->context, own->table, NAMES[j], own->numbers[j]);
    status = status ? status : modsel_table_add_text(own->context, own->table, "g", levels);
    status = status ? status : add_sparse_column(own);
    return status ? status : use_typed_columns(own->context);
}

modsel_status job_run(job *work)
{
    handles own = {.context = modsel_context_new()};
    if (!own.context)
        return MODSEL_ERROR_MEMORY;
    modsel_status status = make_table(&own);
    for (const char *const *option = work->options; *option && !status; option += 2)
        status = modsel_context_set(own.context, option[0], option[1]);
    if (!status)
        status = modsel_candidates_new(own.context, &own.candidates);
    for (const char *const *model = work->models; *model && !status; model++)
        status = modsel_candidates_add(own.context, own.candidates, *model);
    if (!status)
        status = (work->is_study ? modsel_study : modsel_fit)(own.context, own.table,
                                                              own.candidates, &own.result);
    work->output_hash = 0;
    if (!status)
        status = modsel_result_write(own.context, own.result, work->format, hash_output,
                                     &work->output_hash);
    snprintf(work->error, sizeof work->error, "%s", modsel_context_error(own.context));
    modsel_result_free(own.result);
    modsel_candidates_free(own.candidates);
    modsel_table_free(own.table);
    modsel_context_free(own.context);
    return status;
}
