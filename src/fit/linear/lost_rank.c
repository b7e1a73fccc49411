#include "fit/linear/lost_rank.h"

#include "fit/origin.h"

static ms_status basis_rank(ms_task *task, const ms_data *data, const void *state, size_t *rank)
{
    MS_SCRATCH(scratch);
    const ms_target target = {.data = data, .rows = ms_rows_all(data->count), .y = data->y};
    ms_working_basis working;
    ms_design design;
    ms_linear_solution solution;
    *rank = 0;
    MS_TRY(ms_working_basis_make(task, state, data->table, target.rows, MS_CENTRE_FULLY, &scratch,
                                 &working));
    if (working.nonfinite_column)
        return MODSEL_OK;
    MS_TRY(ms_design_new(task, &working.basis, data->table, target.rows, false, &scratch, &design));
    const ms_linear_problem problem = {&design, working.inflations, .target = &target};
    MS_TRY(ms_least_squares(task, &problem, &scratch, &solution));
    *rank = solution.failure ? 0 : solution.qr->rank;
    return MODSEL_OK;
}

ms_status ms_terms_fit_check_rank(ms_terms_fit *f)
{
    const ms_table *table = f->request->data->table;
    const ms_rows rows = f->request->rows;
    if (f->solution.qr->rank == f->free.count || f->solution.qr->rank == rows.count)
        return MODSEL_OK;
    /* A shift of origin does not apply to factors, so only numeric columns are tested. */
    ms_basis_column *columns;
    ms_expr *exprs;
    MS_ALLOC(f->task, f->scratch, columns, f->free.count);
    MS_ALLOC(f->task, f->scratch, exprs, f->free.count * MS_MAX_TERM_ATOMS);
    ms_basis numeric = {.columns = columns};
    ms_rank_test test = {exprs, .rank = basis_rank, .state = &numeric};
    bool nonlinear = false;
    for (const ms_basis_column *at = f->free.columns; at < f->free.columns + f->free.count; at++) {
        bool is_numeric = true;
        for (size_t p = 0; p < at->piece_count; p++)
            is_numeric &=
                at->pieces[p].kind == MS_PIECE_VALUE || at->pieces[p].kind == MS_PIECE_POWER;
        for (size_t p = 0; is_numeric && p < at->piece_count; p++) {
            exprs[test.expr_count++] = at->pieces[p].value;
            nonlinear |= p > 0 || at->pieces[p].degree > 1 || at->pieces[p].value.count > 1;
        }
        if (is_numeric)
            columns[numeric.count++] = *at;
    }
    size_t column = MS_NO_COLUMN;
    test.parameter_count = numeric.count;
    if (nonlinear)
        MS_TRY(ms_origin_costs_rank(f->task, &test, table, rows, &column));
    if (column == MS_NO_COLUMN)
        return MODSEL_OK;
    return ms_fit_fail_by_origin(f->task, f->arena, f->fit,
                                 "rounding error hides the difference between some terms", table,
                                 column, rows);
}
