#include "likelihood/data.h"

#include "expr/derived.h"
#include "expr/imputation.h"

ms_status ms_data_impute(ms_task *task, ms_rows rows, ms_arena *arena, const ms_data **data)
{
    if (!(*data)->has_gaps)
        return MODSEL_OK;
    ms_table *view;
    MS_ALLOC(task, arena, view, 1);
    MS_TRY(ms_derived_view(task, (*data)->table, arena, view));
    for (ms_column *column = view->columns; column < view->columns + view->column_count; column++)
        if (column->gaps)
            MS_TRY(ms_imputation_learn(task, column, rows, &column->fill));
    MS_TRY(ms_imputation_apply(task, view, arena));
    ms_data *filled = ms_arena_copy(arena, *data, 1, sizeof *filled);
    MS_NEED(task, filled);
    filled->table = view;
    *data = filled;
    return MODSEL_OK;
}
