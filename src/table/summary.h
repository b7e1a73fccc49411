/* Distinguishing a spreadsheet's row of totals or means from a row of data with such a label. */
#pragma once

#include "table/raw_table.h"

/* Whether it is a label such as "Total", with or without a colon. */
bool ms_summary_is_label(ms_cell label);

/* Whether at least half the numbers of the current record equal the statistic that `label` names,
 * computed over the first `rows` rows. The label is in `label_column`. */
bool ms_summary_matches(const ms_raw_table *raw_table, size_t rows, size_t label_column,
                        ms_cell label);
