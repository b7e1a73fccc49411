/* Imports another tool's formula: its variables become columns, and its literals parameters. */
#include "base/number.h"
#include "base/spelling.h"
#include "expr/dialects/dialect.h"
#include "expr/print.h"
#include "language/reading.h"

#include <math.h>
#include <string.h>

enum { MAX_SHOWN_VARIABLES = 12 }; /* keeps the note on variables short */

/* A listed value may have lost digits in a spreadsheet, which the formula's text keeps. */
#define LISTED_VALUE_TOLERANCE 1e-5

typedef struct importer {
    const ms_parse_context *r;
    const ms_dialect *dialect;
    ms_lexer lexer;
    ms_parse_tree tree;
    size_t parameter_count;
    ms_declaration *parameters; /* a literal has no name until all the others are known */
    uint32_t *literals;         /* for each parameter, its literal's node index; 0 for a name */
} importer;

static bool is_numbered(const char *name, const char *prefix, size_t *number)
{
    size_t length = ms_numbered_name(name, prefix, number);
    return length > 0 && !name[length];
}

static bool has_column_numbered(const ms_table *table, const char *prefix, size_t number)
{
    for (size_t c = 0, found; c < table->column_count; c++)
        if (is_numbered(table->columns[c].name, prefix, &found) && found == number)
            return true;
    return false;
}

/* x1 may be a column's name or a position. One line cannot tell, so the whole file decides: if it
 * also uses x0, and the columns are x1, x2, ..., then its variables are positional. */
bool ms_dialect_counts_columns(const ms_task *task, const ms_dialect *dialect,
                               const ms_table *table)
{
    return !dialect->prints_names || dialect->numbered.known_positional ||
           task->options->variables.count > 0 ||
           !has_column_numbered(table, dialect->variable_prefix, dialect->numbered.lowest) ||
           !has_column_numbered(table, dialect->variable_prefix, dialect->numbered.highest);
}

/* In SymPy's a*exp(-(t - x0)**2), with a column t, x0 is a parameter. */
static bool names_a_column(const importer *im)
{
    for (size_t i = 0, number; i < im->tree.names.count; i++) {
        const char *name = im->tree.names.items[i].text;
        if (!is_numbered(name, im->dialect->variable_prefix, &number) &&
            ms_table_find_exact(im->r->scope->table, name) != MS_NO_COLUMN)
            return true;
    }
    return false;
}

static ms_status bind_positional(const importer *im, size_t number, ms_symbol *name)
{
    const ms_scope *scope = im->r->scope;
    size_t first = im->dialect->first_variable;
    if (number < first || number - first >= scope->variable_count)
        return ms_fail_at(im->r->task, im->lexer.text, name->position,
                          "%s has no column: %s counts from %zu, and there are %zu to count; list "
                          "them with --variables",
                          name->text, im->dialect->name, first, scope->variable_count);
    return ms_bind_predictor(im->r, &im->lexer, scope->variables[number - first], name);
}

/* Returns the column for a tool that knows only one variable, or MS_NO_COLUMN if ambiguous. */
static size_t lone_column(const ms_task *task, const ms_dialect *dialect, const ms_scope *scope)
{
    size_t named = ms_table_find_exact(scope->table, dialect->lone_variable);
    if (named != MS_NO_COLUMN && task->options->variables.count == 0)
        return named;
    return scope->variable_count == 1 ? scope->variables[0] : MS_NO_COLUMN;
}

static bool is_undefined(const importer *im, const char *name)
{
    return ms_keyword_position("nan|NaN|inf|Inf|Infinity|oo|zoo", name) ||
           (im->dialect->free_names && strcmp(name, "I") == 0);
}

/* Binds a parameter to MS_OP_PARAMETER, as yet unnumbered, and Euler's number to MS_OP_EXP. */
static ms_status bind_name(const importer *im, bool positional, ms_symbol *name)
{
    const ms_parse_context *r = im->r;
    const ms_dialect *dialect = im->dialect;
    size_t number;
    if (positional && !name->quoted && is_numbered(name->text, dialect->variable_prefix, &number))
        return bind_positional(im, number, name);
    if (is_numbered(name->text, dialect->parameter_prefix, &number)) {
        name->binding.op = MS_OP_PARAMETER;
        return MODSEL_OK;
    }
    bool lone = dialect->lone_variable && strcmp(name->text, dialect->lone_variable) == 0;
    size_t column = lone ? lone_column(r->task, dialect, r->scope)
                         : ms_table_find_exact(r->scope->table, name->text);
    if (column != MS_NO_COLUMN)
        return ms_bind_predictor(r, &im->lexer, column, name);
    if (lone)
        return ms_fail_at(r->task, im->lexer.text, name->position,
                          "say which one column %s is with --variables", name->text);
    if (is_undefined(im, name->text))
        return ms_fail_at(r->task, im->lexer.text, name->position, "%s is not a finite real number",
                          name->text);
    bool euler = strcmp(name->text, "E") == 0 && (dialect->free_names || dialect->lone_variable);
    ms_op constant = euler ? MS_OP_EXP : ms_named_constant(name);
    if (constant != MS_OP_COUNT || (dialect->free_names && !name->quoted)) {
        name->binding.op = constant != MS_OP_COUNT ? constant : MS_OP_PARAMETER;
        return MODSEL_OK;
    }
    if (ms_table_require(r->task, r->scope->table, name->text, dialect->name, &column) != MODSEL_OK)
        return ms_fail_at(r->task, im->lexer.text, name->position, "%s", r->task->message);
    return ms_bind_predictor(r, &im->lexer, column, name);
}

