/* Tests whether the residuals are larger than known errors allow. */
#include "select/checks/check.h"

#include "expr/print.h"
#include "likelihood/errors.h"
#include "numeric/distributions.h"

#include <stdio.h>
#include <string.h>

static bool is_taken(const ms_checked_fit *checked, const char *name)
{
    for (size_t j = 0; j < checked->fit->parameter_count; j++)
        if (strcmp(checked->fit->parameters[j].name, name) == 0)
            return true;
    return ms_table_find(checked->target.data->table, name) != MS_NO_COLUMN;
}

/* Writes the clause that adds an unknown scatter to the known errors, in quadrature. */
static ms_status advise_scatter(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                                const char **advice)
{
    const ms_data *data = checked->target.data;
    char scatter[32] = "scatter";
    for (size_t suffix = 2; is_taken(checked, scatter); suffix++)
        snprintf(scatter, sizeof scatter, "scatter%zu", suffix);
    MS_TEXT(text);
    if (task->options->covariance) {
        ms_text_printf(&text, "sigma=%s", scatter);
        return ms_text_keep(&text, task, arena, advice);
    }
    ms_text_add(&text, "sigma=sqrt(");
    if (data->sigma_column == MS_NO_COLUMN)
        ms_text_add(&text, task->options->sigma);
    else
        ms_name_print(data->table->columns[data->sigma_column].name, MS_NOTATION_MODSEL, &text);
    ms_text_printf(&text, "^2 + %s^2)", scatter);
    return ms_text_keep(&text, task, arena, advice);
}

static ms_status run(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                     ms_check_result *result)
{
    const ms_likelihood *likelihood = &checked->fit->likelihood;
    if (!likelihood->family->is_quadratic || ms_data_estimates_variance(checked->target.data) ||
        (likelihood->errors && likelihood->errors->absorbs_scale && likelihood->errors->count > 0))
        return MODSEL_OK;
    result->statistic = checked->sum_of_squares / likelihood->known_variance;
    result->p = ms_gamma_survival(result->statistic / 2, checked->dof / 2);
    result->finding = ms_arena_printf(
        arena, "the residuals exceed the known errors (chi-squared is %.*f on %.0f df)",
        result->statistic < 100, result->statistic, checked->dof);
    MS_NEED(task, result->finding);
    /* A known covariance is a structure without parameters, and a scatter can be added to it. */
    const bool is_bare_covariance =
        likelihood->errors && likelihood->errors->count == 0 && !likelihood->errors->is_diagonal;
    return ms_can_take_errors(checked) || is_bare_covariance
               ? advise_scatter(task, checked, arena, &result->advice)
               : MODSEL_OK;
}

const ms_check ms_check_chi_squared = {.name = "chi_squared", .refutes_fit = true, .run = run};
