#include "select/pack.h"

#include <math.h>
#include <string.h>

/* One traversal both encodes and decodes, so that the two cannot disagree. Encoding only reads the
 * record, and decoding fills a zeroed one. */
typedef struct archive {
    ms_text *out; /* NULL when unpacking */
    const char *in;
    ms_arena *arena;
    bool out_of_memory;
} archive;

/* A small integer or NaN takes one byte. Any other number takes a tag and eight bytes. */
enum { TAG_NAN = 254, TAG_FULL = 255 };

static void transfer_bytes(archive *io, const void *bytes, size_t size)
{
    if (io->out) {
        ms_text_append(io->out, bytes, size);
        return;
    }
    if (io->out_of_memory) /* a list was skipped, so the bytes are out of step */
        return;
    memcpy((void *)bytes, io->in, size);
    io->in += size;
}

static void transfer_number(archive *io, const double *number)
{
    double value = *number;
    bool small = !signbit(value) && value < TAG_NAN && value == (uint8_t)value;
    uint8_t tag = small ? (uint8_t)value : isnan(value) ? TAG_NAN : TAG_FULL;
    transfer_bytes(io, &tag, 1);
    if (tag == TAG_FULL)
        transfer_bytes(io, number, sizeof *number);
    else if (!io->out)
        *(double *)number = tag == TAG_NAN ? NAN : (double)tag;
}

/* Returns the count that was packed. */
static size_t transferred_count(archive *io, size_t count)
{
    double number = (double)count;
    transfer_number(io, &number);
    return (size_t)number;
}

static void transfer_count(archive *io, const size_t *count)
{
    size_t coded = transferred_count(io, *count);
    if (!io->out)
        *(size_t *)count = coded;
}

static void transfer_text(archive *io, const char *const *text)
{
    size_t size = transferred_count(io, *text ? strlen(*text) + 1 : 0);
    if (size > 0 && io->out) {
        ms_text_append(io->out, *text, size);
    } else if (size > 0) {
        *(const char **)text = io->in;
        io->in += size;
    }
}

/* Allocates a list when decoding, and returns the number of items to traverse. */
static size_t open_list(archive *io, const void *pointer, const size_t *count, size_t size)
{
    void *items;
    memcpy((void *)&items, pointer, sizeof items);
    if (io->out)
        return transferred_count(io, items ? *count : 0);
    transfer_count(io, count);
    if (*count == 0)
        return 0;
    items = ms_arena_alloc(io->arena, *count, size);
    memcpy((void *)pointer, (const void *)&items, sizeof items);
    io->out_of_memory |= !items;
    return items ? *count : 0;
}

#define TRANSFER(io, field) transfer_bytes(io, &(field), sizeof(field))

#define OPEN_LIST(io, items, count)                                                                \
    open_list(io, (const void *)&(items), &(count), sizeof(__typeof__(*(items))))

static void transfer_parameter(archive *io, const ms_parameter *parameter)
{
    transfer_text(io, &parameter->name);
    transfer_number(io, &parameter->value);
    transfer_number(io, &parameter->se);
}

static void transfer_fit(archive *io, const ms_fit *fit)
{
    const double *numbers[] = {
        &fit->df,         &fit->k,  &fit->nll,          &fit->deviance,
        &fit->dispersion, &fit->vc, &fit->interval_dof, &fit->structure.number_cost};
    const size_t *counts[] = {&fit->rows, &fit->columns, &fit->structure.nodes,
                              &fit->structure.variables};
    for (size_t i = 0; i < MS_COUNT_OF(numbers); i++)
        transfer_number(io, numbers[i]);
    for (size_t i = 0; i < MS_COUNT_OF(counts); i++)
        transfer_count(io, counts[i]);
    TRANSFER(io, fit->status);
    TRANSFER(io, fit->structure.operators);
    TRANSFER(io, fit->shrunken);
    TRANSFER(io, fit->picked_on_data);
    transfer_text(io, &fit->message);
    for (size_t b = 0, end = OPEN_LIST(io, fit->bounds, fit->bound_count); b < end; b++) {
        transfer_number(io, &fit->bounds[b].lower);
        transfer_number(io, &fit->bounds[b].upper);
    }
    for (size_t p = 0, end = OPEN_LIST(io, fit->parameters, fit->parameter_count); p < end; p++)
        transfer_parameter(io, &fit->parameters[p]);
    for (size_t s = 0, end = OPEN_LIST(io, fit->smooths, fit->smooth_count); s < end; s++) {
        transfer_text(io, &fit->smooths[s].name);
        transfer_count(io, &fit->smooths[s].knots);
        transfer_number(io, &fit->smooths[s].df);
    }
    for (size_t p = 0, end = OPEN_LIST(io, fit->noise, fit->noise_count); p < end; p++)
        transfer_parameter(io, &fit->noise[p]);
    for (size_t w = 0, end = OPEN_LIST(io, fit->warnings.items, fit->warnings.count); w < end;
         w++) {
        transfer_text(io, &fit->warnings.items[w].name);
        transfer_text(io, &fit->warnings.items[w].message);
    }
}

static void transfer_score(archive *io, const ms_score *score)
{
    transfer_number(io, &score->value);
    transfer_number(io, &score->se);
    transfer_text(io, &score->unavailable);
    for (size_t part = 0; part < MS_SCORE_PARTS; part++)
        transfer_number(io, &score->parts[part]);
    TRANSFER(io, score->basis);
    for (size_t u = 0, end = OPEN_LIST(io, score->unit_losses, score->unit_count); u < end; u++)
        transfer_number(io, &score->unit_losses[u]);
}

static void transfer_model(archive *io, const ms_scored *scored, size_t criterion_count)
{
    const ms_model_result *result = &scored->result;
    TRANSFER(io, scored->fingerprint);
    TRANSFER(io, scored->is_formula);
    TRANSFER(io, scored->is_exact);
    transfer_count(io, &scored->terms);
    transfer_text(io, &result->name);
    transfer_text(io, &result->text);
    transfer_text(io, &result->as_written);
    transfer_text(io, &result->kind);
    for (size_t n = 0, end = OPEN_LIST(io, result->data_names.items, result->data_names.count);
         n < end; n++)
        transfer_text(io, &result->data_names.items[n]);
    for (size_t p = 0, end = OPEN_LIST(io, result->posterior, result->posterior_count); p < end;
         p++) {
        const ms_posterior_summary *summary = &result->posterior[p];
        transfer_text(io, &summary->name);
        transfer_number(io, &summary->mean);
        transfer_number(io, &summary->sd);
        transfer_number(io, &summary->lower);
        transfer_number(io, &summary->upper);
    }
    for (size_t c = 0, end = OPEN_LIST(io, result->scores, criterion_count); c < end; c++)
        transfer_score(io, &result->scores[c]);
    transfer_fit(io, &result->fit);
}

void ms_scored_pack(const ms_scored *scored, size_t criterion_count, ms_text *bytes)
{
    transfer_model(&(archive){.out = bytes}, scored, criterion_count);
}

ms_status ms_scored_unpack(ms_task *task, const char *bytes, ms_arena *arena, ms_scored *scored)
{
    *scored = (ms_scored){0};
    archive io = {.in = bytes, .arena = arena};
    transfer_model(&io, scored, 0);
    MS_NEED(task, !io.out_of_memory);
    scored->scores = (ms_score *)scored->result.scores;
    return MODSEL_OK;
}
