/* Looks up function names, and suggests replacements for unknown ones. */
#pragma once

#include "expr/syntax.h"

/* Of several functions with this name, prefers the one that takes `count` arguments. */
bool ms_function_find(const ms_syntax *syntax, const char *name, int count, ms_function *function);

/* Lists the functions that an unknown name may mean, if any, in an empty text. */
void ms_function_suggest(const char *name, ms_text *out);

/* Returns advice on replacing an R function that modsel lacks, or NULL. */
const char *ms_function_advice(const char *name);
