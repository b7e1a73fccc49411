#include "search/discover/problem.h"

#include "base/random.h"
#include "expr/evaluate.h"
#include "numeric/summary.h"
#include "score/criteria.h"
#include "table/dates.h"

#include <math.h>

_Static_assert((int)MS_DRAFT_MAX_PARAMETERS <= (int)MS_SCORER_MAX_PARAMETERS,
               "every draft can be scored");

/* Selection sampling: each row is taken with the probability (still wanted)/(still left). */
ms_status ms_rows_draw(ms_task *task, ms_rows rows, size_t count, uint64_t stream, ms_arena *arena,
                       ms_rows *drawn)
{
    *drawn = rows;
    if (rows.count <= count)
        return MODSEL_OK;
    uint32_t *index;
    MS_ALLOC(task, arena, index, count);
    ms_random random = ms_random_stream((uint64_t)task->options->seed, "rows of discover", stream);
    for (size_t i = 0, taken = 0; taken < count; i++)
        if (ms_random_below(&random, rows.count - i) < count - taken)
            index[taken++] = (uint32_t)ms_rows_at(rows, i);
    *drawn = (ms_rows){index, 0, count};
    return MODSEL_OK;
}

/* A date is counted from its first day, since its zero is arbitrary and exp(b*day) overflows. */
static ms_draft define(const ms_request *request, ms_expr value)
{
    ms_draft draft = ms_draft_of(value, NULL);
    if (value.count != 1 || value.nodes[0].op != MS_OP_VARIABLE)
        return draft;
    const ms_column *column = &request->data->table->columns[value.nodes[0].index];
    if (!ms_kind_is_date(column->kind))
        return draft;
    double first = INFINITY;
    for (size_t i = 0; i < request->rows.count; i++)
        first = fmin(first, floor(ms_column_at(column, ms_rows_at(request->rows, i))));
    return ms_draft_binary(first < 0 ? MS_OP_ADD : MS_OP_SUB, draft, ms_draft_number(fabs(first)));
}

static ms_status check_finite(ms_task *task, const ms_term *term, const ms_table *table,
                              ms_rows rows)
{
    if (term->atoms->value.count == 1)
        return MODSEL_OK; /* a run's columns are finite */
    MS_SCRATCH(scratch);
    double *values;
    MS_ALLOC(task, &scratch, values, rows.count);
    MS_TRY(ms_expr_evaluate(task, term->atoms->value, NULL, table, rows, values));
    for (size_t i = 0; i < rows.count; i++)
        if (!isfinite(values[i]))
            return ms_fail(task, MODSEL_ERROR_MODEL, "discover: %s is not finite in row %zu",
                           term->text, ms_table_row_number(table, ms_rows_at(rows, i)));
    return MODSEL_OK;
}

static ms_status add_variable(ms_discovery *problem, ms_task *task, const ms_request *request,
                              const ms_term *term, ms_rows rows, ms_arena *arena)
{
    const ms_table *table = request->data->table;
    MS_TRY(check_finite(task, term, table, request->rows));
    ms_draft definition = define(request, term->atoms->value);
    double *values;
    MS_ALLOC(task, arena, values, rows.count);
    MS_TRY(ms_expr_evaluate(task, ms_draft_expr(&definition), NULL, table, rows, values));
    ms_range range = ms_range_of(rows.count, values);
    if (!(range.low < range.high))
        return MODSEL_OK;
    bool is_indicator = true;
    for (size_t i = 0; i < rows.count; i++)
        is_indicator &= values[i] == 0 || values[i] == 1;
    problem->is_indicator[problem->variable_count] = is_indicator;
    problem->table.columns[problem->variable_count] =
        (ms_column){.name = term->text, .values = values};
    problem->definitions[problem->variable_count++] = definition;
    return MODSEL_OK;
}

static ms_status gather(ms_task *task, ms_rows rows, ms_arena *arena, const double **column)
{
    if (!*column)
        return MODSEL_OK;
    double *buffer;
    MS_ALLOC(task, arena, buffer, rows.count);
    *column = ms_rows_gather(rows, *column, buffer);
    return MODSEL_OK;
}

/* Adds the operators that only abbreviate an allowed one with a fixed number, as -x does 0 - x. */
static ms_op_set with_abbreviations(ms_op_set operators)
{
    if (operators & ms_op_bit(MS_OP_SUB))
        operators |= ms_op_bit(MS_OP_NEG);
    if (operators & ms_op_bit(MS_OP_DIV))
        operators |= ms_op_bit(MS_OP_INV);
    if (operators & ms_op_bit(MS_OP_POW))
        operators |= ms_op_bit(MS_OP_SQUARE) | ms_op_bit(MS_OP_CUBE) | ms_op_bit(MS_OP_SQRT);
    return operators;
}

