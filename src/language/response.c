/* Reads the columns that a statement names outside its predictors: the response, with its
 * transform, and the predictions of `given`. */
#include "language/derived_columns.h"
#include "language/reading.h"
#include "likelihood/family.h"

ms_status ms_read_response(ms_task *task, const ms_outline *outline, const ms_table *table,
                           ms_arena *arena, size_t *column, ms_expr *expr)
{
    ms_span left = outline->left;
    size_t end;
    MS_TRY(ms_find_derived_call(task, "cbind", outline->text, left, table, column, &end));
    if (*column != MS_NO_COLUMN) {
        const ms_lexer rest = ms_lexer_start(task, NULL, outline->text, end, left.last);
        const ms_node node = {.op = MS_OP_VARIABLE, .index = (uint32_t)*column};
        *expr = (ms_expr){ms_arena_copy(arena, &node, 1, sizeof node), 1};
        MS_NEED(task, expr->nodes);
        return rest.token.kind == MS_TOKEN_END ? MODSEL_OK : ms_lexer_unexpected(&rest, "~ or =");
    }
    MS_TRY(ms_expr_parse_data(task, outline->text, left.first, left.last, table, arena, expr));
    *column = MS_NO_COLUMN;
    for (size_t i = 0; i < expr->count; i++) {
        if (expr->nodes[i].op != MS_OP_VARIABLE)
            continue;
        size_t found = expr->nodes[i].index;
        if (*column != MS_NO_COLUMN && *column != found)
            return ms_fail_at(task, outline->text, left.first,
                              "the left side may use only the response, but has '%s' and '%s'",
                              table->columns[*column].name, table->columns[found].name);
        *column = found;
    }
    if (*column == MS_NO_COLUMN)
        return ms_fail_at(task, outline->text, left.first, "the left side names no column");
    return MODSEL_OK;
}

ms_status ms_read_response_transform(const ms_parse_context *r, const ms_outline *outline,
                                     ms_transform *transform)
{
    *transform = (ms_transform){0};
    if (outline->left.first == outline->left.last)
        return MODSEL_OK;
    const ms_table *table = r->scope->table;
    size_t column, position = outline->left.first;
    ms_expr expr;
    MS_TRY(ms_read_response(r->task, outline, table, r->scratch, &column, &expr));
    if (r->scope->response != MS_NO_COLUMN && column != r->scope->response)
        return ms_fail_at(r->task, outline->text, position,
                          "all models of a run share one response, '%s', but this one has '%s'",
                          table->columns[r->scope->response].name, table->columns[column].name);
    if (expr.count == 1)
        return MODSEL_OK;
    MS_NEED(r->task, expr.nodes = ms_arena_copy(r->arena, expr.nodes, expr.count, sizeof(ms_node)));
    if (ms_transform_make(r->task, expr, transform) != MODSEL_OK)
        return ms_fail_at(r->task, outline->text, position, "%s", r->task->message);
    const ms_family *family = ms_statement_family(r);
    if (transform->kind != MS_TRANSFORM_PLAIN && !family->is_quadratic)
        return ms_fail_at(r->task, outline->text, position,
                          "a %s response cannot be transformed; choose a --link instead",
                          family->name);
    return MODSEL_OK;
}

ms_status ms_read_given(ms_task *task, const ms_outline *outline, const ms_table *table,
                        size_t *column)
{
    MS_SCRATCH(scratch);
    const char *name = ms_span_string(outline->text, outline->right, &scratch);
    MS_NEED(task, name);
    if (outline->relation || !*name)
        return ms_fail_at(task, outline->text, outline->right.first,
                          "given takes a column first, as in given(predicted)");
    if (ms_table_require(task, table, name, "given", column) != MODSEL_OK)
        return ms_fail_at(task, outline->text, outline->right.first, "%s", task->message);
    return MODSEL_OK;
}
