/* Whatever is read as a checkpoint must be written back as text that reads the same. */
#include "base/random.h"
#include "search/formulas/checkpoint_format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool rewrite(ms_task *task, const char *text, size_t size, ms_text *out)
{
    MS_SCRATCH(arena);
    ms_saved_run run;
    if (ms_saved_run_read(task, "input", text, size, &arena, &run) != MODSEL_OK)
        return false;
    const ms_grammar grammar = {.operators = ms_op_bit(MS_OP_PAIR) - ms_op_bit(MS_OP_NEG),
                                .variable_count = 2};
    for (size_t s = 0; s < run.count; s++)
        for (size_t i = 0; i < run.items[s].count; i++)
            (void)ms_tree_valid(&run.items[s].items[i].tree, &grammar);
    ms_saved_run_write(&run, out);
    return true;
}

static void check(ms_task *task, const char *text, size_t size)
{
    MS_TEXT(first);
    MS_TEXT(second);
    if (rewrite(task, text, size, &first) && (!rewrite(task, first.bytes, first.size, &second) ||
                                              strcmp(first.bytes, second.bytes) != 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    ms_options options = ms_options_default();
    ms_runtime runtime = {0};
    ms_task task;
    ms_task_init(&task, &runtime, &options);
    check(&task, (const char *)bytes, size);

    /* A fuzzer would never guess the checksum, behind which most of the reader lies. */
    MS_TEXT(sealed);
    ms_text_add(&sealed, "modsel-checkpoint 1\nrun 0 0\nsearch 0 0 1 0 0 0\n");
    ms_text_append(&sealed, bytes, size);
    ms_text_printf(&sealed, "end %016" PRIx64 "\n", ms_hash(0, sealed.bytes, sealed.size));
    check(&task, ms_text_string(&sealed), sealed.size);
    return 0;
}