/* If any name may be a parameter, a formula for another table would be read as a constant. */
static ms_status check_free_names(importer *im)
{
    const ms_parse_context *r = im->r;
    const char *parameter = NULL;
    bool any_column = false;
    for (size_t i = 0; i < im->tree.names.count; i++) {
        ms_symbol *name = &im->tree.names.items[i];
        any_column |= name->binding.op == MS_OP_VARIABLE;
        if (name->binding.op == MS_OP_PARAMETER)
            MS_TRY(ms_bind_ambiguous_constant(r, &im->lexer, &im->tree, name));
        if (name->binding.op == MS_OP_PARAMETER) {
            MS_TRY(ms_reject_misspelling(r, &im->lexer, &im->tree, name));
            parameter = name->text;
        }
    }
    if (any_column || !parameter)
        return MODSEL_OK;
    return ms_warn(r->task, r->arena, &r->statement->notes, "no_columns",
                   "%s uses no column, so it is a constant: all its names, such as %s, are read as "
                   "parameters; give its variables the names of columns",
                   r->statement->name, parameter);
}

static ms_status bind_names(importer *im)
{
    const ms_dialect *dialect = im->dialect;
    bool positional = dialect->variable_prefix &&
                      ms_dialect_counts_columns(im->r->task, dialect, im->r->scope->table) &&
                      !(dialect->free_names && names_a_column(im));
    for (size_t i = 0; i < im->tree.names.count; i++)
        MS_TRY(bind_name(im, positional, &im->tree.names.items[i]));
    return dialect->free_names ? check_free_names(im) : MODSEL_OK;
}

static const char *next_value(const char *at)
{
    at = strchr(at, ';');
    return at ? at + 1 : NULL;
}

/* Finds the value of t0, t1, ... in the tool's separate list. It is NaN if there is no list. */
static ms_status listed_value(const importer *im, const ms_symbol *name, double *value)
{
    const char *at = im->r->source->values;
    size_t number;
    *value = NAN;
    if (!at || !is_numbered(name->text, im->dialect->parameter_prefix, &number))
        return MODSEL_OK;
    for (; at && number > 0; number--)
        at = next_value(at);
    if (at && !isnan(*value = ms_printed_value(at)))
        return MODSEL_OK;
    return ms_fail_at(im->r->task, im->lexer.text, name->position,
                      "the line has no finite value for %s", name->text);
}

static ms_status add_parameter(importer *im, const char *name, double start, ms_node *node)
{
    size_t j = im->parameter_count++;
    MS_TRY(ms_check_parameter_count(im->r->task, im->parameter_count));
    im->literals[j] = name ? 0 : node->index;
    im->parameters[j] = ms_declaration_default(name);
    im->parameters[j].start = start;
    *node = (ms_node){MS_OP_PARAMETER, (uint32_t)j, 0};
    return MODSEL_OK;
}

static ms_status literal_parameter(importer *im, ms_node *node)
{
    for (size_t j = 0; j < im->parameter_count; j++) {
        const ms_declaration *known = &im->parameters[j];
        if (im->literals[j] == node->index ||
            (im->dialect->shares_literals && !known->name && known->start == node->value)) {
            *node = (ms_node){MS_OP_PARAMETER, (uint32_t)j, 0};
            return MODSEL_OK;
        }
    }
    return add_parameter(im, NULL, node->value, node);
}

/* Whether node `at` is the 1 of a sum 1 + ... that is the last operand of `outer`. */
static bool is_one_within(const ms_parse_tree *tree, size_t at, ms_op outer)
{
    const ms_node *nodes = tree->nodes.items;
    if (nodes[at].value != 1)
        return false;
    size_t parent = at + 1;
    for (int pending = 0; parent < tree->nodes.count; parent++)
        if ((pending += 1 - ms_op_arity(nodes[parent].op)) <= 0)
            break;
    return parent > at + 1 && parent + 1 < tree->nodes.count && nodes[parent].op == MS_OP_ADD &&
           nodes[parent + 1].op == outer;
}

