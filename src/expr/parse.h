/* Parses formulas into expression trees, and binds their names. */
#pragma once

#include "expr/lexer.h"

/* These limits bound the memory, stack depth and time that parsing one formula can take. */
enum { MS_MAX_NODES = 20000, MS_MAX_NESTING = 500, MS_MAX_NAMES = 5000 };

typedef struct ms_symbol {
    const char *text;
    size_t position; /* of its first use */
    bool quoted;
    ms_node binding;   /* filled in by the caller that binds the names */
    const char *group; /* the g of V[g]; or NULL */
} ms_symbol;

/* The tree holds the repeated expression once, and ms_node_copy() of its root numbers the repeat.
 */
typedef struct ms_parsed_repeat {
    uint32_t count;
    size_t position;
    MS_LIST(ms_symbol) shared;
} ms_parsed_repeat;

#define MS_COPIES_ARE_EQUAL                                                                        \
    "the copies would all be equal: repeat needs a function of a parameter that appears nowhere "  \
    "else and is not shared"

/* A tree whose names are not yet bound. A name is an MS_OP_VARIABLE that indexes `names`. The index
 * of a number written with a point or an exponent is its position in the text plus 1. */
typedef struct ms_parse_tree {
    MS_LIST(ms_node) nodes;
    MS_LIST(ms_symbol) names;
    MS_LIST(ms_parsed_repeat) repeats;
} ms_parse_tree;

/* Parses one formula, and stops at the first token that cannot continue it. */
ms_status ms_parse_formula(ms_lexer *lexer, ms_arena *scratch, ms_parse_tree *tree);

/* Does the same, but also reads a name with a grouping column, as in V[g]. */
ms_status ms_parse_grouped_formula(ms_lexer *lexer, ms_arena *scratch, ms_parse_tree *tree);

/* A column compared with quoted text, such as state == "treated". A formula holds it as one name,
 * that of a derived column (expr/derived.h). */
typedef struct ms_text_comparison {
    const char *name;
    const char *column;
    ms_op op; /* with the column on its left */
    const char *text;
} ms_text_comparison;

/* Reads such a comparison if one is next, and otherwise leaves `comparison->name` NULL. */
ms_status ms_parse_text_comparison(ms_lexer *lexer, ms_arena *arena,
                                   ms_text_comparison *comparison);

/* Builds the expression in which each name is replaced by its binding. The binding MS_OP_EXP stands
 * for Euler's number, and a power of it becomes exp(). */
ms_status ms_parse_tree_resolve(ms_task *task, const ms_parse_tree *tree, ms_arena *arena,
                                ms_expr *expr);

/* Fails unless the lexer is at the end of its text, after a formula. */
ms_status ms_expect_formula_end(const ms_lexer *lexer);

/* Returns the constant that a name means unless a column has that name: MS_OP_PI for pi or np.pi,
 * MS_OP_EXP for np.e, and otherwise MS_OP_COUNT. */
ms_op ms_named_constant(const ms_symbol *name);

/* Does the same for names that could also be parameters: PI, Pi, and an e that appears only as the
 * base of a power. */
ms_op ms_ambiguous_constant(const ms_parse_tree *tree, const ms_symbol *name);

/* Whether the name looks like a library's own, such as np.inf or scipy.constants.pi. */
bool ms_is_library_name(const char *name);

/* Binds `name` to `column`, and fails unless that is a valid numeric column. */
ms_status ms_bind_column(const ms_lexer *lexer, const ms_table *table, size_t column,
                         ms_symbol *name);

/* Parses `text[first..last)`, in which every name but a constant's is a column, in any letter case.
 * A lone text column is allowed, and stands for the numbers of its levels. */
ms_status ms_expr_parse_data(ms_task *task, const char *text, size_t first, size_t last,
                             const ms_table *table, ms_arena *arena, ms_expr *expr);
