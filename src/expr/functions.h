/* Looks up function names, and suggests replacements for unknown ones. */
#pragma once

#include "expr/syntax.h"

bool ms_function_find(const ms_syntax *syntax, const char *name, ms_function *function);

/* Returns the function that an unknown name probably means, or NULL. */
const char *ms_function_suggest(const char *name);

/* Returns advice on replacing an R function that modsel lacks, or NULL. */
const char *ms_function_advice(const char *name);
