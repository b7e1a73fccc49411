/* Adds an unknown scatter to the run's known errors, for data that those do not explain. */
#include "likelihood/variance_function.h"

#include "expr/print.h"

#include <math.h>

ms_status ms_likelihood_with_scatter(ms_task *task, const ms_data *data, ms_arena *arena,
                                     ms_likelihood *likelihood)
{
    ms_sigma_parameter *scatter;
    MS_ALLOC(task, arena, scatter, 1);
    *scatter = (ms_sigma_parameter){"scatter", NAN, -INFINITY, INFINITY};
    for (int number = 2; ms_table_find(data->table, scatter->name) != MS_NO_COLUMN; number++)
        MS_NEED(task, scatter->name = ms_arena_printf(arena, "scatter%d", number));
    const ms_node two = {MS_OP_NUMBER, 0, 2}, power = {.op = MS_OP_POW};
    const ms_node known = data->sigma_column != MS_NO_COLUMN
                              ? (ms_node){MS_OP_VARIABLE, (uint32_t)data->sigma_column, 0}
                              : (ms_node){MS_OP_NUMBER, 0, sqrt(data->likelihood.known_variance)};
    const ms_node nodes[] = {known,
                             two,
                             power,
                             {.op = MS_OP_PARAMETER},
                             two,
                             power,
                             {.op = MS_OP_ADD},
                             {.op = MS_OP_SQRT}};
    ms_expr sigma = {ms_arena_copy(arena, nodes, MS_COUNT_OF(nodes), sizeof *nodes),
                     MS_COUNT_OF(nodes)};
    MS_NEED(task, sigma.nodes);
    MS_TEXT(printed);
    ms_expr_print(sigma, &(ms_print_style){MS_NOTATION_MODSEL, data->table, &scatter->name, NULL},
                  &printed);
    MS_TRY(ms_text_finish(&printed, task));
    const char *text = ms_arena_printf(arena, "sigma=%s", ms_text_string(&printed));
    const ms_errors *errors;
    MS_NEED(task, text);
    MS_TRY(ms_variance_function_new(task, text, sigma, 1, scatter, arena, &errors));
    *likelihood = ms_likelihood_with_errors(data->likelihood, errors);
    return MODSEL_OK;
}
