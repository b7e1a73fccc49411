#include "learner/by_group.h"

#include "design/factor_level.h"
#include "expr/evaluate.h"

#include <math.h>
#include <string.h>

typedef MS_LIST(ms_node) node_list;

ms_status ms_expr_with_parameter_columns(ms_task *task, ms_expr expr, const bool *marked,
                                         size_t first_column, bool keeps, ms_arena *arena,
                                         ms_expr *result)
{
    ms_node *nodes;
    size_t count = 0;
    MS_ALLOC(task, arena, nodes, 3 * expr.count);
    for (size_t i = 0; i < expr.count; i++) {
        ms_node node = expr.nodes[i];
        if (node.op == MS_OP_PARAMETER && marked[node.index]) {
            nodes[count++] = (ms_node){MS_OP_VARIABLE, (uint32_t)first_column + node.index, 0};
            if (keeps) {
                nodes[count++] = node;
                nodes[count++] = (ms_node){.op = MS_OP_ADD};
            }
            continue;
        }
        for (size_t j = 0; !keeps && node.op == MS_OP_PARAMETER && j < expr.nodes[i].index; j++)
            node.index -= marked[j];
        nodes[count++] = node;
    }
    *result = (ms_expr){nodes, count};
    return MODSEL_OK;
}

static const ms_column *labels_of(const ms_basis_factor *factor, const ms_table *table)
{
    return &table->columns[ms_expr_root(factor->value).index];
}

static void gather_values(const ms_basis_factor *factor, const double *by_level,
                          const ms_table *table, ms_rows rows, double *by_row)
{
    const ms_column *labels = labels_of(factor, table);
    double mean = NAN;
    for (size_t i = 0; i < rows.count; i++) {
        const size_t level = ms_factor_level(factor, ms_column_at(labels, ms_rows_at(rows, i)));
        if (level == factor->level_count && isnan(mean))
            mean = ms_dot(factor->level_count, factor->proportions, by_level);
        by_row[i] = level < factor->level_count ? by_level[level] : mean;
    }
}

ms_status ms_grouped_evaluate(ms_task *task, const ms_predictor *predictor, const ms_table *table,
                              ms_rows rows, double *values, ms_matrix slopes)
{
    MS_SCRATCH(scratch);
    const size_t count = predictor->grouped.count, first = table->column_count;
    ms_table view = {.row_count = rows.count, .column_count = first + count};
    bool *used;
    double *shared, *buffer;
    MS_ALLOC(task, &scratch, view.columns, view.column_count);
    MS_ALLOC(task, &scratch, used, view.column_count);
    MS_ALLOC(task, &scratch, shared, count);
    ms_expr_mark_columns(predictor->expr, used);
    for (size_t c = 0; c < first; c++) {
        if (!used[c])
            continue;
        MS_ALLOC(task, &scratch, buffer, rows.count);
        view.columns[c].values = ms_column_gather(&table->columns[c], rows, buffer);
    }
    for (size_t j = 0; j < count; j++) {
        const ms_basis_factor *factor = ms_group_factor(predictor, j);
        const double *own = predictor->values + predictor->grouped.parameters[j].first;
        used[first + j] = factor != NULL;
        shared[j] = factor ? 0 : *own;
        if (!factor)
            continue;
        MS_ALLOC(task, &scratch, buffer, rows.count);
        gather_values(factor, own, table, rows, buffer);
        view.columns[first + j].values = buffer;
    }
    ms_expr expr;
    MS_TRY(ms_expr_with_parameter_columns(task, predictor->expr, used + first, first, true,
                                          &scratch, &expr));
    return ms_expr_differentiate(task, expr, shared, count, &view, ms_rows_all(rows.count), values,
                                 slopes.values, slopes.stride);
}

ms_status ms_grouped_gradient(ms_task *task, const ms_predictor *predictor, const ms_table *table,
                              ms_rows rows, ms_matrix gradient, double *work)
{
    MS_SCRATCH(scratch);
    ms_matrix slopes;
    MS_TRY(ms_matrix_new(task, &scratch, rows.count, predictor->grouped.count, &slopes));
    MS_TRY(ms_grouped_evaluate(task, predictor, table, rows, work, slopes));
    for (size_t k = 0; k < predictor->count; k++)
        memset(ms_matrix_column(gradient, k), 0, rows.count * sizeof(double));
    for (size_t j = 0; j < predictor->grouped.count; j++) {
        const ms_basis_factor *factor = ms_group_factor(predictor, j);
        const size_t first = predictor->grouped.parameters[j].first;
        for (size_t i = 0; i < rows.count; i++) {
            const double slope = ms_matrix_column(slopes, j)[i];
            const size_t level =
                factor ? ms_factor_level(
                             factor, ms_column_at(labels_of(factor, table), ms_rows_at(rows, i)))
                       : 0;
            if (!factor || level < factor->level_count)
                ms_matrix_column(gradient, first + level)[i] = slope;
            else
                for (size_t l = 0; l < level; l++)
                    ms_matrix_column(gradient, first + l)[i] = slope * factor->proportions[l];
        }
    }
    return MODSEL_OK;
}

ms_status ms_grouped_standard_error(ms_task *task, const ms_predictor *predictor,
                                    const double *gradient, double *error)
{
    MS_SCRATCH(scratch);
    const size_t factor = predictor->grouped.block_factor;
    const size_t levels = predictor->basis.factors[factor].level_count;
    double *sums;
    MS_ALLOC(task, &scratch, sums, levels);
    *error = 0;
    for (size_t c = 0; c < predictor->root.columns; c++) {
        const double *column = ms_matrix_column(predictor->root, c);
        memset(sums, 0, levels * sizeof *sums);
        for (size_t j = 0, k = 0; j < predictor->grouped.count; j++) {
            const bool by_level = c < predictor->grouped.block_size &&
                                  predictor->grouped.parameters[j].factor == factor;
            for (size_t level = 0; level < ms_group_level_count(predictor, j); level++, k++)
                sums[by_level ? level : 0] += gradient[k] * column[k];
        }
        *error = hypot(*error, sqrt(ms_dot(levels, sums, sums)));
    }
    return MODSEL_OK;
}

ms_status ms_grouped_expand(ms_task *task, const ms_predictor *predictor, ms_arena *arena,
                            ms_expr *expr)
{
    node_list nodes = {0};
    for (size_t i = 0; i < predictor->expr.count; i++) {
        ms_node node = predictor->expr.nodes[i];
        const ms_basis_factor *factor = NULL;
        if (node.op == MS_OP_PARAMETER) {
            factor = ms_group_factor(predictor, node.index);
            node.index = (uint32_t)predictor->grouped.parameters[node.index].first;
        }
        if (!factor)
            MS_PUSH(task, arena, &nodes, node);
        for (size_t level = 0; factor && level < factor->level_count; level++, node.index++) {
            const ms_node term[] = {node,
                                    ms_expr_root(factor->value),
                                    {MS_OP_NUMBER, 0, factor->levels[level]},
                                    {.op = MS_OP_EQUAL},
                                    {.op = MS_OP_MUL},
                                    {.op = MS_OP_ADD}};
            for (size_t k = 0; k < MS_COUNT_OF(term) - (level == 0); k++)
                MS_PUSH(task, arena, &nodes, term[k]);
        }
    }
    *expr = (ms_expr){nodes.items, nodes.count};
    return MODSEL_OK;
}
