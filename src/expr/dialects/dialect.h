/* Describes how other symbolic-regression tools print their formulas. Each dialect has a file in
 * this folder and an entry in the table of dialects.c. */
#pragma once

#include "expr/syntax.h"

/* A delimited file in which the tool saves its formulas. */
typedef struct ms_dialect_file {
    char separator; /* NUL if the tool saves no such file */
    /* The file is recognised by a header with both headings. They are NULL if it has no header. */
    const char *formula_heading;
    const char *other_heading;
    bool other_holds_values; /* parameter values, separated by `;` */
    /* These replace the syntax's functions if the header has `|` separators or an MSE field. */
    const ms_function *early_functions;
    /* Extracts the formula in place from a line that is not delimited, or returns NULL. */
    char *(*formula_in_line)(char *line);
    /* Without a header, these index the formula's field and the first field of values. */
    size_t formula_field;
    size_t values_field;
} ms_dialect_file;

typedef struct ms_dialect {
    const char *name;
    ms_syntax syntax;
    ms_dialect_file file;

    const char *variable_prefix; /* the x of x0; NULL where the tool does not number its columns */
    size_t first_variable;       /* the number of the first column */
    bool prints_names;           /* it may print columns' names instead, even such as x1 */
    const char *lone_variable;   /* the name of the only variable that it knows; or NULL */

    const char *parameter_prefix; /* the t of t0, whose value is listed separately; or NULL */
    bool free_names;              /* a name that is no column is a parameter, but E is Euler's */
    bool shares_literals;         /* equal literals are one parameter */
    bool spells_out_operators;    /* so the 1.0 of sqrt(1.0 + a) and the 3.0 of a^3.0 are fixed */
    bool rational;                /* so the 1.0 of a/(1.0 + b) is fixed */

    /* Each file has its own copy of the descriptor, which records its variables' numbers here. */
    struct {
        bool any;
        size_t lowest;
        size_t highest;
        bool known_positional; /* even though columns have those names */
    } numbered;
    const char *file_name;
    bool from_header; /* the user did not name it */
} ms_dialect;

extern const ms_dialect ms_dialect_pysr, ms_dialect_julia, ms_dialect_operon, ms_dialect_gplearn,
    ms_dialect_heuristiclab, ms_dialect_bingo, ms_dialect_gomea, ms_dialect_tir, ms_dialect_eggp,
    ms_dialect_esr, ms_dialect_sympy;

/* Returns NULL past the last dialect. */
const ms_dialect *ms_dialect_at(size_t index);

/* Returns the dialect named by `name[0..length)`, or NULL. */
const ms_dialect *ms_dialect_find(const char *name, size_t length);

/* An unknown name is a usage error that lists the dialects. */
ms_status ms_dialect_require(ms_task *task, const char *name, const ms_dialect **dialect);

/* Returns the length of a leading `prefix` and integer, as in x12, or 0 if there is none. */
size_t ms_numbered_name(const char *text, const char *prefix, size_t *number);

/* Returns the first of a list of values separated by `;`, or NaN unless it is a finite number. A
 * spreadsheet may have given it a decimal comma. */
double ms_printed_value(const char *values);

/* Adds the numbered variables of one formula to `dialect->numbered`. */
void ms_dialect_scan_variables(ms_dialect *dialect, const char *formula);
