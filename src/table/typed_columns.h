/* Columns that a caller holds with their own types, and that come to mean what a file's would. */
#pragma once

#include "table/table.h"

/* Dates, times of day or durations, where MODSEL_NO_TICKS is missing. */
ms_status ms_table_add_ticks(ms_task *task, ms_table *table, const char *name, ms_column_kind kind,
                             const int64_t *ticks, int64_t ticks_per_second);

/* As ms_table_add_text(), but dates, times and durations are recognised as they are in a file. */
ms_status ms_table_add_cells(ms_task *task, ms_table *table, const char *name,
                             const char *const *cells);

/* A factor that keeps the order of `levels`. A negative code, or a NULL level, is missing. */
ms_status ms_table_add_codes(ms_task *task, ms_table *table, const char *name, const int32_t *codes,
                             const char *const *levels, size_t level_count);
