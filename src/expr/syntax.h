/* Describes how a formula syntax differs from modsel's own, which is the zeroed struct. */
#pragma once

#include "expr/expr.h"

/* A function and its expansion: the postfix nodes that follow its operands, as operator names and
 * single digits. So log(|a| + 1) is "abs 1 add log". An expansion that starts with $1 places the
 * operands itself, and first uses them in order: a*b + c is "$1 $2 mul $3 add". */
typedef struct ms_function {
    const char *name;
    int arity;
    const char *nodes;
} ms_function;

typedef struct ms_syntax {
    /* These end at a NULL name, and may be NULL. Functions come before modsel's own. */
    const ms_function *functions;
    const ms_function *infix_words; /* bind like `*`, and need no spaces around them */
    const ms_function *power;       /* what `^` means; NULL for the plain power */
    bool any_case;                  /* of functions' names */
    bool bare_comparisons;          /* need no parentheses */
    bool logic;                     /* has and, or and not, as R and Python spell them */
    bool signed_literals;           /* -2 ^ x is (-2)^x, since the tool prints its tree's leaves */
    bool juxtaposition;             /* (a)(b) multiplies */
    bool bars;                      /* |a| is abs(a) */
    bool single_quotes;             /* 'a b' is a name */
} ms_syntax;
