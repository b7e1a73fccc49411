/* Turns a normal form back into a tree. */
#pragma once

#include "language/simplify/normal_form.h"

/* Uses the `preferred` operators wherever there is a choice. `shared_count` bounds the indices of
 * the parameters that are leaves of the normal form. */
ms_valued_expr ms_spell(ms_algebra *algebra, ms_sum sum, ms_op_set preferred, size_t shared_count);

/* Returns the number of nodes that ms_spell() would write. */
size_t ms_spelt_size(ms_sum sum, ms_op_set preferred);

/* Takes common factors out of terms, at every depth, where that saves nodes. */
ms_sum ms_take_common_factors(ms_algebra *algebra, ms_sum sum, ms_op_set preferred);
