#include "search/formulas/members.h"

#include "expr/print.h"
#include "fit/learners.h"
#include "search/formulas/scorer.h"

#include <math.h>
#include <strings.h>

static bool names_a_column(const ms_table *table, const char *name)
{
    for (size_t column = 0; column < table->column_count; column++)
        if (strcasecmp(table->columns[column].name, name) == 0)
            return true;
    return false;
}

/* The names are a0, a1, ..., skipping column names so that a member's text parses back. */
static ms_status name_parameters(ms_task *task, const ms_table *table, ms_arena *arena,
                                 const char **names)
{
    for (size_t count = 0, number = 0; count < MS_SCORER_MAX_PARAMETERS; number++) {
        MS_NEED(task, names[count] = ms_arena_printf(arena, "a%zu", number));
        count += !names_a_column(table, names[count]);
    }
    return MODSEL_OK;
}

static ms_status make_formula(ms_task *task, const ms_search_plan *plan, ms_valued_expr found,
                              const char *const *names, ms_arena *arena, ms_formula *formula)
{
    size_t count = found.parameter_count;
    ms_node *nodes;
    ms_declaration *parameters;
    MS_NEED(task, nodes = ms_arena_copy(arena, found.expr.nodes, found.expr.count, sizeof *nodes));
    MS_ALLOC(task, arena, parameters, count);
    for (size_t j = 0; j < count; j++)
        parameters[j] = (ms_declaration){
            .name = names[j], .start = found.values[j], .lower = -INFINITY, .upper = INFINITY};
    *formula = (ms_formula){.transform = *plan->left,
                            .right = {nodes, found.expr.count},
                            .parameter_count = count,
                            .parameters = parameters,
                            .imported = true};
    return MODSEL_OK;
}

static ms_status describe(ms_task *task, const ms_data *data, const ms_formula *formula,
                          const char *const *names, ms_arena *arena, ms_member *member)
{
    const ms_print_style style = {.table = data->table, .parameter_names = names};
    const ms_node response = {.op = MS_OP_VARIABLE, .index = (uint32_t)data->response};
    MS_TEXT(text);
    ms_expr_print(formula->transform.expr.count ? formula->transform.expr : (ms_expr){&response, 1},
                  &style, &text);
    ms_text_add(&text, " = ");
    size_t left_size = text.size;
    ms_expr_print(formula->right, &style, &text);
    MS_TRY(ms_text_keep(&text, task, arena, &member->text));
    member->name = member->text + left_size;
    return MODSEL_OK;
}

ms_status ms_members_of(ms_task *task, const ms_search_plan *plan, const ms_valued_expr *found,
                        size_t count, ms_arena *arena, ms_search_result *result)
{
    const ms_data *data = plan->request->data;
    const char *names[MS_SCORER_MAX_PARAMETERS];
    MS_TRY(name_parameters(task, data->table, arena, names));
    ms_member *members;
    ms_formula *formulas;
    MS_ALLOC(task, arena, members, count);
    MS_ALLOC(task, arena, formulas, count);
    bool seen[2 * MS_SCORER_MAX_PARAMETERS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t size = found[i].expr.count;
        members[i] = (ms_member){.size = size, .best_of_size = !seen[size]};
        seen[size] = true;
        MS_TRY(make_formula(task, plan, found[i], names, arena, &formulas[i]));
        MS_TRY(describe(task, data, &formulas[i], names, arena, &members[i]));
        MS_TRY(ms_formula_learner_new(task, &formulas[i], arena, &members[i].learner));
    }
    result->members = members;
    result->count = count;
    return MODSEL_OK;
}

ms_status ms_members_make(ms_task *task, const ms_search_plan *plan, const ms_best_trees *best,
                          ms_arena *arena, ms_search_result *result)
{
    MS_SCRATCH(scratch);
    ms_valued_expr *found;
    MS_ALLOC(task, &scratch, found, best->count);
    for (size_t i = 0; i < best->count; i++) {
        const ms_scored_tree *scored = &best->items[i];
        ms_node *nodes;
        MS_ALLOC(task, &scratch, nodes, MS_TREE_MAX_SIZE);
        found[i] = (ms_valued_expr){ms_tree_expr(&scored->tree, plan->grammar, nodes),
                                    ms_tree_parameters(&scored->tree), scored->values};
    }
    return ms_members_of(task, plan, found, best->count, arena, result);
}
