/* Telling a spreadsheet's row of totals or means from a row of data with such a label. */
#pragma once

#include "table/draft.h"

/* With or without a colon after it. */
bool ms_summary_is_label(ms_cell label);

/* Whether at least half the numbers of the present record are what the label in its cell `place`
 * says they are, of the first `rows` rows. */
bool ms_summary_holds(const ms_drafts *drafts, size_t rows, size_t place, ms_cell label);
