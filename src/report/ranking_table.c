#include "report/ranking_table.h"

#include "report/noise.h"

#include <math.h>
#include <string.h>

enum { NOISE_DIGITS = 3 };

/* A smaller standard error of a score would print as 0.00. */
static const double MIN_PRINTED_ERROR = 0.005;
/* A posterior probability this close to the weight differs only by rounding error. */
static const double WEIGHT_TOLERANCE = 1e-9;

enum { TYPED_ROWS_SHOWN = 5 };

typedef enum { DF, SCORE, ERROR, DELTA, DELTA_ERROR, WEIGHT, POSTERIOR, QUANTITY_COUNT } quantity;

typedef struct column {
    quantity quantity;
    size_t criterion;
} column;

typedef struct table_builder {
    const ms_ranking *ranking;
    const ms_shown *shown;
    ms_grid *grid;
    column *columns;
    size_t count;
} table_builder;

static double read_cell(ms_shown_row shown, column spec)
{
    const ms_ranking_row *row = shown.row;
    double score = row->values[spec.criterion];
    bool has_error = shown.model->scores && isfinite(score);
    const double figures[QUANTITY_COUNT] = {
        [DF] = row->df,
        [SCORE] = score,
        [ERROR] = has_error ? shown.model->scores[spec.criterion].se : NAN,
        [DELTA] = row->delta,
        [DELTA_ERROR] = row->rank == 1 ? NAN : row->delta_se,
        [WEIGHT] = row->weight,
        [POSTERIOR] = row->posterior};
    return figures[spec.quantity];
}

static bool is_informative(ms_shown_row shown, column spec, ms_grid_kind kind)
{
    double value = read_cell(shown, spec);
    if (spec.quantity == ERROR)
        return value > (kind == MS_GRID_SCORE ? MIN_PRINTED_ERROR : 0);
    if (spec.quantity == POSTERIOR && fabs(value - shown.row->weight) < WEIGHT_TOLERANCE)
        return false;
    return isfinite(value);
}

/* Adds the column if it is informative in some row, and returns whether it did. */
static bool add_if_informative(table_builder *self, const char *title, ms_grid_kind kind,
                               column spec)
{
    bool wanted = spec.quantity == SCORE && spec.criterion == self->ranking->by;
    for (size_t i = 0; i < self->shown->count && !wanted; i++)
        wanted = is_informative(self->shown->items[i], spec, kind);
    if (wanted) {
        ms_grid_add_column(self->grid, title, kind);
        self->columns[self->count++] = spec;
    }
    return wanted;
}

/* Adds the columns, the ranking criterion's first. Returns whether any has standard errors. */
static bool add_columns(table_builder *self, const ms_ranking_symbols *symbols)
{
    const ms_ranking *ranking = self->ranking;
    bool has_errors = false;
    add_if_informative(self, "df", MS_GRID_COUNT, (column){DF, ranking->by});
    for (size_t step = 0; step < ranking->criterion_count; step++) {
        size_t c = step == 0 ? ranking->by : step - (step <= ranking->by);
        if (symbols->is_brief && c != ranking->by && ranking->options->criteria.count == 0 &&
            !ms_criterion_holds_out(ranking->criteria[c]))
            continue;
        ms_grid_kind kind = ms_score_kind(ranking->criteria[c]);
        add_if_informative(self, ranking->criteria[c]->name, kind, (column){SCORE, c});
        has_errors |= add_if_informative(self, symbols->error, kind, (column){ERROR, c});
        if (c == ranking->by) {
            add_if_informative(self, symbols->delta, kind, (column){DELTA, c});
            has_errors |= add_if_informative(self, symbols->error, kind, (column){DELTA_ERROR, c});
            add_if_informative(self, "weight", MS_GRID_PROPORTION, (column){WEIGHT, c});
            self->grid->lead_count = self->grid->columns.count;
        }
        if (c == ms_ranking_criterion_with(ranking, MS_MARGINAL_LIKELIHOOD))
            add_if_informative(self, "posterior", MS_GRID_PROPORTION, (column){POSTERIOR, c});
    }
    return has_errors;
}

