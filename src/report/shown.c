#include "report/shown.h"

#include <math.h>
#include <string.h>

ms_status ms_shown_make(ms_task *task, const ms_result *result, size_t max_count, ms_arena *arena,
                        ms_shown *shown)
{
    const ms_ranking *ranking = &result->ranking;
    size_t top = ms_result_top(result, MS_ROWS_SHOWN);
    top = top < max_count ? top : max_count;
    *shown =
        (ms_shown){.count = top + (ranking->selected && ranking->selected >= ranking->rows + top)};
    MS_ALLOC(task, arena, shown->items, shown->count);
    for (size_t i = 0; i < shown->count; i++) {
        ms_shown_row *item = &shown->items[i];
        item->row = i < top ? &ranking->rows[i] : ranking->selected;
        MS_TRY(ms_task_poll(task));
        MS_TRY(ms_ranking_result(task, ranking, item->row, arena, &item->model));
        if (item->row == ms_detailed_row(ranking))
            shown->chosen = *item;
    }
    return MODSEL_OK;
}

bool ms_duplicates(const ms_ranking *ranking, const ms_ranking_row *row, const ms_ranking_row *of)
{
    bool procedures_differ = ms_criterion_repeats_search(ranking->criteria[ranking->by], true) &&
                             (row->scores_search || of->scores_search);
    return row->same_as && strcmp(row->same_as, of->name) == 0 && !procedures_differ;
}

ms_status ms_shown_make_distinct(ms_task *task, const ms_ranking *ranking, size_t max_count,
                                 ms_arena *arena, ms_shown *shown, size_t *merged)
{
    ms_ranking_row *copies;
    max_count = max_count < ranking->row_count ? max_count : ranking->row_count;
    *shown = (ms_shown){0};
    *merged = 0;
    bool has_runner_up = false;
    MS_ALLOC(task, arena, shown->items, max_count + 1);
    MS_ALLOC(task, arena, copies, max_count + 1);
    for (size_t i = 0; i < ranking->row_count; i++) {
        const ms_ranking_row *row = &ranking->rows[i];
        const bool is_chosen = row == ms_detailed_row(ranking);
        /* The verdict names the runner-up, even if it is another procedure for the same fit. */
        const bool is_runner_up =
            i > 0 && !has_runner_up && !ms_duplicates(ranking, row, ranking->rows);
        has_runner_up |= is_runner_up;
        /* Users look for the models that they gave. */
        const bool is_given = !ranking->is_line_up && row->search_size == 0;
        const bool keeps_row =
            is_chosen || ((is_runner_up || is_given) && shown->count < max_count);
        size_t original = row->same_as && !keeps_row ? 0 : shown->count;
        while (original < shown->count && strcmp(copies[original].name, row->same_as) != 0)
            original++;
        if (original < shown->count) {
            copies[original].weight += row->weight;
            copies[original].posterior += row->posterior;
            copies[original].in_set |= row->in_set;
            ++*merged;
        } else if (is_chosen || shown->count < max_count) {
            ms_shown_row *item = &shown->items[shown->count];
            copies[shown->count] = *row;
            item->row = &copies[shown->count++];
            MS_TRY(ms_task_poll(task));
            MS_TRY(ms_ranking_result(task, ranking, row, arena, &item->model));
            if (is_chosen)
                shown->chosen = *item;
        }
    }
    return MODSEL_OK;
}

/* Whether the first `length` bytes of the text are the name, or have it as their right side. */
static bool is_named_by(const char *text, size_t length, const char *name)
{
    if (strlen(name) > length)
        return false;
    const char *end = text + length - strlen(name);
    bool is_right_side = end >= text + 2 && (end[-2] == '=' || end[-2] == '~');
    return strncmp(end, name, strlen(name)) == 0 && (end == text || is_right_side);
}

bool ms_has_label(ms_shown_row shown)
{
    const char *name = shown.row->name, *text = shown.model->text;
    if (!text || is_named_by(text, strlen(text), name))
        return false;
    /* A search or the recheck adds a clause to the text, and not to the name. */
    const char *clause = strstr(text, " with ");
    return !clause || !is_named_by(text, (size_t)(clause - text), name);
}

void ms_add_model_name(const char *name, ms_text *out)
{
    bool bare = !strpbrk(name, " ,.+*/(") && !strchr("0123456789-", name[0]);
    ms_text_printf(out, bare ? "%s" : "'%s'", name);
}

void ms_add_search_label(const ms_ranking_row *row, ms_text *out)
{
    if (row->scores_search)
        ms_text_printf(out, "best of size %zu: ", row->search_size);
}

void ms_explain_search_label(const ms_ranking *ranking, const ms_shown *shown, ms_text *out)
{
    bool labelled = false;
    for (size_t i = 0; i < shown->count; i++)
        labelled |= shown->items[i].row->scores_search;
    for (size_t c = 0; labelled && c < ranking->criterion_count; c++)
        if (ms_criterion_repeats_search(ranking->criteria[c], c == ranking->by))
            ms_text_printf(out,
                           "For a best of size N, %s scores the procedure of searching afresh and "
                           "taking the best of that size; the model named is its choice on all "
                           "the rows. ",
                           ranking->criteria[c]->name);
}

const char *ms_same_as_words(const ms_ranking *ranking, const ms_ranking_row *row)
{
    const ms_ranking_row *original = ranking->rows;
    while (original < row && strcmp(original->name, row->same_as) != 0)
        original++;
    return row->scores_search || original->scores_search
               ? "another procedure, which on all the rows ends at the curve of"
               : "the same fit as";
}

ms_grid_kind ms_score_kind(const ms_criterion *criterion)
{
    bool logarithmic = criterion->scale == MS_SCALE_DEVIANCE || criterion->scale == MS_SCALE_NATS;
    return logarithmic ? MS_GRID_SCORE : MS_GRID_MEASURE;
}

const char *ms_importance_weight(const ms_ranking *ranking)
{
    return ranking->importance_by == ranking->criteria[ranking->by] ? "weight" : "BIC weight";
}

ms_status ms_leading_terms(ms_task *task, const ms_ranking *ranking, size_t max_count,
                           ms_importance *terms, size_t *count)
{
    MS_SCRATCH(scratch);
    double *weights;
    size_t *indices;
    MS_ALLOC(task, &scratch, weights, ranking->importance_count);
    MS_ALLOC(task, &scratch, indices, max_count);
    for (size_t i = 0; i < ranking->importance_count; i++)
        weights[i] = ranking->importance[i].weight;
    *count = ms_pick_largest(ranking->importance_count, weights, max_count, indices);
    for (size_t i = 0; i < *count; i++)
        terms[i] = ranking->importance[indices[i]];
    return MODSEL_OK;
}

size_t ms_pick_largest(size_t count, const double *values, size_t max_count, size_t *best)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        size_t position = found < max_count ? found++ : max_count;
        for (; position > 0 && values[i] > values[best[position - 1]]; position--)
            if (position < max_count)
                best[position] = best[position - 1];
        if (position < max_count)
            best[position] = i;
    }
    return found;
}

int ms_text_length_shown(const ms_model_result *model)
{
    const char *where = strstr(model->text, " where ");
    bool only_starts = where && !strpbrk(where, "<>~:`");
    return (int)(only_starts && model->fit.parameter_count > 0 ? (size_t)(where - model->text)
                                                               : strlen(model->text));
}
