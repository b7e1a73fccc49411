/* Prints expression trees. Parsing the output of MS_NOTATION_MODSEL gives the same tree. */
#pragma once

#include "expr/expr.h"

typedef enum ms_notation {
    MS_NOTATION_MODSEL,
    MS_NOTATION_PYTHON, /* with `import numpy as np` */
    MS_NOTATION_C,      /* with <math.h> */
    MS_NOTATION_LATEX,
    MS_NOTATION_MATHML /* the contents of a <math> element */
} ms_notation;

typedef struct ms_print_style {
    ms_notation notation;
    const ms_table *table;              /* names the variables */
    const char *const *parameter_names; /* or NULL, to print `values` in their place */
    const double *values;
} ms_print_style;

/* Names are quoted or escaped as the notation needs. */
void ms_expr_print(ms_expr expr, const ms_print_style *style, ms_text *out);

/* Prints the name of a column or parameter as ms_expr_print() does. */
void ms_name_print(const char *name, ms_notation notation, ms_text *out);