ms_status ms_discovery_init(ms_discovery *problem, ms_task *task, const ms_search_plan *plan,
                            const ms_terms *terms, ms_arena *arena)
{
    const ms_data *whole = plan->request->data;
    ms_rows rows;
    MS_TRY(ms_rows_draw(task, plan->request->rows, MS_DISCOVERY_MAX_ROWS, 0, arena, &rows));
    *problem = (ms_discovery){.table.row_count = rows.count, .data = *whole, .plan = *plan};
    MS_ALLOC(task, arena, problem->definitions, terms->count);
    MS_ALLOC(task, arena, problem->table.columns, terms->count + 1);
    for (size_t t = 0; t < terms->count; t++)
        MS_TRY(add_variable(problem, task, plan->request, &terms->items[t], rows, arena));
    MS_TRY(
        ms_row_paths_init(&problem->paths, task, &problem->table, problem->variable_count, arena));

    ms_data *data = &problem->data;
    MS_TRY(gather(task, rows, arena, &data->y));
    MS_TRY(gather(task, rows, arena, &data->weights));
    MS_TRY(gather(task, rows, arena, &data->offset));
    data->groups = data->given_folds = data->trains = data->steps = NULL;
    data->table = &problem->table;
    data->count = rows.count;
    data->response = problem->variable_count;
    problem->table.columns[data->response] =
        (ms_column){.name = whole->table->columns[whole->response].name, .values = data->y};
    problem->table.column_count = problem->variable_count + 1;
    problem->request = (ms_request){.data = data, .rows = ms_rows_all(rows.count)};
    problem->plan.request = &problem->request;
    problem->plan.criterion = &ms_criterion_mdl;
    problem->simplifier =
        (ms_simplifier){.data = data,
                        .rows = problem->request.rows,
                        .operators = with_abbreviations(plan->grammar->operators)};
    return ms_tree_scorer_init(&problem->scorer, task, &problem->plan, arena);
}

ms_status ms_discovery_predict(const ms_discovery *problem, ms_task *task, const ms_draft *draft,
                               double *eta)
{
    double values[MS_DRAFT_MAX_PARAMETERS];
    ms_draft_values(draft, values);
    MS_TRY(ms_expr_evaluate(task, ms_draft_expr(draft), values, &problem->table,
                            problem->request.rows, eta));
    ms_data_add_offsets(&problem->data, &problem->data.likelihood, problem->request.rows, eta);
    return MODSEL_OK;
}

ms_draft ms_discovery_expand(const ms_discovery *problem, const ms_draft *draft)
{
    ms_draft expanded = *draft;
    for (size_t i = draft->size; i-- > 0;)
        if (draft->nodes[i].op == MS_OP_VARIABLE)
            expanded = ms_draft_replace(&expanded, i, problem->definitions[draft->nodes[i].index]);
    return expanded;
}

static bool is_function_of_indicator(const ms_discovery *problem, const ms_draft *draft,
                                     size_t root)
{
    ms_op op = draft->nodes[root].op;
    if (ms_op_arity(op) != 1 || op == MS_OP_NEG)
        return false;
    ms_expr operand = ms_expr_subtree(ms_draft_expr(draft), root - 1);
    size_t indicators = 0;
    for (const ms_node *node = operand.nodes; node < operand.nodes + operand.count; node++) {
        if (node->op == MS_OP_PARAMETER ||
            (node->op == MS_OP_VARIABLE && !problem->is_indicator[node->index]))
            return false;
        indicators += node->op == MS_OP_VARIABLE;
    }
    return indicators == 1;
}

bool ms_discovery_allows(const ms_discovery *problem, const ms_draft *draft)
{
    ms_op_set allowed = problem->simplifier.operators;
    size_t size = 0;
    bool varies = false;
    for (const ms_node *node = draft->nodes; node < draft->nodes + draft->size; node++) {
        if (ms_op_arity(node->op) > 0 && !(allowed & ms_op_bit(node->op)))
            return false;
        if (is_function_of_indicator(problem, draft, (size_t)(node - draft->nodes)))
            return false;
        size += node->op == MS_OP_VARIABLE ? problem->definitions[node->index].size : 1;
        varies |= node->op == MS_OP_VARIABLE;
    }
    return varies ? size <= problem->plan.size : size == 1 && draft->nodes[0].op == MS_OP_PARAMETER;
}

ms_status ms_discovery_refuse_singular(const ms_discovery *problem, ms_task *task,
                                       const ms_draft *draft, double *score)
{
    bool is_singular = false;
    if (isfinite(*score))
        MS_TRY(ms_draft_is_singular(&problem->paths, task, draft, &is_singular));
    if (is_singular)
        *score = INFINITY;
    return MODSEL_OK;
}
