#include "support/table_digest.h"

#include "base/random.h"
#include "table/read.h"

#include <math.h>
#include <stdlib.h>

static void add_text(void *user, const char *text)
{
    uint64_t *digest = user;
    *digest = ms_hash(*digest, text, text ? strlen(text) + 1 : 0);
}

static void add_table(const ms_table *table, uint64_t *digest)
{
    for (size_t j = 0; j < table->column_count; j++) {
        const ms_column *column = &table->columns[j];
        add_text(digest, column->name);
        add_text(digest, column->error);
        for (size_t i = 0; i < table->row_count; i++) {
            double value = column->values[i];
            if (isinf(value) || (column->levels && value >= (double)column->level_count))
                abort();
            *digest = ms_hash(*digest, &value, isnan(value) ? 0 : sizeof value);
        }
        for (size_t level = 0; level < column->level_count; level++) {
            if (level > 0 && strcmp(column->levels[level - 1], column->levels[level]) >= 0)
                abort();
            add_text(digest, column->levels[level]);
        }
    }
}

ms_status table_digest(ms_task *task, const char *path, bool only_libcsv, uint64_t *digest)
{
    MS_SCRATCH(scratch);
    ms_records records;
    ms_table table = {0}, doubled;
    *digest = 0;
    task->runtime->callbacks = (ms_callbacks){.note = add_text, .note_user = digest};
    ms_status status = ms_records_open(task, path, &records);
    records.only_libcsv = only_libcsv;
    if (status == MODSEL_OK)
        status = ms_table_from_records(&records, &table);
    if (status == MODSEL_OK)
        status = ms_table_stack(task, &table, &table, &scratch, &doubled);
    if (status == MODSEL_OK) {
        add_table(&table, digest);
        add_table(&doubled, digest);
    } else {
        add_text(digest, task->message);
    }
    ms_table_free(&table);
    ms_records_close(&records);
    task->runtime->callbacks = (ms_callbacks){0};
    return status;
}