static void describe_noise(const ms_ranking *ranking, const ms_fit *fit, bool is_brief,
                           ms_text *text)
{
    text->size = 0;
    /* The line-up's short table needs the room for its terms. */
    if (is_brief && ranking->is_line_up && ranking->data->mix.families &&
        fit->status != MS_FIT_INVALID) {
        ms_text_add(text, fit->likelihood.family->name);
        return;
    }
    ms_parameter sigma;
    size_t count;
    ms_reported_noise(fit, &sigma, &count);
    if (ranking->data->mix.families && fit->status != MS_FIT_INVALID)
        ms_text_printf(text, "%s%s", fit->likelihood.family->name, count > 0 ? ": " : "");
    ms_add_noise(fit, NOISE_DIGITS, text);
}

/* Leaves out a final `with family=...` that the noise column repeats, to keep room for the terms.
 */
static void add_name_without_family(const ms_ranking_row *row, ms_text *name)
{
    static const char CLAUSE[] = " with family=";
    const char *clause = strstr(row->name, CLAUSE);
    if (clause && row->likelihood &&
        strcmp(clause + strlen(CLAUSE), row->likelihood->family->name) == 0)
        ms_text_printf(name, "%.*s", (int)(clause - row->name), row->name);
    else
        ms_text_add(name, row->name);
}

ms_status ms_write_ranking_table(ms_task *task, const ms_ranking *ranking, const ms_shown *shown,
                                 const ms_ranking_symbols *symbols, ms_grid *grid,
                                 ms_ranking_legend *legend)
{
    table_builder self = {.ranking = ranking, .shown = shown, .grid = grid};
    MS_ALLOC(task, &grid->arena, self.columns, 2 * ranking->criterion_count + QUANTITY_COUNT);
    ms_grid_add_key(grid, "#", MS_GRID_COUNT);
    ms_grid_add_key(grid, "model", MS_GRID_TEXT);
    ms_grid_add_column(grid, "", MS_GRID_TEXT);
    *legend = (ms_ranking_legend){.has_errors = add_columns(&self, symbols)};
    bool has_noise = ranking->data->mix.noise;
    for (size_t i = 0; i < shown->count && !symbols->is_brief; i++)
        has_noise |= shown->items[i].model->fit.noise_count > 0;
    if (has_noise) {
        grid->list_column = grid->columns.count;
        ms_grid_add_column(grid, "noise", MS_GRID_TEXT);
    }
    MS_TEXT(name);
    MS_TEXT(noise);
    for (size_t i = 0; i < shown->count; i++) {
        const ms_ranking_row *row = shown->items[i].row;
        legend->has_front |= row->pareto;
        ms_grid_number(grid, row->rank > 0 ? (double)row->rank : NAN);
        name.size = 0;
        ms_add_search_label(row, &name);
        if (symbols->is_brief && has_noise && ranking->data->mix.families && row->rank > 0)
            add_name_without_family(row, &name);
        else
            ms_text_add(&name, row->name);
        ms_grid_text(grid, ms_text_string(&name));
        ms_grid_text(grid, symbols->marks[ranking->has_set && row->in_set][row->pareto]);
        for (size_t j = 0; j < self.count; j++)
            ms_grid_number(grid, read_cell(shown->items[i], self.columns[j]));
        if (has_noise) {
            describe_noise(ranking, &shown->items[i].model->fit, symbols->is_brief, &noise);
            ms_grid_text(grid, noise.size > 0 ? noise.bytes : "");
        }
    }
    ms_grid_finish(grid);
    MS_TRY(ms_text_finish(&noise, task));
    return ms_text_finish(&name, task);
}

ms_status ms_write_typed_table(ms_task *task, ms_page *page, const ms_result *result,
                               const ms_ranking_symbols *symbols)
{
    if (!result->checking.recheck)
        return MODSEL_OK;
    ms_result typed = ms_result_as_typed(result);
    const ms_ranking_symbols unmarked = {
        symbols->delta, symbols->error, {{"", ""}, {"", ""}}, false};
    MS_SCRATCH(scratch);
    ms_shown shown;
    ms_ranking_legend legend;
    MS_TRY(ms_shown_make(task, &typed, TYPED_ROWS_SHOWN, &scratch, &shown));
    ms_page_heading(page, "As typed, before the recheck");
    MS_GRID(grid, page);
    return ms_write_ranking_table(task, &typed.ranking, &shown, &unmarked, &grid, &legend);
}