/* Whether literal `at` is part of an operator that the tool prints in expanded form. */
static bool is_structural_literal(const importer *im, size_t at)
{
    const ms_node *nodes = im->tree.nodes.items;
    if (im->dialect->rational)
        return is_one_within(&im->tree, at, MS_OP_DIV);
    bool cubes =
        nodes[at].value == 3 && at + 1 < im->tree.nodes.count && nodes[at + 1].op == MS_OP_POW;
    return im->dialect->spells_out_operators && (cubes || is_one_within(&im->tree, at, MS_OP_SQRT));
}

static bool names_its_parameters(const importer *im)
{
    for (size_t i = 0; i < im->tree.names.count; i++)
        if (im->tree.names.items[i].binding.op == MS_OP_PARAMETER)
            return true;
    return false;
}

/* Decides whether the tool fitted literal `at`. If it lists its fitted values, only those count. */
static ms_status was_fitted(const importer *im, size_t at, bool *fitted)
{
    const char *listed = im->dialect->file.other_holds_values ? im->r->source->values : NULL;
    *fitted = !listed && !is_structural_literal(im, at);
    if (!listed || !*listed || names_its_parameters(im) || is_structural_literal(im, at))
        return MODSEL_OK;
    const ms_node *literal = &im->tree.nodes.items[at];
    for (; listed && !*fitted; listed = next_value(listed)) {
        double value = fabs(ms_printed_value(listed));
        if (isnan(value))
            return ms_fail_at(im->r->task, im->lexer.text, literal->index - 1,
                              "%s must hold finite numbers with ; between them, not '%.40s'",
                              im->dialect->file.other_heading, im->r->source->values);
        *fitted = fabs(value - fabs(literal->value)) <= LISTED_VALUE_TOLERANCE * value;
    }
    return MODSEL_OK;
}

/* Parameters are numbered in order of first appearance, as when the statement's text is read. */
static ms_status build_tree(importer *im, ms_expr *expr)
{
    const ms_parse_context *r = im->r;
    size_t count = im->tree.nodes.count, names_seen = 0;
    for (size_t i = 0; i < im->tree.nodes.count; i++) {
        ms_node node = im->tree.nodes.items[i];
        count +=
            node.op == MS_OP_VARIABLE && im->tree.names.items[node.index].binding.op == MS_OP_EXP;
    }
    MS_ALLOC(r->task, r->scratch, im->parameters, count);
    MS_ALLOC(r->task, r->scratch, im->literals, count);
    ms_node *out;
    MS_ALLOC(r->task, r->arena, out, count);
    *expr = (ms_expr){out, count};
    for (size_t i = 0; i < im->tree.nodes.count; i++, out++) {
        *out = im->tree.nodes.items[i];
        if (out->op == MS_OP_NUMBER && out->index) {
            bool fitted;
            MS_TRY(was_fitted(im, i, &fitted));
            if (fitted)
                MS_TRY(literal_parameter(im, out));
            else
                out->index = 0;
        } else if (out->op == MS_OP_VARIABLE) {
            ms_symbol *name = &im->tree.names.items[out->index];
            bool first_use = out->index == names_seen;
            names_seen += first_use;
            if (first_use && name->binding.op == MS_OP_PARAMETER) {
                double start;
                MS_TRY(listed_value(im, name, &start));
                MS_TRY(add_parameter(im, name->text, start, &name->binding));
            }
            if (name->binding.op == MS_OP_EXP)
                *out++ = (ms_node){MS_OP_NUMBER, 0, 1};
            *out = name->binding;
        }
    }
    return MODSEL_OK;
}

static bool prefix_is_taken(const importer *im, const char *prefix)
{
    const ms_table *table = im->r->scope->table;
    size_t number;
    for (size_t c = 0; c < table->column_count; c++)
        if (is_numbered(table->columns[c].name, prefix, &number))
            return true;
    for (size_t i = 0; i < im->tree.names.count; i++)
        if (is_numbered(im->tree.names.items[i].text, prefix, &number))
            return true;
    return false;
}

/* Literals are c1, c2, ..., or c_1, c_2, ... where those are taken. A parameter whose own name
 * would mean something else in modsel's language is named so too. */
