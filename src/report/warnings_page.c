/* Writes the warnings of a ranking, grouping the models that share one. */
#include "report/sections.h"

#include <string.h>

enum { MAX_NAMES = 6, MAX_WORDINGS = 3, WIDEST_NAME = 24 };

/* With fewer rows a parameter, the residuals say too little about the noise to trust a score. */
static const double SCANT_ROWS_PER_DF = 3;

typedef struct diagnostic {
    const char *topic; /* Many diagnostics on one topic are merged. */
    const char *message;
    size_t model; /* an index into the rows shown */
    bool is_written;
    bool is_failure; /* the fit failed, or the ranking criterion has no score */
} diagnostic;

typedef MS_LIST(diagnostic) diagnostic_list;

/* Makes one diagnostic for all the criteria that are unavailable for the same reason. */
static ms_status gather_unavailable(ms_task *task, const ms_ranking *ranking,
                                    const ms_score *scores, size_t model, bool is_brief,
                                    ms_arena *arena, diagnostic_list *list)
{
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const char *reason = scores[c].unavailable;
        MS_TEXT(topic);
        for (size_t other = 0; reason && other < ranking->criterion_count; other++) {
            if (!scores[other].unavailable || strcmp(scores[other].unavailable, reason) != 0)
                continue;
            if (other < c)
                break;
            ms_text_printf(&topic, "%s%s", topic.size ? ", " : "no ",
                           ranking->criteria[other]->name);
        }
        const char *unranked = scores[ranking->by].unavailable;
        diagnostic item = {.model = model,
                           .is_failure = reason && unranked && strcmp(reason, unranked) == 0};
        MS_TRY(ms_text_keep(&topic, task, arena, &item.topic));
        if (topic.size == 0 ||
            (is_brief && !item.is_failure && ranking->options->criteria.count == 0))
            continue;
        MS_NEED(task, item.message = ms_arena_printf(arena, "%s: %s", item.topic, reason));
        MS_PUSH(task, arena, list, item);
    }
    return MODSEL_OK;
}

/* Whether a warning is one that most runs have, and that does not bear on this verdict. */
static bool is_routine(const ms_ranking *ranking, const ms_shown *shown, size_t model,
                       const char *name)
{
    const ms_shown_row item = shown->items[model];
    const ms_fit *fit = &item.model->fit;
    if (strcmp(name, "few_rows") == 0)
        return item.row != shown->chosen.row || (double)fit->rows >= SCANT_ROWS_PER_DF * fit->df;
    /* The members of one search were all chosen alike, so the warning favours none of them. */
    bool is_one_search = true;
    for (size_t i = 0; i < shown->count; i++)
        is_one_search &= shown->items[i].row->candidate == item.row->candidate;
    return strcmp(name, "picked_on_data") == 0 && ranking->row_count > 1 &&
           (is_one_search || ms_criterion_holds_out(ranking->criteria[ranking->by]));
}

static ms_status gather(ms_task *task, const ms_ranking *ranking, const ms_shown *shown,
                        bool is_brief, ms_arena *arena, diagnostic_list *list)
{
    for (size_t i = 0; i < shown->count; i++) {
        const ms_fit *fit = &shown->items[i].model->fit;
        if (fit->status == MS_FIT_OK)
            continue;
        diagnostic item = {.model = i, .is_failure = true};
        item.topic = ms_fit_usable(fit) ? "not converged" : ms_fit_status_name(fit->status);
        item.message =
            fit->message ? ms_arena_printf(arena, "%s: %s", item.topic, fit->message) : item.topic;
        MS_NEED(task, item.message);
        MS_PUSH(task, arena, list, item);
    }
    for (size_t i = 0; i < shown->count; i++) {
        const ms_warnings *warnings = &shown->items[i].model->fit.warnings;
        for (size_t w = 0; w < warnings->count; w++) {
            diagnostic item = {.topic = warnings->items[w].name,
                               .message = warnings->items[w].message,
                               .model = i};
            if (ranking->options->verbose || !is_routine(ranking, shown, i, item.topic))
                MS_PUSH(task, arena, list, item);
        }
    }
    for (size_t i = 0; i < shown->count; i++) {
        const ms_model_result *model = shown->items[i].model;
        if (model->scores && ms_fit_usable(&model->fit))
            MS_TRY(gather_unavailable(task, ranking, model->scores, i, is_brief, arena, list));
    }
    return MODSEL_OK;
}

