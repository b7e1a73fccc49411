#include "fit/grouped/layout.h"

#include "numeric/sort.h"
#include "table/dates.h"

static ms_status find_levels(ms_task *task, const ms_table *table, size_t column, ms_rows rows,
                             ms_arena *arena, ms_basis_factor *factor)
{
    MS_SCRATCH(scratch);
    double *sorted, *levels, *proportions;
    ms_node *node;
    MS_ALLOC(task, &scratch, sorted, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        sorted[i] = ms_column_at(&table->columns[column], ms_rows_at(rows, i)) + 0.0; /* never -0 */
    ms_sort_doubles(rows.count, sorted);
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++)
        count += i == 0 || sorted[i] != sorted[i - 1];
    MS_ALLOC(task, arena, levels, count);
    MS_ALLOC(task, arena, proportions, count);
    MS_ALLOC(task, arena, node, 1);
    for (size_t i = 0, level = 0; i < rows.count; i++) {
        level += i > 0 && sorted[i] != sorted[i - 1];
        levels[level] = sorted[i];
        proportions[level]++;
    }
    for (size_t level = 0; level < count; level++)
        proportions[level] /= (double)rows.count;
    *node = (ms_node){MS_OP_VARIABLE, (uint32_t)column, 0};
    *factor = (ms_basis_factor){table->columns[column].name, {node, 1}, count, levels, proportions};
    return MODSEL_OK;
}

ms_status ms_grouped_layout(ms_task *task, const ms_formula *formula, const ms_table *table,
                            ms_rows rows, ms_arena *arena, ms_predictor *layout)
{
    ms_basis_factor *factors;
    ms_grouped_parameter *parameters;
    MS_ALLOC(task, arena, factors, formula->parameter_count);
    MS_ALLOC(task, arena, parameters, formula->parameter_count);
    *layout =
        (ms_predictor){.kind = MS_PREDICTOR_FORMULA,
                       .transform = formula->transform,
                       .expr = formula->right,
                       .basis.factors = factors,
                       .grouped = {.count = formula->parameter_count, .parameters = parameters}};
    for (size_t j = 0; j < formula->parameter_count; j++) {
        const ms_declaration *declared = &formula->parameters[j];
        size_t f = 0;
        while (f < layout->basis.factor_count && factors[f].value.nodes->index != declared->group)
            f++;
        if (declared->is_grouped && f == layout->basis.factor_count)
            MS_TRY(find_levels(task, table, declared->group, rows, arena,
                               &factors[layout->basis.factor_count++]));
        parameters[j] = (ms_grouped_parameter){declared->is_grouped ? f : MS_SHARED, layout->count};
        layout->count += ms_group_level_count(layout, j);
    }
    return MODSEL_OK;
}

ms_status ms_grouped_declarations(ms_task *task, const ms_formula *formula,
                                  const ms_predictor *layout, const ms_table *table,
                                  ms_arena *arena, ms_declaration **declarations)
{
    MS_ALLOC(task, arena, *declarations, layout->count);
    ms_declaration *next = *declarations;
    for (size_t j = 0; j < formula->parameter_count; j++) {
        const ms_basis_factor *factor = ms_group_factor(layout, j);
        for (size_t level = 0; level < ms_group_level_count(layout, j); level++, next++) {
            *next = formula->parameters[j];
            next->is_grouped = false;
            if (!factor)
                continue;
            char digits[MS_DATE_SIZE];
            const char *text =
                ms_level_text(&table->columns[next->group], factor->levels[level], digits);
            MS_NEED(task, next->name = ms_arena_printf(arena, "%s[%s]", next->name, text));
        }
    }
    return MODSEL_OK;
}
