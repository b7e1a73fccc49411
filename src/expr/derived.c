#include "expr/derived.h"

#include "expr/evaluate.h"
#include "expr/parse.h"
#include "table/dates.h"
#include "table/levels.h"

#include <math.h>
#include <string.h>

enum { LEVELS_SHOWN = 20 }; /* keeps a message readable */

ms_status ms_derived_compute(ms_task *task, const ms_table *table, ms_arena *arena,
                             ms_column *column)
{
    ms_expr expr = column->derivation->expr;
    ms_node coded[3];
    if (column->derivation->level) {
        expr.nodes = memcpy(coded, expr.nodes, sizeof coded);
        MS_TRY(ms_column_value_of(task, &table->columns[coded[0].index], column->derivation->level,
                                  &coded[1].value));
        if (isnan(coded[1].value))
            coded[1].value = -1; /* which no row has */
    }
    double *values;
    MS_ALLOC(task, arena, values, table->row_count);
    column->values = values;
    if (table->row_count == 0)
        return MODSEL_OK;
    const bool marks_gaps = column->derivation->marks_gaps;
    if (!marks_gaps)
        MS_TRY(ms_expr_evaluate(task, expr, NULL, table, ms_rows_all(table->row_count), values));
    for (const ms_node *node = expr.nodes; node < expr.nodes + expr.count; node++) {
        if (node->op != MS_OP_VARIABLE)
            continue;
        const ms_stored_values stored =
            ms_column_stored(&table->columns[node->index], table->row_count);
        for (size_t k = 0; k < stored.count; k++)
            if (isnan(stored.values[k]))
                values[ms_stored_row(stored, k)] = marks_gaps ? 1 : NAN;
    }
    return MODSEL_OK;
}

void ms_derived_mark_sources(const ms_table *table, bool *used)
{
    for (size_t j = table->column_count; j-- > 0;)
        if (used[j] && table->columns[j].derivation)
            ms_expr_mark_columns(table->columns[j].derivation->expr, used);
}

bool ms_derived_depends_on(const ms_table *table, size_t column, size_t source)
{
    if (column == MS_NO_COLUMN)
        return false;
    const ms_derivation *derivation = table->columns[column].derivation;
    for (size_t i = 0; derivation && i < derivation->expr.count; i++)
        if (derivation->expr.nodes[i].op == MS_OP_VARIABLE &&
            ms_derived_depends_on(table, derivation->expr.nodes[i].index, source))
            return true;
    return column == source;
}

ms_status ms_derived_view(ms_task *task, const ms_table *table, ms_arena *arena, ms_table *view)
{
    *view = (ms_table){.row_count = table->row_count,
                       .column_count = table->column_count,
                       .column_capacity = table->column_count,
                       .source = table->source,
                       .origin = table->origin,
                       .names = table->names,
                       .named_count = table->named_count};
    view->columns = ms_arena_copy(arena, table->columns, table->column_count, sizeof(ms_column));
    MS_NEED(task, view->columns);
    return MODSEL_OK;
}

static ms_status append(ms_task *task, ms_column column, ms_arena *arena, ms_table *view)
{
    if (view->column_count == view->column_capacity) {
        ms_column *columns;
        view->column_capacity = 2 * view->column_count + 1;
        MS_ALLOC(task, arena, columns, view->column_capacity);
        view->columns = memcpy(columns, view->columns, view->column_count * sizeof *columns);
    }
    view->columns[view->column_count++] = column;
    return MODSEL_OK;
}

ms_status ms_derived_add(ms_task *task, const char *name, ms_derivation derivation, ms_arena *arena,
                         ms_table *view, size_t *column)
{
    *column = ms_table_find_exact(view, name);
    if (*column != MS_NO_COLUMN)
        return MODSEL_OK;
    ms_column added = {.name = name};
    MS_NEED(task, added.derivation = ms_arena_copy(arena, &derivation, 1, sizeof derivation));
    MS_TRY(ms_derived_compute(task, view, arena, &added));
    *column = view->column_count;
    return append(task, added, arena, view);
}

ms_status ms_derived_add_invalid(ms_task *task, const char *name, ms_arena *arena, ms_table *view)
{
    static const ms_derivation NONE = {0};
    ms_column added = {.name = name, .derivation = &NONE};
    double *values;
    MS_ALLOC(task, arena, values, view->row_count);
    added.values = values;
    MS_NEED(task, added.error = ms_arena_printf(arena, "%s", task->message));
    return append(task, added, arena, view);
}

