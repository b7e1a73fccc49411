#include "support/statements.h"

#include "expr/print.h"
#include "plan/run.h"

ms_scope *sample_scope(harness *h, const char *names)
{
    enum { MOST_COLUMNS = 16 };
    static const double values[][SAMPLE_ROWS] = {
        {1, 2, 3, 4, 5}, {-2, 0.0005, 3, 1.5, -0.5}, {1, -4, 0, 2, 0.25}, {0, 1, 1, 0, 1}};
    static const char *const levels[] = {"no", "yes"};
    ms_table *table = ms_arena_alloc(&h->arena, 1, sizeof *table);
    ms_scope *scope = ms_arena_alloc(&h->arena, 1, sizeof *scope);
    size_t *dot = ms_arena_alloc(&h->arena, MOST_COLUMNS, sizeof *dot);
    table->columns = ms_arena_alloc(&h->arena, MOST_COLUMNS, sizeof *table->columns);
    table->row_count = SAMPLE_ROWS;
    while (*names) {
        size_t length = strcspn(names, ","), c = table->column_count++;
        bool text = names[length - 1] == '$';
        table->columns[c] = (ms_column){.name = ms_arena_string(&h->arena, names, length - text),
                                        .values = values[text || c > 3 ? 3 : c],
                                        .levels = text ? levels : NULL,
                                        .level_count = text ? 2 : 0};
        dot[c] = c + 1;
        names += length + (names[length] == ',');
    }
    *scope = (ms_scope){.table = table, .dot = dot, .variables = dot, .kinds = ms_model_kinds};
    scope->dot_count = scope->variable_count = table->column_count - 1;
    return scope;
}

ms_statement read_model(harness *h, const ms_scope *scope, const char *text)
{
    ms_statement statement;
    assert_ok(
        h, ms_statement_parse(&h->task, &(ms_source){.text = text}, scope, &h->arena, &statement));
    return statement;
}

const char *model_error(harness *h, const ms_scope *scope, const char *text)
{
    ms_statement statement;
    if (ms_statement_parse(&h->task, &(ms_source){.text = text}, scope, &h->arena, &statement) ==
        MODSEL_OK)
        fail_msg("'%s' was accepted", text);
    return h->task.message;
}

static const char *keep(harness *h, ms_text *text)
{
    const char *copy;
    assert_ok(h, ms_text_keep(text, &h->task, &h->arena, &copy));
    return copy;
}

const char *print_formula(harness *h, const ms_scope *scope, const ms_formula *formula,
                          int notation)
{
    const char **names = ms_arena_alloc(&h->arena, formula->parameter_count, sizeof *names);
    for (size_t j = 0; j < formula->parameter_count; j++)
        names[j] = formula->parameters[j].name;
    MS_TEXT(text);
    ms_expr_print(formula->right, &(ms_print_style){notation, scope->table, names, NULL}, &text);
    return keep(h, &text);
}

const char *postfix_of(harness *h, const ms_scope *scope, const ms_formula *formula)
{
    MS_TEXT(text);
    for (size_t i = 0; i < formula->right.count; i++) {
        ms_node node = formula->right.nodes[i];
        ms_text_add(&text, i > 0 ? " " : "");
        if (node.op == MS_OP_NUMBER)
            ms_text_number(&text, node.value);
        else if (node.op == MS_OP_PARAMETER)
            ms_text_printf(&text, "?%s", formula->parameters[node.index].name);
        else
            ms_text_add(&text, node.op == MS_OP_VARIABLE ? scope->table->columns[node.index].name
                                                         : ms_op_name(node.op));
    }
    return keep(h, &text);
}
