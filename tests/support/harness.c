#include "support/harness.h"

#include "numeric/blas.h"

#include <stdlib.h>

int harness_set_up(void **state)
{
    harness *h = calloc(1, sizeof *h);
    if (!h)
        return 1;
    h->options = ms_options_default();
    h->options.threads = 1;
    ms_task_init(&h->task, &h->runtime, &h->options);
    *state = h;
    return ms_blas_enter(&h->task) != MODSEL_OK;
}

int harness_tear_down(void **state)
{
    harness *h = *state;
    ms_blas_leave(1);
    ms_arena_free(&h->arena);
    free(h);
    return 0;
}

void harness_set(harness *h, const char *option, const char *value)
{
    assert_ok(h, ms_options_set(&h->options, &h->task, &h->arena, option, value));
    h->task.threads = (int)h->options.threads;
}

double *harness_doubles(harness *h, size_t count)
{
    double *values = ms_arena_alloc(&h->arena, count, sizeof *values);
    assert_non_null(values);
    return values;
}

ms_table *harness_table(harness *h, size_t rows, size_t count, const char *const *names,
                        const double *const *values)
{
    ms_table *table = ms_arena_alloc(&h->arena, 1, sizeof *table);
    ms_column *columns = ms_arena_alloc(&h->arena, count, sizeof *columns);
    assert_true(table && columns);
    for (size_t j = 0; j < count; j++)
        columns[j] = (ms_column){.name = names[j], .values = values[j]};
    *table = (ms_table){.row_count = rows, .column_count = count, .columns = columns};
    return table;
}

ms_data harness_data(const ms_table *table, size_t response, const ms_family *family)
{
    return (ms_data){
        .table = table,
        .count = table->row_count,
        .response = response,
        .y = table->columns[response].values,
        .likelihood = ms_likelihood_of(family),
        .loss_family = family,
        .weights_column = MS_NO_COLUMN,
        .sigma_column = MS_NO_COLUMN,
        .offset_column = MS_NO_COLUMN,
        .available_columns = table->column_count - 1,
        .available_variables = table->column_count - 1,
    };
}

void check_near(double found, double wanted, double tolerance, const char *text, const char *file,
                int line)
{
    if (found == wanted || fabs(found - wanted) <= tolerance)
        return;
    print_error("%s is %.17g, not %.17g within %g\n", text, found, wanted, tolerance);
    _fail(file, line);
}

void check_ok(const harness *h, ms_status status, const char *file, int line)
{
    if (status == MODSEL_OK)
        return;
    print_error("status %d: %s\n", (int)status, h->task.message);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" lacks \"%s\"\n", text ? text : "(null)", part);
    _fail(file, line);
}
