#include "search/formulas/checkpoint.h"

#include "base/file.h"
#include "base/random.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* These hashes are part of the format: they depend on neither byte order nor the order of an enum,
 * and what goes into them must never change. */

static uint64_t hash_integer(uint64_t hash, uint64_t value)
{
    unsigned char bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(value >> (8 * i));
    return ms_hash(hash, bytes, sizeof bytes);
}

static uint64_t hash_column(uint64_t hash, const ms_column *column, size_t count)
{
    count = ms_column_has_values(column) ? count : 0;
    for (size_t i = 0; i < count; i++) {
        const double value = ms_column_at(column, i);
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        hash = hash_integer(hash, bits);
    }
    return hash_integer(hash, count);
}

static uint64_t hash_numbers(uint64_t hash, const double *values, size_t count)
{
    return hash_column(hash, &(ms_column){.values = values}, count);
}

static uint64_t hash_word(uint64_t hash, const char *word)
{
    return ms_hash(hash, word, strlen(word) + 1);
}

static uint64_t hash_data(const ms_data *data)
{
    uint64_t hash = hash_numbers(0, data->y, data->count);
    hash = hash_numbers(hash, data->weights, data->count);
    return hash_numbers(hash, data->offset, data->count);
}

static uint64_t hash_options(const ms_options *options, const ms_search_plan *plan)
{
    const ms_data *data = plan->request->data;
    uint64_t hash =
        hash_word(hash_word(0, data->likelihood.family->name), data->likelihood.link->name);
    hash = hash_numbers(hash, &data->likelihood.known_variance, 1);
    for (size_t j = 0; j < data->likelihood.family->noise_count; j++)
        if (data->likelihood.fixed[j])
            hash = hash_numbers(hash_integer(hash, j), &data->likelihood.noise[j], 1);
    hash = hash_word(hash, plan->criterion->name);
    hash = hash_integer(hash, (uint64_t)options->seed);
    hash = hash_integer(hash, (uint64_t)options->starts);
    bool whole_alphabet = options->alphabet == MS_ALPHABET_ALL;
    return hash_integer(hash,
                        whole_alphabet ? data->available_operators + data->available_variables : 0);
}

static uint64_t hash_search(const ms_search_plan *plan)
{
    const ms_grammar *grammar = plan->grammar;
    uint64_t hash = 0;
    for (ms_op op = 0; op < MS_OP_COUNT; op++)
        hash += grammar->operators >> op & 1 ? hash_word(0, ms_op_name(op)) : 0;
    if (plan->request->data->likelihood.propagates_sigma && plan->left->kind != MS_TRANSFORM_PLAIN)
        hash = hash_word(hash, "response");
    hash = hash_integer(hash_integer(hash, plan->size), plan->keep);
    for (size_t v = 0; v < grammar->variable_count; v++)
        hash = hash_word(hash, plan->request->data->table->columns[grammar->columns[v]].name);
    for (size_t i = 0; i < plan->left->expr.count; i++) {
        const ms_node *node = &plan->left->expr.nodes[i];
        if (ms_op_arity(node->op) > 0 || node->op == MS_OP_PI)
            hash = hash_word(hash, ms_op_name(node->op));
        else
            hash = hash_numbers(hash, &node->value, node->op == MS_OP_NUMBER);
    }
    for (size_t i = 0; i < plan->request->rows.count; i++)
        hash = hash_integer(hash, ms_rows_at(plan->request->rows, i));
    return hash;
}

static uint64_t hash_variables(const ms_search_plan *plan)
{
    const ms_data *data = plan->request->data;
    uint64_t hash = 0;
    for (size_t v = 0; v < plan->grammar->variable_count; v++)
        hash = hash_column(hash, &data->table->columns[plan->grammar->columns[v]], data->count);
    return hash;
}

/* A missing file reads as empty. */
static ms_status read_file(ms_task *task, const char *path, ms_text *text)
{
    ms_file_target target;
    MS_TRY(ms_file_find_target(task, path, false, &target));
    if (target.is_open)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "a checkpoint is read back and replaced, which %s cannot be; give "
                       "--checkpoint a file",
                       path);
    FILE *file = fopen(path, "rb");
    if (!file)
        return errno == ENOENT ? MODSEL_OK : ms_fail_file(task, "read", path, errno);
    char block[1 << 14];
    size_t size;
    while (text->size <= MS_CHECKPOINT_MAX_BYTES && text->status == MODSEL_OK &&
           (size = fread(block, 1, sizeof block, file)) > 0)
        ms_text_append(text, block, size);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    if (error)
        return ms_fail_file(task, "read", path, error);
    if (text->size > MS_CHECKPOINT_MAX_BYTES)
        return ms_fail(
            task, MODSEL_ERROR_LIMIT,
            "%s is over 1 GiB, the limit for a checkpoint; give --checkpoint another file", path);
    return ms_text_finish(text, task);
}

