/* Writes the result of rank on one screen: the verdict, the winner and a short table. */
#include "report/inference.h"
#include "report/ranking_table.h"
#include "report/sections.h"
#include "report/verdict.h"

#include <string.h>

/* The screen holds the notes too, which were printed during the run. */
enum { SCREEN_WIDTH = 100, SCREEN_LINES = 40, MAX_PAGE_LINES = 35, TERMS_SHOWN = 6 };

static const ms_ranking_symbols SYMBOLS = {"delta", "+/-", {{"", ""}, {"*", "*"}}, true};

typedef struct layout {
    size_t estimates;
    size_t rows;
    bool warns_of_all;
} layout;

/* The first that fits is used. The verdict and the winner's warnings are never cut. */
static const layout LAYOUTS[] = {{16, 8, true}, {12, 6, true}, {12, 6, false}, {10, 5, false},
                                 {8, 5, false}, {6, 4, false}, {4, 3, false}};

static size_t lines_available(const ms_ranking *ranking)
{
    size_t lines = 0;
    for (size_t i = 0; i < ranking->notes.count; i++) {
        const ms_warning *note = &ranking->notes.items[i];
        const size_t width = strlen("note: ") + ms_display_width(note->message);
        lines += strcmp(note->name, "line_up") == 0 ? 1 : (width + SCREEN_WIDTH - 1) / SCREEN_WIDTH;
    }
    return lines >= SCREEN_LINES                   ? 0
           : SCREEN_LINES - lines < MAX_PAGE_LINES ? SCREEN_LINES - lines
                                                   : MAX_PAGE_LINES;
}

static ms_status write_legend(ms_task *task, ms_page *page, const ms_ranking *ranking,
                              const ms_shown *shown, size_t merged, ms_ranking_legend legend)
{
    MS_TEXT(text);
    size_t unranked = ranking->row_count - ranking->ranked_count;
    bool has_search = false;
    for (size_t i = 0; i < shown->count; i++) {
        unranked -= shown->items[i].row->rank == 0;
        has_search |= shown->items[i].row->scores_search;
    }
    if (ranking->has_set && ranking->ranked_count > 0)
        ms_text_printf(&text, "* in the %g%% confidence set. ", 100 * ranking->options->level);
    if (legend.has_errors)
        ms_text_add(&text, "+/- is a standard error. ");
    if (has_search)
        ms_text_add(&text, "A best of size N is scored as a search, repeated in each fold. ");
    for (size_t i = 0; i < shown->count; i++)
        for (size_t j = 0; j < i; j++) {
            const ms_ranking_row *row = shown->items[i].row, *of = shown->items[j].row;
            if (row->rank > 0 && ms_duplicates(ranking, row, of))
                ms_text_printf(&text, "#%zu is the same fit as #%zu. ", row->rank, of->rank);
        }
    if (merged > 0)
        ms_text_printf(&text, "%zu duplicate%s merged, so ranks may skip. ", merged,
                       merged == 1 ? " is" : "s are");
    const size_t hidden = ranking->row_count - shown->count - merged;
    if (hidden > 0) {
        ms_text_printf(&text, "%zu more model%s not shown (see --top)", hidden,
                       hidden == 1 ? " is" : "s are");
        if (unranked > 0)
            ms_text_printf(&text, ", of which %zu could not be ranked", unranked);
        ms_text_add(&text, ". ");
    }
    if (text.size > 0)
        ms_page_footnote(page, "%.*s", (int)text.size - 1, text.bytes);
    return ms_text_finish(&text, task);
}

static ms_status write_importance_note(ms_task *task, ms_page *page, const ms_ranking *ranking)
{
    ms_importance terms[TERMS_SHOWN];
    size_t count;
    MS_TEXT(text);
    MS_TRY(ms_leading_terms(task, ranking, TERMS_SHOWN, terms, &count));
    for (size_t i = 0; i < count; i++)
        ms_text_printf(&text, "%s%s %.2f", i ? ", " : "", terms[i].name, terms[i].weight);
    if (count < ranking->importance_count)
        ms_text_printf(&text, " and %zu more", ranking->importance_count - count);
    ms_page_footnote(page, "Importance (summed %s): %s.", ms_importance_weight(ranking),
                     ms_text_string(&text));
    return ms_text_finish(&text, task);
}

static ms_status write_page(ms_task *task, const ms_result *result, layout limits, ms_text *out)
{
    const ms_ranking *ranking = &result->ranking;
    const bool is_line_up = ms_warnings_find(&ranking->notes, "line_up") != NULL;
    ms_page page = {.out = out, .style = MS_STYLE_TERMINAL, .width = SCREEN_WIDTH};
    MS_SCRATCH(scratch);
    MS_TEXT(text);
    ms_shown shown;
    size_t merged, left_out;
    MS_TRY(ms_shown_make_distinct(task, ranking, ms_result_top(result, limits.rows), &scratch,
                                  &shown, &merged));

    ms_verdict(result, true, &text);
    ms_page_paragraph(&page, "%s", ms_text_string(&text));
    if (ranking->selected)
        MS_TRY(ms_write_winner(task, &page, result, shown.chosen, limits.estimates));
    text.size = 0;
    ms_describe_run(result, true, &text);
    ms_page_heading(&page, "%s: %s", ms_response_name(ranking->data), ms_text_string(&text));
    if (shown.count > 0) {
        MS_GRID(grid, &page);
        ms_ranking_legend legend;
        MS_TRY(ms_write_ranking_table(task, ranking, &shown, &SYMBOLS, &grid, &legend));
        MS_TRY(write_legend(task, &page, ranking, &shown, merged, legend));
        /* Stability selection is asked for by name, so it gets a table. */
        if (ranking->importance_count > 0 && ranking->half_samples)
            MS_TRY(ms_write_importance(task, &page, ranking));
        else if (ranking->importance_count > 0 && !is_line_up)
            MS_TRY(write_importance_note(task, &page, ranking));
        ms_write_derived(&page, shown.items, shown.count, result->options.level);
    }
    if (ranking->nested)
        ms_write_nested(&page, ranking);
    /* Nobody typed the losers of a line-up, so their warnings call for no action. */
    const bool of_all = limits.warns_of_all && !is_line_up;
    MS_TRY(ms_write_main_warnings(task, &page, ranking, &shown, of_all, &left_out));
    ms_page_paragraph(&page, "--verbose gives the rest%s.",
                      left_out > 0 ? ", with warnings on the other models" : "");
    return ms_text_finish(&text, task);
}

ms_status ms_write_summary(ms_task *task, const ms_result *result, ms_text *out)
{
    /* The rows that --top and stability selection ask for do not crowd out the rest. */
    const size_t shares = result->ranking.half_samples ? result->ranking.importance_count : 0;
    const size_t available =
        lines_available(&result->ranking) + (shares < MS_TERMS_LISTED ? shares : MS_TERMS_LISTED);
    const size_t asked = ms_result_top(result, 0);
    MS_TEXT(page);
    for (size_t i = 0; i < MS_COUNT_OF(LAYOUTS); i++) {
        page.size = 0;
        MS_TRY(write_page(task, result, LAYOUTS[i], &page));
        MS_TRY(ms_text_finish(&page, task));
        size_t lines = 0;
        for (size_t at = 0; at < page.size; at++)
            lines += page.bytes[at] == '\n';
        if (lines <= available + (asked > LAYOUTS[i].rows ? asked - LAYOUTS[i].rows : 0))
            break;
    }
    ms_text_append(out, page.bytes, page.size);
    return MODSEL_OK;
}
