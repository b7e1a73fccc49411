/* Tells a column that is truly collinear from one that only rounding has made so, such as log(t)
 * beside t in Unix timestamps. */
#pragma once

#include "fit/linear/terms_fit.h"

/* Fails a solved fit that has dropped a column only because a variable lies far from 0. */
ms_status ms_terms_fit_check_rank(ms_terms_fit *f);