static ms_status check_level(ms_task *task, const ms_column *column,
                             const ms_text_comparison *comparison)
{
    if (comparison->op != MS_OP_EQUAL && comparison->op != MS_OP_NOT_EQUAL)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: levels have no order; use == or !=", comparison->name);
    double code;
    MS_TRY(ms_column_value_of(task, column, comparison->text, &code));
    if (!isnan(code))
        return MODSEL_OK;
    MS_TEXT(levels);
    for (size_t i = 0; i < column->level_count; i++)
        if (ms_text_next_item(&levels, LEVELS_SHOWN))
            ms_text_printf(&levels, "'%s'", column->levels[i]);
    MS_TRY(ms_text_end_list(&levels, task, LEVELS_SHOWN));
    return ms_fail(task, MODSEL_ERROR_MODEL, "column %s has no level '%s'; its levels are %s",
                   column->name, comparison->text, ms_text_string(&levels));
}

static ms_status read_quoted_value(ms_task *task, const ms_column *column,
                                   const ms_text_comparison *comparison, double *value)
{
    if (column->kind == MS_KIND_BOOLEAN) {
        MS_TRY(ms_column_value_of(task, column, comparison->text, value));
        return !isnan(*value) ? MODSEL_OK
                              : ms_fail(task, MODSEL_ERROR_MODEL,
                                        "%s: compare column %s with \"TRUE\" or \"FALSE\"",
                                        comparison->name, column->name);
    }
    if (!ms_kind_is_temporal(column->kind))
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: column %s holds neither text nor dates, so leave out the quotes",
                       comparison->name, column->name);
    ms_column_kind kind;
    if (ms_date_parse(comparison->text, strlen(comparison->text), task->options->date_order, &kind,
                      value) &&
        ms_kind_is_date(kind) == ms_kind_is_date(column->kind))
        return MODSEL_OK;
    return ms_fail(task, MODSEL_ERROR_MODEL, "%s: compare column %s with %s", comparison->name,
                   column->name,
                   ms_kind_is_date(column->kind) ? "a date such as \"2024-12-31\""
                                                 : "a time such as \"13:30:00\"");
}

static ms_status add_comparison(ms_task *task, const ms_text_comparison *comparison,
                                ms_arena *arena, ms_table *view)
{
    size_t index;
    MS_TRY(ms_table_require(task, view, comparison->column, comparison->name, &index));
    const ms_column *column = &view->columns[index];
    if (column->error)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", column->error);
    ms_node *nodes;
    MS_ALLOC(task, arena, nodes, 3);
    nodes[0] = (ms_node){.op = MS_OP_VARIABLE, .index = (uint32_t)index};
    nodes[1].op = MS_OP_NUMBER;
    nodes[2].op = comparison->op;
    MS_TRY(column->levels ? check_level(task, column, comparison)
                          : read_quoted_value(task, column, comparison, &nodes[1].value));
    const ms_derivation derivation = {{nodes, 3},
                                      .level = column->levels ? comparison->text : NULL};
    return ms_derived_add(task, comparison->name, derivation, arena, view, &index);
}

ms_status ms_derived_add_comparisons(ms_task *task, const char *text, ms_arena *arena,
                                     ms_table *view)
{
    if (!strpbrk(text, "\"'"))
        return MODSEL_OK;
    ms_lexer lexer = ms_lexer_start(task, NULL, text, 0, strlen(text));
    while (lexer.token.kind != MS_TOKEN_END) {
        ms_text_comparison comparison;
        MS_TRY(ms_parse_text_comparison(&lexer, arena, &comparison));
        if (!comparison.name) {
            ms_lexer_next(&lexer);
        } else if (ms_table_find_exact(view, comparison.name) == MS_NO_COLUMN) {
            const ms_status status = add_comparison(task, &comparison, arena, view);
            if (status == MODSEL_ERROR_MEMORY || status == MODSEL_CANCELLED)
                return status;
            if (status != MODSEL_OK)
                MS_TRY(ms_derived_add_invalid(task, comparison.name, arena, view));
        }
    }
    return MODSEL_OK;
}

ms_status ms_derived_parse_option(ms_task *task, const char *option, const char *text,
                                  ms_arena *arena, ms_table *view, ms_expr *expr)
{
    MS_TRY(ms_derived_add_comparisons(task, text, arena, view));
    const ms_status status = ms_expr_parse_data(task, text, 0, strlen(text), view, arena, expr);
    if (status != MODSEL_OK)
        return ms_fail(task, status == MODSEL_ERROR_MODEL ? MODSEL_ERROR_DATA : status, "%s: %s",
                       option, task->message);
    const ms_node root = ms_expr_root(*expr);
    if (root.op == MS_OP_VARIABLE && view->columns[root.index].levels)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s needs numbers, but column %s is text", option,
                       view->columns[root.index].name);
    return MODSEL_OK;
}