static ms_status name_parameters(const importer *im, ms_formula *formula)
{
    const ms_parse_context *r = im->r;
    const char *prefix = "c";
    while (prefix_is_taken(im, prefix))
        MS_NEED(r->task, prefix = ms_arena_printf(r->scratch, "%s_", prefix));
    size_t prefix_length = strlen(prefix), literals = 0;
    ms_declaration *parameters =
        ms_arena_copy(r->arena, im->parameters, im->parameter_count, sizeof *parameters);
    MS_NEED(r->task, parameters);
    for (size_t j = 0; j < im->parameter_count; j++) {
        const char *own = parameters[j].name;
        char *name;
        if (own && ms_table_find_exact(r->scope->table, own) == MS_NO_COLUMN &&
            strcmp(own, "sigma2") != 0) {
            MS_NEED(r->task, name = ms_arena_string(r->arena, own, strlen(own)));
        } else {
            char digits[MS_NUMBER_SIZE];
            size_t length = ms_number_format((double)++literals, digits);
            MS_ALLOC(r->task, r->arena, name, prefix_length + length + 1);
            memcpy(stpcpy(name, prefix), digits, length + 1);
        }
        parameters[j].name = name;
    }
    formula->parameters = parameters;
    formula->parameter_count = im->parameter_count;
    return MODSEL_OK;
}

ms_status ms_formula_print_right(ms_task *task, const ms_formula *formula, const ms_table *table,
                                 bool with_starts, ms_text *text)
{
    MS_SCRATCH(scratch);
    const char **names;
    MS_ALLOC(task, &scratch, names, formula->parameter_count);
    for (size_t j = 0; j < formula->parameter_count; j++)
        names[j] = formula->parameters[j].name;
    ms_expr_print(formula->right, &(ms_print_style){.table = table, .parameter_names = names},
                  text);
    const char *separator = " where ";
    for (size_t j = 0; with_starts && j < formula->parameter_count; j++) {
        if (isnan(formula->parameters[j].start))
            continue;
        ms_text_add(text, separator);
        ms_text_add(text, names[j]);
        ms_text_add(text, " = ");
        ms_text_number(text, formula->parameters[j].start);
        separator = ", ";
    }
    return ms_text_finish(text, task);
}

static ms_status write_text(const ms_parse_context *r, const ms_formula *formula)
{
    MS_TEXT(text);
    const ms_table *table = r->scope->table;
    if (r->scope->response != MS_NO_COLUMN) {
        ms_name_print(table->columns[r->scope->response].name, MS_NOTATION_MODSEL, &text);
        ms_text_add(&text, " = ");
    }
    MS_TRY(ms_formula_print_right(r->task, formula, table, true, &text));
    return ms_text_keep(&text, r->task, r->arena, &r->statement->text);
}

ms_status ms_read_imported(const ms_parse_context *r)
{
    const char *text = ms_model_body(r->source->text);
    importer im = {.r = r, .dialect = r->source->dialect};
    im.lexer = ms_lexer_start(r->task, &im.dialect->syntax, text, 0, strlen(text));
    MS_TRY(ms_parse_formula(&im.lexer, r->scratch, &im.tree));
    MS_TRY(ms_expect_formula_end(&im.lexer));
    MS_TRY(bind_names(&im));
    ms_formula *formula;
    MS_ALLOC(r->task, r->arena, formula, 1);
    formula->imported = true;
    MS_TRY(build_tree(&im, &formula->right));
    MS_TRY(name_parameters(&im, formula));
    r->statement->formula = formula;
    r->statement->as_written = r->source->text;
    return write_text(r, formula);
}

const char *ms_dialect_mapping(const ms_task *task, const ms_dialect *dialect,
                               const ms_scope *scope, ms_arena *arena)
{
    const ms_column *columns = scope->table->columns;
    const char *prefix = dialect->variable_prefix;
    if (dialect->lone_variable) {
        size_t column = lone_column(task, dialect, scope);
        return column == MS_NO_COLUMN
                   ? ""
                   : ms_arena_printf(arena, "%s: %s is %s", dialect->name, dialect->lone_variable,
                                     columns[column].name);
    }
    if (!prefix || (dialect->prints_names && !dialect->numbered.any) || scope->variable_count == 0)
        return "";
    if (!ms_dialect_counts_columns(task, dialect, scope->table))
        return ms_arena_printf(arena,
                               "%s: %s%zu and the like are read as the columns of those names; if "
                               "they count columns from %s%zu, list those with --variables",
                               dialect->name, prefix, dialect->numbered.lowest, prefix,
                               dialect->first_variable);
    MS_TEXT(text);
    ms_text_printf(&text, "%s: ", dialect->name);
    for (size_t i = 0; i < scope->variable_count; i++) {
        if (i < MAX_SHOWN_VARIABLES || i + 1 == scope->variable_count)
            ms_text_printf(&text, "%s%s%zu is %s", i > 0 ? ", " : "", prefix,
                           i + dialect->first_variable, columns[scope->variables[i]].name);
        else if (i == MAX_SHOWN_VARIABLES)
            ms_text_add(&text, ", ...");
    }
    return text.status == MODSEL_OK ? ms_arena_string(arena, text.bytes, text.size) : NULL;
}
