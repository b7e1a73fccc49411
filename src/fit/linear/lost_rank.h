/* Detects collinearity that is due only to rounding, as of t and log(t) for Unix timestamps. */
#pragma once

#include "fit/linear/terms_fit.h"

/* Fails a solved fit that has dropped a column only because a variable lies far from 0. */
ms_status ms_terms_fit_check_rank(ms_terms_fit *f);
