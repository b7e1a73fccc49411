#include "language/derived_columns.h"

#include "expr/derived.h"
#include "expr/parse.h"

#include <string.h>

typedef struct call {
    size_t first, last;
    size_t count; /* of its arguments, of which the first two are kept */
    ms_span arguments[2];
} call;

typedef MS_LIST(call) call_list;
typedef MS_LIST(ms_node) node_list;

/* Reads a complete call of `function`, or else leaves the lexer where it is. */
static bool take_call(ms_lexer *lexer, const char *function, call *found)
{
    if (!ms_lexer_at_word(lexer, function))
        return false;
    ms_lexer at = *lexer;
    *found = (call){.first = at.token.first};
    ms_lexer_next(&at);
    if (!ms_lexer_take(&at, '('))
        return false;
    size_t start = at.token.first;
    for (size_t depth = 1; depth > 0; ms_lexer_next(&at)) {
        const int kind = at.token.kind;
        if (kind == MS_TOKEN_END)
            return false;
        if (depth == 1 && (kind == ',' || kind == ')')) {
            if (found->count < MS_COUNT_OF(found->arguments))
                found->arguments[found->count] = (ms_span){start, at.token.first};
            found->count++;
            start = at.token.last;
        }
        depth = depth + (kind == '(') - (kind == ')');
    }
    found->last = at.previous_last;
    *lexer = at;
    return true;
}

/* Lists the calls of `function`, and names their column in a way that spacing does not change. */
static ms_status find_calls(ms_task *task, const char *function, const char *text, ms_arena *arena,
                            call_list *calls, const char **name)
{
    MS_TEXT(out);
    ms_lexer lexer = ms_lexer_start(task, NULL, text, 0, strlen(text));
    while (lexer.token.kind != MS_TOKEN_END) {
        call found;
        if (!take_call(&lexer, function, &found)) {
            ms_lexer_next(&lexer);
            continue;
        }
        ms_text_add(&out, calls->count > 0 ? " + " : "");
        MS_PUSH(task, arena, calls, found);
        for (ms_lexer at = ms_lexer_start(task, NULL, text, found.first, found.last);
             at.token.kind != MS_TOKEN_END; ms_lexer_next(&at)) {
            const bool parts_words = at.token.first > found.first &&
                                     ms_is_word_byte(text[at.previous_last - 1]) &&
                                     ms_is_word_byte(text[at.token.first]);
            ms_text_add(&out, parts_words || at.previous_kind == ',' ? " " : "");
            ms_text_append(&out, text + at.token.first, at.token.last - at.token.first);
        }
    }
    return ms_text_keep(&out, task, arena, name);
}

static ms_status push_tree(ms_task *task, ms_expr expr, ms_arena *arena, node_list *nodes)
{
    for (size_t i = 0; i < expr.count; i++)
        MS_PUSH(task, arena, nodes, expr.nodes[i]);
    return MODSEL_OK;
}

/* Adds an argument to the sum in `nodes`. */
static ms_status add_argument(ms_task *task, const char *text, ms_span span, const ms_table *table,
                              ms_arena *arena, node_list *nodes)
{
    ms_expr expr;
    MS_TRY(ms_expr_parse_data(task, text, span.first, span.last, table, arena, &expr));
    const ms_node root = ms_expr_root(expr);
    if (root.op == MS_OP_VARIABLE && table->columns[root.index].levels)
        return ms_fail_at(task, text, span.first, "this needs numbers, but column %s is text",
                          table->columns[root.index].name);
    const bool is_first = nodes->count == 0;
    MS_TRY(push_tree(task, expr, arena, nodes));
    if (!is_first)
        MS_PUSH(task, arena, nodes, ((ms_node){.op = MS_OP_ADD}));
    return MODSEL_OK;
}

static ms_status add_column(ms_task *task, const char *name, node_list nodes, ms_arena *arena,
                            ms_table *view, size_t *column)
{
    const ms_derivation derivation = {.expr = {nodes.items, nodes.count}};
    return ms_derived_add(task, name, derivation, arena, view, column);
}

