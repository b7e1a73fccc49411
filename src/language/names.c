/* Distinguishes misspelt columns and constants from parameters. */
#include "base/spelling.h"
#include "expr/derived.h"
#include "language/reading.h"
#include "table/dictionary.h"

#include <string.h>
#include <strings.h>

enum { MIN_MISSPELT_LENGTH = 4 }; /* shorter names are often one edit apart by chance */

static size_t character_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

ms_status ms_find_column_folded(const ms_parse_context *r, const char *name, size_t *column)
{
    const ms_table *table = r->scope->table;
    *column = ms_table_find(table, name);
    const char *folded;
    MS_TRY(ms_fold_text(r->task, name, r->scratch, &folded));
    if (*column != MS_NO_COLUMN || folded == name)
        return MODSEL_OK;
    size_t matches = 0, match = MS_NO_COLUMN;
    for (size_t c = 0; c < table->column_count; c++) {
        const char *other;
        MS_TRY(ms_fold_text(r->task, table->columns[c].name, r->scratch, &other));
        if (strcasecmp(folded, other) == 0) {
            matches++;
            match = c;
        }
    }
    *column = matches == 1 ? match : MS_NO_COLUMN;
    return MODSEL_OK;
}

ms_status ms_bind_predictor(const ms_parse_context *r, const ms_lexer *lexer, size_t column,
                            ms_symbol *name)
{
    if (ms_derived_depends_on(r->scope->table, column, r->scope->response))
        return ms_fail_at(r->task, lexer->text, name->position,
                          "'%s' is the response, so it cannot be on the right side too",
                          r->scope->table->columns[column].name);
    return ms_bind_column(lexer, r->scope->table, column, name);
}

static bool is_used(const ms_parse_context *r, const ms_parse_tree *tree, size_t column)
{
    for (size_t i = 0; i < tree->names.count; i++) {
        ms_node binding = tree->names.items[i].binding;
        if (binding.op == MS_OP_VARIABLE && binding.index == column)
            return true;
    }
    return column == r->scope->response || r->scope->table->columns[column].is_row_names;
}

/* Whether the text from the name on spells a column such as dose-mg, which needs back-ticks. */
static bool starts_unquoted(const ms_lexer *lexer, const ms_symbol *name, const char *column)
{
    const char *text = lexer->text + name->position;
    if (text[0] != column[0])
        return false;
    size_t length = strlen(column);
    if (length <= strlen(name->text) || strncmp(text, column, length) != 0)
        return false;
    ms_lexer rest = ms_lexer_start(NULL, NULL, lexer->text, name->position, lexer->last);
    while (rest.token.kind != MS_TOKEN_END && rest.token.last < name->position + length)
        ms_lexer_next(&rest);
    return rest.token.last == name->position + length;
}

ms_status ms_reject_misspelling(const ms_parse_context *r, const ms_lexer *lexer,
                                const ms_parse_tree *tree, const ms_symbol *name)
{
    const ms_table *table = r->scope->table;
    bool long_enough = character_count(name->text) >= MIN_MISSPELT_LENGTH;
    const char *folded;
    MS_TRY(ms_fold_text(r->task, name->text, r->scratch, &folded));
    size_t suggestion = MS_NO_COLUMN;
    for (size_t c = 0; c < table->column_count; c++) {
        const char *column = table->columns[c].name;
        if (starts_unquoted(lexer, name, column))
            return ms_fail_at(r->task, lexer->text, name->position,
                              "write the column '%s' between back-ticks; or, if %s is a parameter, "
                              "give it a start in `where`",
                              column, name->text);
        if (folded != name->text)
            MS_TRY(ms_fold_text(r->task, column, r->scratch, &column));
        bool same = strcasecmp(folded, column) == 0;
        if ((same || (long_enough && suggestion == MS_NO_COLUMN &&
                      ms_edit_distance(folded, column) == 1)) &&
            !is_used(r, tree, c))
            suggestion = c;
    }
    if (suggestion == MS_NO_COLUMN && !name->quoted && ms_is_library_name(name->text))
        return ms_fail_at(
            r->task, lexer->text, name->position,
            "'%s' is neither a column nor a known constant, so write its value. If it "
            "is a parameter, declare it: where %s = 1",
            name->text, name->text);
    if (suggestion == MS_NO_COLUMN)
        return MODSEL_OK;
    return ms_fail_at(r->task, lexer->text, name->position,
                      "there is no column '%s'; did you mean '%s'? If it is a parameter, declare "
                      "it: where %s = 1",
                      name->text, table->columns[suggestion].name, name->text);
}

ms_status ms_bind_ambiguous_constant(const ms_parse_context *r, const ms_lexer *lexer,
                                     const ms_parse_tree *tree, ms_symbol *name)
{
    ms_op constant = ms_ambiguous_constant(tree, name);
    if (constant == MS_OP_COUNT)
        return MODSEL_OK;
    size_t column = ms_table_find(r->scope->table, name->text);
    if (column != MS_NO_COLUMN && !is_used(r, tree, column))
        return ms_fail_at(r->task, lexer->text, name->position,
                          "%s may mean the column '%s' or the constant; write %s or %s", name->text,
                          r->scope->table->columns[column].name,
                          r->scope->table->columns[column].name,
                          constant == MS_OP_PI ? "pi()" : "exp(...)");
    name->binding.op = constant;
    if (constant == MS_OP_PI)
        return ms_warn(r->task, r->arena, &r->statement->notes, "read_as_pi",
                       "%s is read as the constant pi; for a parameter, declare it: where %s = 1",
                       name->text, name->text);
    return ms_warn(r->task, r->arena, &r->statement->notes, "read_as_exp",
                   "a power of e is read as exp(); for a parameter, declare it: where e = 1");
}

ms_status ms_check_parameter_count(ms_task *task, size_t count)
{
    if (count > MS_MAX_PARAMETERS)
        return ms_fail(task, MODSEL_ERROR_LIMIT, "a formula may have at most %d parameters",
                       MS_MAX_PARAMETERS);
    return MODSEL_OK;
}
