/* Reading models against a small table, for the tests of the model language. */
#pragma once

#include "language/statement.h"
#include "support/harness.h"

enum { SAMPLE_ROWS = 5 };

/* A table with these comma-separated columns, the first being the response. The next two hold
 * {-2, 0.0005, 3, 1.5, -0.5} and {1, -4, 0, 2, 0.25}. A name that ends in $ is a column of text
 * with two levels, without the $. */
ms_scope *sample_scope(harness *h, const char *names);

ms_statement read_model(harness *h, const ms_scope *scope, const char *text);

/* The message of the error that reading must give. */
const char *model_error(harness *h, const ms_scope *scope, const char *text);

const char *print_formula(harness *h, const ms_scope *scope, const ms_formula *formula,
                          int notation);

/* The nodes, with spaces between: "a x mul". Parameters have a ? in front. */
const char *postfix_of(harness *h, const ms_scope *scope, const ms_formula *formula);
