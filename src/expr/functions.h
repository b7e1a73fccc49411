/* The words that may stand before a parenthesis. */
#pragma once

#include "expr/syntax.h"

/* Whether modsel's language writes this operator as a call of its name. */
bool ms_op_is_function(ms_op op);

bool ms_function_find(const ms_syntax *syntax, const char *name, ms_function *function);

/* The function that an unknown name probably means; NULL for none. */
const char *ms_function_suggest(const char *name);

/* What to do in place of a function of R's that modsel lacks; NULL for none. */
const char *ms_function_advice(const char *name);