static ms_status add_offset(ms_task *task, const char *text, call_list calls, const char *name,
                            ms_arena *arena, ms_table *view)
{
    node_list sum = {0};
    for (const call *at = calls.items; at < calls.items + calls.count; at++) {
        if (at->count != 1)
            return ms_fail_at(task, text, at->first, "offset takes 1 argument, not %zu", at->count);
        MS_TRY(add_argument(task, text, at->arguments[0], view, arena, &sum));
    }
    size_t column, variables = 0;
    for (size_t i = 0; i < sum.count; i++)
        variables += sum.items[i].op == MS_OP_VARIABLE;
    if (variables == 0)
        return ms_fail_at(task, text, calls.items[0].first, "an offset needs a column");
    return add_column(task, name, sum, arena, view, &column);
}

/* The response is the proportion of successes, and the trials are its weights. */
static ms_status add_counts(ms_task *task, const char *text, call counts, const char *name,
                            ms_arena *arena, ms_table *view)
{
    if (counts.count != 2)
        return ms_fail_at(task, text, counts.first,
                          "cbind takes the successes and the failures, as in cbind(dead, alive)");
    node_list total = {0}, proportion = {0};
    MS_TRY(add_argument(task, text, counts.arguments[0], view, arena, &proportion));
    MS_TRY(add_argument(task, text, counts.arguments[0], view, arena, &total));
    MS_TRY(add_argument(task, text, counts.arguments[1], view, arena, &total));
    MS_TRY(push_tree(task, (ms_expr){total.items, total.count}, arena, &proportion));
    MS_PUSH(task, arena, &proportion, ((ms_node){.op = MS_OP_DIV}));
    const char *total_name = ms_arena_printf(arena, "trials of %s", name);
    MS_NEED(task, total_name);
    size_t column;
    MS_TRY(add_column(task, total_name, total, arena, view, &column));
    return add_column(task, name, proportion, arena, view, &column);
}

static ms_status add_calls(ms_task *task, const char *function, const char *text, ms_arena *arena,
                           ms_table *view)
{
    if (!strstr(text, function))
        return MODSEL_OK;
    call_list calls = {0};
    const char *name;
    MS_TRY(find_calls(task, function, text, arena, &calls, &name));
    if (calls.count == 0 || ms_table_find_exact(view, name) != MS_NO_COLUMN)
        return MODSEL_OK;
    const ms_status status = strcmp(function, "cbind") == 0
                                 ? add_counts(task, text, calls.items[0], name, arena, view)
                                 : add_offset(task, text, calls, name, arena, view);
    if (status == MODSEL_OK || status == MODSEL_ERROR_MEMORY || status == MODSEL_CANCELLED)
        return status;
    return ms_derived_add_invalid(task, name, arena, view);
}

ms_status ms_model_add_derived_columns(ms_task *task, const char *text, ms_arena *arena,
                                       ms_table *view)
{
    MS_TRY(ms_derived_add_comparisons(task, text, arena, view));
    MS_TRY(add_calls(task, "offset", text, arena, view));
    return add_calls(task, "cbind", text, arena, view);
}

ms_status ms_find_derived_call(ms_task *task, const char *function, const char *text, ms_span span,
                               const ms_table *table, size_t *column, size_t *end)
{
    *column = MS_NO_COLUMN;
    ms_lexer lexer = ms_lexer_start(task, NULL, text, span.first, span.last);
    call found;
    if (!take_call(&lexer, function, &found))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    call_list calls = {0};
    const char *name;
    MS_TRY(find_calls(task, function, text, &scratch, &calls, &name));
    *column = ms_table_find_exact(table, name);
    *end = found.last;
    if (*column == MS_NO_COLUMN)
        return ms_fail_at(task, text, found.first, "%s() is not available here", function);
    const char *error = table->columns[*column].error;
    return error ? ms_fail(task, MODSEL_ERROR_MODEL, "%s", error) : MODSEL_OK;
}
