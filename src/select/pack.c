#include "select/pack.h"

#include <math.h>
#include <string.h>

/* One walk over the record serves both directions, so that they cannot drift apart. When packing it
 * only reads; when unpacking it fills a zeroed record. */
typedef struct channel {
    ms_text *out; /* NULL when unpacking */
    const char *in;
    ms_arena *arena;
    bool out_of_memory;
} channel;

/* A number is one byte where it is small and whole, or NaN; else a byte and its own eight. */
enum { TAG_NAN = 254, TAG_FULL = 255 };

static void carry_bytes(channel *via, const void *bytes, size_t size)
{
    if (via->out) {
        ms_text_append(via->out, bytes, size);
        return;
    }
    if (via->out_of_memory) /* a list was skipped, so the bytes are out of step */
        return;
    memcpy((void *)bytes, via->in, size);
    via->in += size;
}

static void carry_number(channel *via, const double *number)
{
    double value = *number;
    bool small = !signbit(value) && value < TAG_NAN && value == (uint8_t)value;
    uint8_t tag = small ? (uint8_t)value : isnan(value) ? TAG_NAN : TAG_FULL;
    carry_bytes(via, &tag, 1);
    if (tag == TAG_FULL)
        carry_bytes(via, number, sizeof *number);
    else if (!via->out)
        *(double *)number = tag == TAG_NAN ? NAN : (double)tag;
}

/* Returns the count that was packed. */
static size_t carried_count(channel *via, size_t count)
{
    double number = (double)count;
    carry_number(via, &number);
    return (size_t)number;
}

static void carry_count(channel *via, const size_t *count)
{
    size_t carried = carried_count(via, *count);
    if (!via->out)
        *(size_t *)count = carried;
}

static void carry_text(channel *via, const char *const *text)
{
    size_t size = carried_count(via, *text ? strlen(*text) + 1 : 0);
    if (size > 0 && via->out) {
        ms_text_append(via->out, *text, size);
    } else if (size > 0) {
        *(const char **)text = via->in;
        via->in += size;
    }
}

/* Makes room for a list when unpacking, and returns how many items there are to walk. */
static size_t open_list(channel *via, const void *pointer, const size_t *count, size_t size)
{
    void *items;
    memcpy((void *)&items, pointer, sizeof items);
    if (via->out)
        return carried_count(via, items ? *count : 0);
    carry_count(via, count);
    if (*count == 0)
        return 0;
    items = ms_arena_alloc(via->arena, *count, size);
    memcpy((void *)pointer, (const void *)&items, sizeof items);
    via->out_of_memory |= !items;
    return items ? *count : 0;
}

#define CARRY(via, field) carry_bytes(via, &(field), sizeof(field))

#define OPEN_LIST(via, items, count)                                                               \
    open_list(via, (const void *)&(items), &(count), sizeof(__typeof__(*(items))))

static void walk_fit(channel *via, const ms_fit *fit)
{
    const double *numbers[] = {
        &fit->df,         &fit->k,  &fit->nll,          &fit->deviance,
        &fit->dispersion, &fit->vc, &fit->interval_dof, &fit->structure.number_cost};
    const size_t *counts[] = {&fit->rows, &fit->columns, &fit->structure.nodes,
                              &fit->structure.variables};
    for (size_t i = 0; i < MS_COUNT_OF(numbers); i++)
        carry_number(via, numbers[i]);
    for (size_t i = 0; i < MS_COUNT_OF(counts); i++)
        carry_count(via, counts[i]);
    CARRY(via, fit->status);
    CARRY(via, fit->structure.operators);
    /* Bounds follow only where a flag says so, which keeps every record of format 1 readable. */
    enum { SHRUNKEN = 1, BOUNDED = 2 };
    uint8_t flags = (fit->shrunken ? SHRUNKEN : 0) | (fit->bound_count ? BOUNDED : 0);
    CARRY(via, flags);
    if (!via->out)
        ((ms_fit *)fit)->shrunken = flags & SHRUNKEN;
    for (size_t b = 0, end = flags & BOUNDED ? OPEN_LIST(via, fit->bounds, fit->bound_count) : 0;
         b < end; b++) {
        carry_number(via, &fit->bounds[b].lower);
        carry_number(via, &fit->bounds[b].upper);
    }
    CARRY(via, fit->picked_on_data);
    carry_text(via, &fit->message);
    for (size_t p = 0, end = OPEN_LIST(via, fit->parameters, fit->parameter_count); p < end; p++) {
        carry_text(via, &fit->parameters[p].name);
        carry_number(via, &fit->parameters[p].value);
        carry_number(via, &fit->parameters[p].se);
    }
    for (size_t w = 0, end = OPEN_LIST(via, fit->warnings.items, fit->warnings.count); w < end;
         w++) {
        carry_text(via, &fit->warnings.items[w].name);
        carry_text(via, &fit->warnings.items[w].message);
    }
}

static void walk_score(channel *via, const ms_score *score)
{
    carry_number(via, &score->value);
    carry_number(via, &score->se);
    carry_text(via, &score->unavailable);
    for (size_t part = 0; part < MS_SCORE_PARTS; part++)
        carry_number(via, &score->parts[part]);
    CARRY(via, score->basis);
    for (size_t u = 0, end = OPEN_LIST(via, score->unit_losses, score->unit_count); u < end; u++) {
        carry_number(via, &score->unit_losses[u]);
    }
}

static void walk(channel *via, const ms_judged *judged, size_t criterion_count)
{
    const ms_entry *entry = &judged->entry;
    CARRY(via, judged->fingerprint);
    CARRY(via, judged->is_formula);
    CARRY(via, judged->is_exact);
    carry_count(via, &judged->terms);
    carry_text(via, &entry->name);
    carry_text(via, &entry->text);
    carry_text(via, &entry->kind);
    for (size_t n = 0, end = OPEN_LIST(via, entry->data_names.items, entry->data_names.count);
         n < end; n++) {
        carry_text(via, &entry->data_names.items[n]);
    }
    for (size_t p = 0, end = OPEN_LIST(via, entry->posterior, entry->posterior_count); p < end;
         p++) {
        const ms_posterior_summary *summary = &entry->posterior[p];
        carry_text(via, &summary->name);
        carry_number(via, &summary->mean);
        carry_number(via, &summary->sd);
        carry_number(via, &summary->lower);
        carry_number(via, &summary->upper);
    }
    for (size_t c = 0, end = OPEN_LIST(via, entry->scores, criterion_count); c < end; c++) {
        walk_score(via, &entry->scores[c]);
    }
    walk_fit(via, &entry->fit);
}

void ms_judged_pack(const ms_judged *judged, size_t criterion_count, ms_text *bytes)
{
    walk(&(channel){.out = bytes}, judged, criterion_count);
}

ms_status ms_judged_unpack(ms_task *task, const char *bytes, ms_arena *arena, ms_judged *judged)
{
    *judged = (ms_judged){0};
    channel via = {.in = bytes, .arena = arena};
    walk(&via, judged, 0);
    MS_NEED(task, !via.out_of_memory);
    judged->scores = (ms_score *)judged->entry.scores;
    return MODSEL_OK;
}
