/* Writes a ranking as CSV: one line for each model, with the names that JSON uses. */
#include "report/grid.h"
#include "report/noise.h"
#include "report/result_access.h"
#include "report/writers.h"

#include <math.h>
#include <stdio.h>

typedef struct writer {
    ms_grid *grid;
    const ms_ranking *ranking;
    bool is_header; /* put_row() then adds the columns' titles instead of their values. */
} writer;

static void put_number(writer *self, const char *title, double value)
{
    if (self->is_header)
        ms_grid_add_column(self->grid, title, MS_GRID_ESTIMATE);
    else
        ms_grid_number(self->grid, value);
}

static void put_text(writer *self, const char *title, const char *text)
{
    if (self->is_header)
        ms_grid_add_column(self->grid, title, MS_GRID_TEXT);
    else
        ms_grid_text(self->grid, text);
}

static void put_flag(writer *self, const char *title, bool exists, bool value)
{
    put_text(self, title, !exists ? NULL : value ? "true" : "false");
}

static void put_scores(writer *self, const ms_ranking_row *row, const ms_score *scores)
{
    for (size_t c = 0; c < self->ranking->criterion_count; c++) {
        const ms_criterion *criterion = self->ranking->criteria[c];
        bool exists = scores && isfinite(row->values[c]);
        char title[64] = "";
        put_number(self, criterion->name, exists ? row->values[c] : NAN);
        if (self->is_header)
            snprintf(title, sizeof title, "%s_se", criterion->name);
        /* The criterion decides this, since the columns must not depend on the data. */
        if (criterion->scale == MS_SCALE_LOSS || ms_criterion_has(criterion, MS_MONTE_CARLO))
            put_number(self, title, exists ? scores[c].se : NAN);
        for (size_t part = 0; part < MS_SCORE_PARTS && criterion->part_names[part]; part++) {
            if (self->is_header)
                snprintf(title, sizeof title, "%s_%s", criterion->name,
                         criterion->part_names[part]);
            put_number(self, title, exists ? scores[c].parts[part] : NAN);
        }
    }
}

static ms_status put_lists(ms_task *task, writer *self, const ms_model_result *model)
{
    const ms_fit *fit = &model->fit;
    MS_TEXT(text);
    for (size_t i = 0; i < model->data_names.count; i++)
        ms_text_printf(&text, "%s%s", i ? ", " : "", model->data_names.items[i]);
    put_text(self, "variables", ms_text_string(&text));
    text.size = 0;
    for (size_t i = 0; i < fit->parameter_count; i++) {
        ms_text_printf(&text, "%s%s=", i ? ", " : "", fit->parameters[i].name);
        if (isfinite(fit->parameters[i].value))
            ms_text_number(&text, fit->parameters[i].value);
    }
    put_text(self, "parameters", ms_text_string(&text));
    text.size = 0;
    for (size_t i = 0; i < fit->warnings.count; i++)
        ms_text_printf(&text, "%s%s", i ? " " : "", fit->warnings.items[i].name);
    put_text(self, "warnings", ms_text_string(&text));
    return ms_text_finish(&text, task);
}

/* A run of several families has both columns, and each row fills one. */
static void put_deviance(writer *self, const ms_fit *fit)
{
    const ms_data *data = self->ranking->data;
    bool is_rss = (self->is_header ? data->likelihood : fit->likelihood).family->is_quadratic;
    if (data->mix.families || data->likelihood.family->is_quadratic)
        put_number(self, "rss", is_rss ? fit->deviance : NAN);
    if (data->mix.families || !data->likelihood.family->is_quadratic)
        put_number(self, "deviance", is_rss ? NAN : fit->deviance);
}

static ms_status put_likelihood(ms_task *task, writer *self, const ms_fit *fit)
{
    bool exists = !self->is_header && fit->status != MS_FIT_INVALID;
    put_text(self, "family", exists ? fit->likelihood.family->name : NULL);
    put_text(self, "link", exists ? fit->likelihood.link->name : NULL);
    MS_TEXT(noise);
    ms_add_noise(fit, 0, &noise);
    put_text(self, "noise", ms_text_string(&noise));
    return ms_text_finish(&noise, task);
}

static ms_status put_row(ms_task *task, void *state, const ms_ranking_row *row,
                         const ms_model_result *model)
{
    writer *self = state;
    const ms_ranking *ranking = self->ranking;
    const ms_fit *fit = &model->fit;
    put_number(self, "rank", row->rank > 0 ? (double)row->rank : NAN);
    put_text(self, "name", row->name);
    put_text(self, "model", model->text);
    put_text(self, "status", ms_fit_status_name(fit->status));
    put_text(self, "ranked_by", ranking->criteria[ranking->by]->name);
    put_flag(self, "selected", true, row == ranking->selected);
    put_number(self, "df", fit->df);
    put_number(self, "k", fit->k);
    put_number(self, "nodes", row->nodes > 0 ? (double)row->nodes : NAN);
    put_number(self, "nll", fit->nll);
    put_deviance(self, fit);
    put_scores(self, row, model->scores);
    put_number(self, "delta", row->delta);
    put_number(self, "delta_se", row->delta_se);
    put_number(self, "weight", row->weight);
    if (ms_ranking_criterion_with(ranking, MS_MARGINAL_LIKELIHOOD) != SIZE_MAX) {
        put_number(self, "posterior", row->posterior);
        put_number(self, "log_bayes_factor", row->log_bayes_factor);
    }
    put_flag(self, "in_set", ranking->has_set && row->rank > 0, row->in_set);
    put_flag(self, "pareto", isfinite(row->nll) && !ranking->data->mix.incomparable, row->pareto);
    put_text(self, "same_as", row->same_as);
    put_number(self, "lambda", fit->tuning ? fit->tuning->lambda : NAN);
    MS_TRY(put_likelihood(task, self, fit));
    MS_TRY(put_lists(task, self, model));
    const char *unranked = model->scores ? model->scores[ranking->by].unavailable : NULL;
    put_text(self, "message", fit->message ? fit->message : unranked);
    return ms_output_check(self->grid->page->out, task);
}

ms_status ms_write_ranking_csv(ms_task *task, const ms_result *result, ms_text *out)
{
    ms_page page = {.out = out, .style = MS_STYLE_CSV};
    MS_GRID(grid, &page);
    writer self = {&grid, &result->ranking, true};
    MS_TRY(put_row(task, &self, &(ms_ranking_row){0}, &(ms_model_result){0}));
    self.is_header = false;
    MS_TRY(ms_visit_rows(task, self.ranking, ms_result_top(result, SIZE_MAX), put_row, &self));
    ms_grid_finish(&grid);
    return MODSEL_OK;
}
