/* Giving a draft's names their meanings. */
#include "expr/parse.h"

#include <string.h>

ms_status ms_draft_finish(ms_task *task, const ms_draft *draft, ms_arena *arena, ms_expr *expr)
{
    ms_node *nodes;
    MS_ALLOC(task, arena, nodes, draft->nodes.count);
    for (size_t i = 0; i < draft->nodes.count; i++) {
        ms_node node = draft->nodes.items[i];
        if (node.op == MS_OP_NUMBER)
            node.index = 0;
        nodes[i] = node.op == MS_OP_VARIABLE ? draft->names.items[node.index].meaning : node;
    }
    *expr = (ms_expr){nodes, draft->nodes.count};
    return MODSEL_OK;
}

bool ms_names_pi(const ms_draft_name *name)
{
    return !name->quoted && (strcmp(name->text, "pi") == 0 || strcmp(name->text, "π") == 0);
}

static ms_status bind_sound_column(ms_task *task, const ms_table *table, size_t column,
                                   ms_draft_name *name)
{
    if (table->columns[column].fault)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", table->columns[column].fault);
    name->meaning = (ms_node){MS_OP_VARIABLE, (uint32_t)column, 0};
    return MODSEL_OK;
}

ms_status ms_bind_column(const ms_lexer *lexer, const ms_table *table, size_t column,
                         ms_draft_name *name)
{
    MS_TRY(bind_sound_column(lexer->task, table, column, name));
    const ms_column *bound = &table->columns[column];
    if (bound->levels)
        return ms_fail_at(
            lexer->task, lexer->text, name->position,
            "the column '%s' holds text, such as '%.40s', so it has no arithmetic; it "
            "can be a term of a model written with ~",
            bound->name, bound->level_count ? bound->levels[0] : "");
    return MODSEL_OK;
}

static ms_status bind_data_name(const ms_lexer *lexer, const ms_table *table, bool alone,
                                ms_draft_name *name)
{
    if (ms_names_pi(name) && ms_table_find_exact(table, name->text) == MS_NO_COLUMN) {
        name->meaning = (ms_node){MS_OP_PI, 0, 0};
        return MODSEL_OK;
    }
    size_t column;
    ms_task *task = lexer->task;
    if (ms_table_require(task, table, name->text, "the model", &column) != MODSEL_OK)
        return ms_fail_at(task, lexer->text, name->position, "%s", task->message);
    return alone ? bind_sound_column(task, table, column, name)
                 : ms_bind_column(lexer, table, column, name);
}

ms_status ms_expr_parse_data(ms_task *task, const char *text, size_t first, size_t last,
                             const ms_table *table, ms_arena *arena, ms_expr *expr)
{
    static const ms_function as_is[] = {{"I", 1, ""}, {0}};
    static const ms_syntax data_syntax = {.functions = as_is, .bare_comparisons = true};
    MS_SCRATCH(scratch);
    ms_lexer lexer = ms_lexer_start(task, &data_syntax, text, first, last);
    ms_draft draft;
    MS_TRY(ms_draft_parse(&lexer, &scratch, &draft));
    MS_TRY(ms_expect_formula_end(&lexer));
    for (size_t i = 0; i < draft.names.count; i++)
        MS_TRY(bind_data_name(&lexer, table, draft.nodes.count == 1, &draft.names.items[i]));
    return ms_draft_finish(task, &draft, arena, expr);
}
