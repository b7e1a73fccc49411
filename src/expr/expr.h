/* Expression trees, stored in postfix order: operands come before their operator. */
#pragma once

#include "base/text.h"
#include "table/table.h"

/* Saved models name operators by word, so the order here is free to change. */
typedef enum ms_op {
    MS_OP_NUMBER,
    MS_OP_PI,
    MS_OP_VARIABLE,
    MS_OP_PARAMETER,

    MS_OP_NEG,
    MS_OP_EXP,
    MS_OP_LOG,
    MS_OP_LOG10,
    MS_OP_LOG2,
    MS_OP_LOG1P,
    MS_OP_EXPM1,
    MS_OP_SQRT,
    MS_OP_CBRT,
    MS_OP_SQUARE,
    MS_OP_CUBE,
    MS_OP_INV,
    MS_OP_ABS,
    MS_OP_SIGN,
    MS_OP_SIN,
    MS_OP_COS,
    MS_OP_TAN,
    MS_OP_ASIN,
    MS_OP_ACOS,
    MS_OP_ATAN,
    MS_OP_SINH,
    MS_OP_COSH,
    MS_OP_TANH,
    MS_OP_ASINH,
    MS_OP_ACOSH,
    MS_OP_ATANH,
    MS_OP_ERF,
    MS_OP_ERFC,
    MS_OP_LOGISTIC,
    MS_OP_RELU,
    MS_OP_LGAMMA,   /* log|gamma(a)| */
    MS_OP_LAMBERTW, /* the principal branch */
    MS_OP_J0,
    MS_OP_J1,
    /* Other tools' functions, each one node so that its description length is fair. */
    MS_OP_LOGABS,      /* log|a| */
    MS_OP_SQRTABS,     /* sqrt|a| */
    MS_OP_GPLEARN_LOG, /* log|a|, but 0 where |a| <= 0.001 */
    MS_OP_GPLEARN_INV, /* 1/a, but 0 where |a| <= 0.001 */
    MS_OP_GOMEA_LOG,   /* log|a|, but 0 where that is not finite */
    MS_OP_GAMMA,
    MS_OP_SINC,  /* sin(a)/a, and 1 at 0 */
    MS_OP_ROUND, /* halves go to the even neighbour */
    MS_OP_FLOOR,
    MS_OP_CEIL,

    MS_OP_ADD,
    MS_OP_SUB,
    MS_OP_MUL,
    MS_OP_DIV,
    MS_OP_POW,
    MS_OP_POWABS, /* |a|^b */
    MS_OP_AQ,     /* a/sqrt(1 + b^2) */
    MS_OP_MIN,
    MS_OP_MAX,
    MS_OP_LESS,
    MS_OP_LESS_EQUAL,
    MS_OP_GREATER,
    MS_OP_GREATER_EQUAL,
    MS_OP_EQUAL,
    MS_OP_NOT_EQUAL,
    MS_OP_GPLEARN_DIV, /* a/b, but 1 where |b| <= 0.001 */
    MS_OP_GOMEA_DIV,   /* sign(b) a/(|b| + 1e-6), with sign(0) = 1 */
    MS_OP_MOD,         /* a - b floor(a/b) */
    MS_OP_COND,        /* b where a > 0, else 0 */
    MS_OP_ATAN2,

    /* Trees are binary, so f(a, b, c) is stored as f(a, pair(b, c)). A pair appears nowhere else.
     */
    MS_OP_PAIR,
    MS_OP_IFELSE, /* b where a is not 0, else c */
    MS_OP_VOIGT,  /* at a, with Gaussian deviation |b| and Lorentzian half-width |c| */

    MS_OP_COUNT
} ms_op;

/* A bit for each operator. It needs only a word's alignment, like the structs that hold it. */
__extension__ typedef unsigned __int128 ms_op_set __attribute__((aligned(8)));
_Static_assert(MS_OP_COUNT <= 8 * sizeof(ms_op_set), "every operator has a bit");

static inline ms_op_set ms_op_bit(ms_op op)
{
    return (ms_op_set)1 << op;
}

static inline size_t ms_op_set_size(ms_op_set set)
{
    return (size_t)__builtin_popcountll((uint64_t)set) +
           (size_t)__builtin_popcountll((uint64_t)(set >> 64));
}

/* The set must not be empty. */
static inline ms_op ms_op_set_first(ms_op_set set)
{
    return (ms_op)((uint64_t)set ? __builtin_ctzll((uint64_t)set)
                                 : 64 + __builtin_ctzll((uint64_t)(set >> 64)));
}

static inline bool ms_op_takes_pair(ms_op op)
{
    return op == MS_OP_IFELSE || op == MS_OP_VOIGT;
}

static inline int ms_op_arity(ms_op op)
{
    return op < MS_OP_NEG ? 0 : op < MS_OP_ADD ? 1 : 2;
}

static inline bool ms_op_compares(ms_op op)
{
    return op >= MS_OP_LESS && op <= MS_OP_NOT_EQUAL;
}

static inline bool ms_op_rounds(ms_op op)
{
    return op >= MS_OP_ROUND && op <= MS_OP_CEIL;
}

/* Returns the name that formulas and saved models use for an operator, such as "add". */
const char *ms_op_name(ms_op op);

/* Returns MS_OP_COUNT if no operator has this name. */
ms_op ms_op_find(const char *name);

typedef struct ms_node {
    ms_op op;
    uint32_t index; /* of a variable's column, or of a parameter */
    double value;   /* of a number */
} ms_node;

typedef struct ms_expr {
    const ms_node *nodes;
    size_t count;
} ms_expr;

/* Returns the subtree whose root is node `root`. */
ms_expr ms_expr_subtree(ms_expr expr, size_t root);

static inline ms_node ms_expr_root(ms_expr expr)
{
    return expr.nodes[expr.count - 1];
}

/* Returns the operand of a unary root, or the second operand of a binary one. */
static inline ms_expr ms_expr_last_operand(ms_expr expr)
{
    return ms_expr_subtree(expr, expr.count - 2);
}

/* The root must be a binary operator. */
static inline ms_expr ms_expr_first_operand(ms_expr expr)
{
    return (ms_expr){expr.nodes, expr.count - 1 - ms_expr_last_operand(expr).count};
}

bool ms_expr_equal(ms_expr a, ms_expr b);

/* Sets `used[column]` for each variable. */
void ms_expr_mark_columns(ms_expr expr, bool *used);
