/* Decides whether a raw column holds dates, times or durations, and in which order they are read.
 */
#pragma once

#include "table/raw_table.h"

/* `uses` counts the cells of each word, and is 0 for one that means missing. If the column is
 * temporal, this sets its kind and values. If it has a fault, this sets its error instead, and with
 * `as_factor` leaves the words in place. Any other column is left unchanged. */
ms_status ms_date_column_read(ms_task *task, ms_raw_column *raw, const uint32_t *uses,
                              ms_table *table, ms_column *column);
