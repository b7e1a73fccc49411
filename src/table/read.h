/* Reading a delimited file: which records are rows of the table. */
#pragma once

#include "table/records.h"
#include "table/table.h"

/* As ms_table_read(), from records that have just been opened. */
ms_status ms_table_from_records(ms_records *records, ms_table *table);