static bool writes_files(const ms_task *task)
{
    const modsel_executor *executor = &task->runtime->callbacks.executor;
    return !executor->claim || executor->writes_files;
}

/* The reading process broadcasts one extra byte, so that zero bytes signal its failure. */
static ms_status read_for_all(ms_task *task, const char *path, ms_text *text)
{
    const ms_callbacks *callbacks = &task->runtime->callbacks;
    ms_status status = writes_files(task) ? read_file(task, path, text) : MODSEL_OK;
    if (!callbacks->executor.claim)
        return status;
    size_t own_size = writes_files(task) && status == MODSEL_OK ? text->size + 1 : 0;
    const void *all = NULL;
    size_t size = 0;
    int failure = callbacks->executor.exchange(callbacks->executor_user, ms_text_string(text),
                                               own_size, &all, &size);
    MS_TRY(status);
    if (failure || size == 0)
        return ms_fail(task, MODSEL_ERROR_IO, "lost contact with the other processes");
    if (!writes_files(task))
        ms_text_append(text, all, size - 1);
    return ms_text_finish(text, task);
}

static ms_status refuse(ms_task *task, const char *path, const char *difference)
{
    return ms_fail(
        task, MODSEL_ERROR_DATA,
        "the checkpoint %s belongs to a run with %s; repeat that run, or delete the file "
        "or name another to start afresh",
        path, difference);
}

static ms_status check_search(ms_task *task, const char *path, const ms_search_plan *plan,
                              const ms_saved_search *search)
{
    if (search->variables != hash_variables(plan))
        return refuse(task, path, "other data");
    bool sound = search->position.size >= 1 && search->position.size <= plan->size + 1;
    for (size_t i = 0; i < search->count; i++)
        sound &= search->items[i].tree.size <= plan->size &&
                 ms_tree_valid(&search->items[i].tree, plan->grammar);
    if (!sound)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "the checkpoint %s does not fit its own search; delete it to start again",
                       path);
    return MODSEL_OK;
}

ms_status ms_checkpoint_open(ms_checkpoint *checkpoint, ms_task *task, const ms_search_plan *plan,
                             ms_arena *arena)
{
    const char *path = task->depth == 0 ? task->options->checkpoint : NULL;
    *checkpoint = (ms_checkpoint){.path = path};
    if (!path)
        return MODSEL_OK;
    MS_TEXT(text);
    MS_TRY(read_for_all(task, path, &text));
    ms_saved_run *run = &checkpoint->run;
    const ms_saved_run wanted = {.data = hash_data(plan->request->data),
                                 .options = hash_options(task->options, plan)};
    *run = wanted;
    if (text.size > 0)
        MS_TRY(ms_saved_run_read(task, path, text.bytes, text.size, arena, run));
    if (run->data != wanted.data)
        return refuse(task, path, "other data (response, rows, sigma, weights or offset)");
    if (run->options != wanted.options)
        return refuse(task, path,
                      "other options (--family, --link, --sigma, --by, --alphabet, --seed or "
                      "--starts)");

    uint64_t key = hash_search(plan);
    for (size_t i = 0; i < run->count; i++) {
        if (run->items[i].key != key)
            continue;
        checkpoint->own = &run->items[i];
        checkpoint->resumed = true;
        return check_search(task, path, plan, checkpoint->own);
    }
    ms_saved_search fresh = {.key = key, .variables = hash_variables(plan), .position.size = 1};
    MS_PUSH(task, arena, run, fresh);
    checkpoint->own = &run->items[run->count - 1];
    return MODSEL_OK;
}

static ms_status write_run(ms_task *task, const void *run, ms_text *out)
{
    MS_TEXT(full);
    ms_saved_run_write(run, &full);
    MS_TRY(ms_text_finish(&full, task));
    ms_text_append(out, full.bytes, full.size);
    return MODSEL_OK;
}

ms_status ms_checkpoint_save(const ms_checkpoint *checkpoint, ms_task *task)
{
    if (!checkpoint->path || !writes_files(task))
        return MODSEL_OK;
    return ms_file_replace(task, checkpoint->path, write_run, &checkpoint->run);
}