/* Names the models of the unwritten diagnostics with this topic and (unless NULL) message, and
 * marks those as written. Returns their count. */
static size_t name_models(diagnostic_list *list, const ms_shown *shown, const char *topic,
                          const char *message, ms_text *names)
{
    size_t count = 0;
    names->size = 0;
    for (diagnostic *item = list->items; item < list->items + list->count; item++) {
        if (item->is_written || strcmp(item->topic, topic) != 0 ||
            (message && strcmp(item->message, message) != 0))
            continue;
        const ms_ranking_row *row = shown->items[item->model].row;
        item->is_written = true;
        if (++count > MAX_NAMES)
            continue;
        ms_text_add(names, count > 1 ? ", " : "");
        if (row->rank > 0 && (ms_display_width(row->name) > WIDEST_NAME ||
                              strpbrk(row->name, " ,") || strchr("0123456789", row->name[0])))
            ms_text_printf(names, "#%zu", row->rank);
        else
            ms_text_add(names, row->name);
    }
    if (count > MAX_NAMES)
        ms_text_printf(names, " and %zu more", count - MAX_NAMES);
    return count;
}

static ms_status write_topic(ms_task *task, ms_page *page, diagnostic_list *list,
                             const ms_shown *shown, size_t first)
{
    MS_TEXT(names);
    MS_TEXT(others);
    const char *topic = list->items[first].topic;
    /* The wordings of few_rows differ only in a count that the table has too. */
    size_t wordings_left = strcmp(topic, "few_rows") == 0 ? 1 : MAX_WORDINGS;
    for (size_t i = first; i < list->count && wordings_left > 0; i++) {
        const diagnostic *item = &list->items[i];
        if (item->is_written || strcmp(item->topic, topic) != 0)
            continue;
        size_t count = name_models(list, shown, topic, item->message, &names);
        bool more = --wordings_left == 0 && name_models(list, shown, topic, NULL, &others) > 0;
        const char *subject = shown->count == 1       ? ""
                              : count == shown->count ? "all"
                                                      : ms_text_string(&names);
        ms_page_item(page, "%s%s%s%s%s%s", subject, *subject ? ": " : "", item->message,
                     more ? " (likewise " : "", ms_text_string(&others), more ? ")" : "");
    }
    MS_TRY(ms_text_finish(&names, task));
    return ms_text_finish(&others, task);
}

static ms_status write_list(ms_task *task, ms_page *page, const ms_ranking *ranking,
                            const ms_shown *shown, diagnostic_list *list)
{
    /* The verdict says how the criteria disagree. */
    const ms_warning *left_out = ms_warnings_find(&ranking->warnings, "criteria_disagree");
    if (list->count == 0 && ranking->warnings.count == (left_out != NULL))
        return MODSEL_OK;
    ms_page_heading(page, "Warnings");
    for (size_t w = 0; w < ranking->warnings.count; w++)
        if (&ranking->warnings.items[w] != left_out)
            ms_page_item(page, "%s", ranking->warnings.items[w].message);
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].is_written)
            MS_TRY(write_topic(task, page, list, shown, i));
    return MODSEL_OK;
}

ms_status ms_write_warnings(ms_task *task, ms_page *page, const ms_ranking *ranking,
                            const ms_shown *shown)
{
    MS_SCRATCH(scratch);
    diagnostic_list list = {0};
    MS_TRY(gather(task, ranking, shown, false, &scratch, &list));
    return write_list(task, page, ranking, shown, &list);
}

ms_status ms_write_main_warnings(ms_task *task, ms_page *page, const ms_ranking *ranking,
                                 const ms_shown *shown, bool of_all, size_t *left_out)
{
    MS_SCRATCH(scratch);
    diagnostic_list list = {0};
    MS_TRY(gather(task, ranking, shown, true, &scratch, &list));
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++)
        if (of_all || list.items[i].is_failure ||
            shown->items[list.items[i].model].row == shown->chosen.row)
            list.items[kept++] = list.items[i];
    *left_out = list.count - kept;
    list.count = kept;
    return write_list(task, page, ranking, shown, &list);
}
