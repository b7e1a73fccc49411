/* The names that NumPy, SciPy, Python's math and R give to functions, with their meanings there. */
#pragma once

#include "expr/syntax.h"

/* Ends at a NULL name. Entries that share a name are adjacent, and differ in arity. */
extern const ms_function ms_spellings[];

/* Returns what follows a prefix such as np. or scipy.special., or else `name` itself. */
const char *ms_without_library(const char *name);

/* Returns the names of a function's arguments, separated by spaces, or "" if it takes none by name.
 */
const char *ms_argument_names(const char *function);
