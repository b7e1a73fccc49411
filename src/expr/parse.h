/* Text to trees. */
#pragma once

#include "expr/lexer.h"

enum { MS_MAX_NODES = 20000, MS_MAX_NESTING = 500, MS_MAX_NAMES = 5000 };

typedef struct ms_draft_name {
    const char *text;
    size_t position; /* of its first use */
    bool quoted;
    ms_node meaning; /* for whoever binds the names to fill in */
} ms_draft_name;

/* A tree whose names have no meaning yet. A name is an MS_OP_VARIABLE whose index counts `names`; a
 * number written with a point or an exponent has an index above 0, which only its copies share. */
typedef struct ms_draft {
    struct {
        ms_node *items;
        size_t count;
        size_t capacity;
    } nodes;
    struct {
        ms_draft_name *items;
        size_t count;
        size_t capacity;
    } names;
} ms_draft;

/* Parses one formula, and stops at the first token that cannot continue it. */
ms_status ms_draft_parse(ms_lexer *lexer, ms_arena *scratch, ms_draft *draft);

/* The tree with each name's meaning in its place. The meaning MS_OP_EXP is Euler's number, and a
 * power of it becomes exp(). */
ms_status ms_draft_finish(ms_task *task, const ms_draft *draft, ms_arena *arena, ms_expr *expr);

/* Fails unless the lexer is at the end of its text, after a formula. */
ms_status ms_expect_formula_end(const ms_lexer *lexer);

/* The constant that a name always means, where no column has it: MS_OP_PI for pi or np.pi, and
 * MS_OP_EXP for np.e. MS_OP_COUNT for any other name. */
ms_op ms_named_constant(const ms_draft_name *name);

/* The same for names that could also be parameters: PI, Pi, and an e that the draft only ever
 * raises to a power. */
ms_op ms_likely_constant(const ms_draft *draft, const ms_draft_name *name);

/* Whether the name looks like a library's own, such as np.inf or scipy.constants.pi. */
bool ms_is_library_name(const char *name);

/* Gives `name` the meaning of `column`; an error unless that is a sound column of numbers. */
ms_status ms_bind_column(const ms_lexer *lexer, const ms_table *table, size_t column,
                         ms_draft_name *name);

/* Parses `text[first..last)`, in which every name but a constant's is a column, in any letter case.
 * A lone text column is allowed, and stands for the numbers of its levels. */
ms_status ms_expr_parse_data(ms_task *task, const char *text, size_t first, size_t last,
                             const ms_table *table, ms_arena *arena, ms_expr *expr);
