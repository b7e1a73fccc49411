/* Binds the names of a parse tree to columns and constants. */
#include "expr/parse.h"

#include <string.h>
#include <strings.h>

static bool is_euler(const ms_parse_tree *tree, ms_node node)
{
    return node.op == MS_OP_VARIABLE && tree->names.items[node.index].binding.op == MS_OP_EXP;
}

/* Returns the index of the base if node `at` is a power of a single name, or else SIZE_MAX. */
static size_t named_base(const ms_parse_tree *tree, size_t at)
{
    if (tree->nodes.items[at].op != MS_OP_POW)
        return SIZE_MAX;
    size_t base = at - 1 - ms_expr_subtree((ms_expr){tree->nodes.items, at}, at - 1).count;
    return tree->nodes.items[base].op == MS_OP_VARIABLE ? base : SIZE_MAX;
}

ms_status ms_parse_tree_resolve(ms_task *task, const ms_parse_tree *tree, ms_arena *arena,
                                ms_expr *expr)
{
    const ms_node *written = tree->nodes.items;
    size_t euler_count = 0, count = 0;
    for (size_t i = 0; i < tree->nodes.count; i++)
        euler_count += is_euler(tree, written[i]);
    ms_node *nodes;
    MS_ALLOC(task, arena, nodes, tree->nodes.count + euler_count);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        ms_node node = written[i];
        size_t base = euler_count > 0 ? named_base(tree, i) : SIZE_MAX;
        if (base != SIZE_MAX && is_euler(tree, written[base])) {
            /* Rewrite exp(1)^b as exp(b) by moving b over the two nodes of exp(1). */
            size_t size = ms_expr_subtree((ms_expr){nodes, count}, count - 1).count;
            memmove(nodes + count - size - 2, nodes + count - size, size * sizeof *nodes);
            count -= 2;
            node.op = MS_OP_EXP;
        } else if (is_euler(tree, node)) {
            nodes[count++] = (ms_node){MS_OP_NUMBER, 0, 1};
        } else if (node.op == MS_OP_NUMBER) {
            node.index = 0;
        }
        nodes[count++] = node.op == MS_OP_VARIABLE ? tree->names.items[node.index].binding : node;
    }
    *expr = (ms_expr){nodes, count};
    return MODSEL_OK;
}

/* Strips a known library prefix, as from np.pi. Returns NULL if there is none. */
static const char *library_member(const char *name)
{
    static const char *const libraries[] = {"np.", "numpy.", "math.", "Math.", "scipy.", "sympy."};
    for (size_t i = 0; i < MS_COUNT_OF(libraries); i++)
        if (name[0] == libraries[i][0] && strncmp(name, libraries[i], strlen(libraries[i])) == 0)
            return name + strlen(libraries[i]);
    return NULL;
}

bool ms_is_library_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && (library_member(name) || strcmp(dot, ".pi") == 0);
}

ms_op ms_named_constant(const ms_symbol *name)
{
    if (name->quoted)
        return MS_OP_COUNT;
    const char *member = library_member(name->text);
    if (strcmp(name->text, "pi") == 0 || strcmp(name->text, "π") == 0 ||
        (member && strcasecmp(member, "pi") == 0))
        return MS_OP_PI;
    return member && strcasecmp(member, "e") == 0 ? MS_OP_EXP : MS_OP_COUNT;
}

ms_op ms_ambiguous_constant(const ms_parse_tree *tree, const ms_symbol *name)
{
    if (name->quoted)
        return MS_OP_COUNT;
    if (strcmp(name->text, "PI") == 0 || strcmp(name->text, "Pi") == 0)
        return MS_OP_PI;
    if (strcmp(name->text, "e") != 0)
        return MS_OP_COUNT;
    const ms_node *nodes = tree->nodes.items;
    size_t index = (size_t)(name - tree->names.items), uses = 0, bases = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        size_t base = named_base(tree, i);
        uses += nodes[i].op == MS_OP_VARIABLE && nodes[i].index == index;
        bases += base != SIZE_MAX && nodes[base].index == index;
    }
    return uses == bases ? MS_OP_EXP : MS_OP_COUNT;
}

static ms_status bind_valid_column(ms_task *task, const ms_table *table, size_t column,
                                   ms_symbol *name)
{
    if (table->columns[column].error)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", table->columns[column].error);
    name->binding = (ms_node){MS_OP_VARIABLE, (uint32_t)column, 0};
    return MODSEL_OK;
}

ms_status ms_bind_column(const ms_lexer *lexer, const ms_table *table, size_t column,
                         ms_symbol *name)
{
    MS_TRY(bind_valid_column(lexer->task, table, column, name));
    const ms_column *bound = &table->columns[column];
    if (bound->levels)
        return ms_fail_at(
            lexer->task, lexer->text, name->position,
            "the column '%s' holds text, such as '%.40s', so it has no arithmetic; it "
            "can be a term of a model written with ~, or be compared with a level in quotes",
            bound->name, bound->level_count ? bound->levels[0] : "");
    return MODSEL_OK;
}

static ms_status bind_data_name(const ms_lexer *lexer, const ms_table *table,
                                const ms_parse_tree *tree, ms_symbol *name)
{
    ms_op constant = ms_named_constant(name);
    if (constant == MS_OP_COUNT && tree->nodes.count > 1 &&
        ms_table_find(table, name->text) == MS_NO_COLUMN)
        constant = ms_ambiguous_constant(tree, name);
    if (constant != MS_OP_COUNT && ms_table_find_exact(table, name->text) == MS_NO_COLUMN) {
        name->binding.op = constant;
        return MODSEL_OK;
    }
    const bool is_true = strcasecmp(name->text, "true") == 0;
    if ((is_true || strcasecmp(name->text, "false") == 0) && !name->quoted &&
        ms_table_find(table, name->text) == MS_NO_COLUMN) {
        name->binding = (ms_node){MS_OP_NUMBER, 0, is_true};
        return MODSEL_OK;
    }
    size_t column;
    ms_task *task = lexer->task;
    if (ms_table_require(task, table, name->text, "the model", &column) != MODSEL_OK)
        return ms_fail_at(task, lexer->text, name->position, "%s", task->message);
    return tree->nodes.count == 1 ? bind_valid_column(task, table, column, name)
                                  : ms_bind_column(lexer, table, column, name);
}

ms_status ms_expr_parse_data(ms_task *task, const char *text, size_t first, size_t last,
                             const ms_table *table, ms_arena *arena, ms_expr *expr)
{
    static const ms_function identity[] = {{"I", 1, ""}, {0}};
    static const ms_syntax data_syntax = {
        .functions = identity, .bare_comparisons = true, .logic = true};
    MS_SCRATCH(scratch);
    ms_lexer lexer = ms_lexer_start(task, &data_syntax, text, first, last);
    ms_parse_tree tree;
    MS_TRY(ms_parse_formula(&lexer, &scratch, &tree));
    MS_TRY(ms_expect_formula_end(&lexer));
    for (size_t i = 0; i < tree.names.count; i++)
        MS_TRY(bind_data_name(&lexer, table, &tree, &tree.names.items[i]));
    return ms_parse_tree_resolve(task, &tree, arena, expr);
}
