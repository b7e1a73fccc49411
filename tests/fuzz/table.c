/* Reads any bytes as a table, which the short ways must read as libcsv does, and as a file of
 * models. The first byte chooses the options. */
#include "support/table_digest.h"
#include "table/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const SEPARATORS[] = {NULL, NULL, ";", "space"};
    FILE *file = size > 0 ? tmpfile() : NULL;
    if (!file)
        return 0;
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    fwrite(data + 1, 1, size - 1, file);
    rewind(file);

    ms_options options = ms_options_default();
    options.threads = 1;
    options.separator = SEPARATORS[data[0] & 3];
    options.decimal = data[0] & 4 ? "," : NULL;
    options.encoding = data[0] & 8 ? "utf-16" : NULL;
    options.skip_rows = data[0] & 16 ? 1 : -1;
    const char *names[] = {"x", "y", "z"};
    if (data[0] & 32)
        options.columns = (ms_names){.items = names, .count = 1 + size % 3};
    if (data[0] & 64)
        options.max_rows = 1 + data[size - 1];
    if (data[0] & 128)
        options.date_order = (ms_date_order)(MS_DATE_ORDER_DMY + size % 3);
    ms_runtime runtime;
    ms_task task;
    ms_task_init(&task, &runtime, &options);

    uint64_t wanted, found;
    table_digest(&task, path, true, &wanted);
    lseek(fileno(file), 0, SEEK_SET);
    table_digest(&task, path, false, &found);
    if (found != wanted)
        abort();

    MS_SCRATCH(arena);
    char *text;
    size_t text_size;
    lseek(fileno(file), 0, SEEK_SET);
    ms_text_file_read(&task, path, (ms_encoding){options.encoding, "--encoding"}, &arena, &text,
                      &text_size);
    fclose(file);
    return 0;
}
