/* Writes the results of rank and fit for a terminal, or as Markdown or LaTeX. */
#include "report/inference.h"
#include "report/ranking_table.h"
#include "report/sections.h"
#include "report/verdict.h"
#include "report/writers.h"

enum { MAX_FULL_TEXTS = 8, ESTIMATES_SHOWN = 100 };

static const ms_ranking_symbols SYMBOLS = {"delta", "+/-", {{"", " P"}, {"*", "*P"}}, false};

typedef struct writer {
    ms_task *task;
    ms_page page;
    const ms_result *result;
    const ms_ranking *ranking;
    ms_shown shown;
    size_t name_width; /* a longer name was cut in the table */
} writer;

static bool is_cut(const writer *self, const ms_ranking_row *row)
{
    MS_TEXT(label);
    ms_add_search_label(row, &label);
    return label.size + ms_display_width(row->name) > self->name_width;
}

static ms_status write_legend(writer *self, ms_ranking_legend legend)
{
    const ms_ranking *ranking = self->ranking;
    size_t hidden = ranking->row_count - self->shown.count;
    MS_TEXT(text);
    if (ranking->has_set && ranking->ranked_count > 0)
        ms_text_printf(&text, "* in the %g%% confidence set. ", 100 * self->result->options.level);
    if (legend.has_front)
        ms_text_printf(&text, "P on the Pareto front of fit and %s. ",
                       ranking->size_is_nodes     ? "nodes"
                       : ranking->data->mix.noise ? "k"
                                                  : "df");
    if (legend.has_errors)
        ms_text_add(&text, "+/- is a standard error. ");
    ms_explain_search_label(ranking, &self->shown, &text);
    bool has_cut = false;
    for (size_t i = 0; i < self->shown.count; i++)
        has_cut = has_cut || is_cut(self, self->shown.items[i].row);
    if (has_cut)
        ms_text_add(&text, "Models has the shortened names in full. ");
    if (hidden > 0)
        ms_text_printf(&text, "%zu more model%s not shown (see --top)", hidden,
                       hidden == 1 ? " is" : "s are");
    if (hidden > 0 && ranking->ranked_count < ranking->row_count)
        ms_text_printf(&text, "; of all %zu, %zu could not be ranked", ranking->row_count,
                       ranking->row_count - ranking->ranked_count);
    if (text.size > 0)
        ms_page_paragraph(&self->page, "%.*s%s", (int)text.size - (hidden == 0), text.bytes,
                          hidden ? "." : "");
    return ms_text_finish(&text, self->task);
}

static ms_status write_table(writer *self)
{
    MS_GRID(grid, &self->page);
    ms_ranking_legend legend;
    MS_TRY(
        ms_write_ranking_table(self->task, self->ranking, &self->shown, &SYMBOLS, &grid, &legend));
    self->name_width = grid.cut_width ? grid.cut_width : SIZE_MAX;
    return write_legend(self, legend);
}

static void describe_model(const ms_ranking *ranking, ms_shown_row shown, bool in_full,
                           bool has_values, ms_text *text)
{
    const ms_ranking_row *row = shown.row;
    const ms_model_result *model = shown.model;
    bool has_text = model->text && (ms_has_label(shown) || in_full || row->rank == 0);
    if (ms_has_label(shown) || !model->text)
        ms_text_add(text, row->name);
    else if (row->rank > 0)
        ms_text_printf(text, "#%zu", row->rank);
    if (has_text)
        ms_text_printf(text, "%s%.*s", text->size ? ": " : "", ms_text_length_shown(model),
                       model->text);
    if (row->same_as)
        ms_text_printf(text, " (%s %s)", ms_same_as_words(ranking, row), row->same_as);
    if (model->fit.tuning)
        ms_text_printf(text, " at lambda=%s", ms_rounded(model->fit.tuning->lambda, 4).text);
    if (has_values && model->data_names.count + model->fit.parameter_count > 0) {
        ms_text_char(text, has_text ? '\n' : ' ');
        ms_describe_names(model, true, text);
    }
}

/* Lists what the table omits: each model's text, and which names are data or parameters. */
static ms_status write_models(writer *self)
{
    bool has_heading = false;
    MS_TEXT(text);
    for (size_t i = 0; i < self->shown.count; i++) {
        const ms_ranking_row *row = self->shown.items[i].row;
        const ms_model_result *model = self->shown.items[i].model;

        bool is_formula = row->nodes > 0 || model->data_names.count > 0;
        bool cut = is_cut(self, row);
        bool has_values = is_formula || row == self->ranking->selected;
        if (!has_values && !cut && !ms_has_label(self->shown.items[i]) && !model->fit.tuning &&
            !row->same_as)
            continue;
        text.size = 0;
        describe_model(self->ranking, self->shown.items[i],
                       cut || self->shown.count <= MAX_FULL_TEXTS, has_values, &text);
        if (!has_heading)
            ms_page_heading(&self->page, "Models");
        has_heading = true;
        ms_page_item(&self->page, "%s", ms_text_string(&text));
    }
    return ms_text_finish(&text, self->task);
}

ms_status ms_write_importance(ms_task *task, ms_page *page, const ms_ranking *ranking)
{
    ms_importance terms[MS_TERMS_LISTED];
    size_t count;
    MS_TRY(ms_leading_terms(task, ranking, MS_TERMS_LISTED, terms, &count));
    MS_GRID(grid, page);
    const bool of_parameters = ranking->importance_of_parameters;
    if (ranking->half_samples)
        ms_page_heading(page, "Importance: the share of %zu half-samples that chose each term",
                        ranking->half_samples);
    else
        ms_page_heading(page, "Importance: the summed %s of the models %s",
                        ms_importance_weight(ranking),
                        of_parameters ? "in which each parameter differs" : "that hold each term");
    ms_grid_add_key(&grid, of_parameters ? "parameter" : "term", MS_GRID_TEXT);
    ms_grid_add_column(&grid, ranking->half_samples ? "share" : "weight", MS_GRID_PROPORTION);
    for (size_t i = 0; i < count; i++) {
        ms_grid_text(&grid, terms[i].name);
        ms_grid_number(&grid, terms[i].weight);
    }
    ms_grid_finish(&grid);
    if (count < ranking->importance_count)
        ms_page_paragraph(page, "--format json has the other %zu.",
                          ranking->importance_count - count);
    return MODSEL_OK;
}

ms_status ms_write_ranking_page(ms_task *task, const ms_result *result, const char *format,
                                ms_text *out)
{
    const ms_ranking *ranking = &result->ranking;
    writer self = {task, {.out = out, .style = ms_style_of(format)}, result, ranking, {0}, 0};
    if (result->kind == MS_RESULT_RANK && self.page.style == MS_STYLE_TERMINAL &&
        !result->options.verbose)
        return ms_write_summary(task, result, out);
    MS_SCRATCH(scratch);
    MS_TEXT(verdict);
    MS_TEXT(introduction);
    MS_TRY(ms_shown_make(task, result, SIZE_MAX, &scratch, &self.shown));

    bool ranks = result->kind == MS_RESULT_RANK || ranking->row_count != 1;
    ms_verdict(result, ranks, &verdict);
    if (result->kind == MS_RESULT_RANK)
        ms_page_paragraph(&self.page, "%s", ms_text_string(&verdict));
    ms_describe_run(result, ranks, &introduction);
    MS_TRY(ms_text_finish(&introduction, task));
    ms_page_paragraph(&self.page, "%s: %s", ms_response_name(ranking->data), introduction.bytes);
    if (ranks && self.shown.count > 0) {
        MS_TRY(write_table(&self));
        ms_write_score_parts(&self.page, ranking, &self.shown);
        MS_TRY(write_models(&self));
        ms_write_derived(&self.page, self.shown.items, self.shown.count, result->options.level);
    }
    if (result->kind == MS_RESULT_RANK && result->options.verbose && ranking->selected)
        MS_TRY(ms_write_winner(task, &self.page, result, self.shown.chosen, ESTIMATES_SHOWN));
    if (ranking->importance_count > 0)
        MS_TRY(ms_write_importance(task, &self.page, ranking));
    MS_TRY(ms_write_averaged(task, &self.page, &ranking->averaged));
    if (result->kind == MS_RESULT_FIT && self.shown.chosen.row)
        MS_TRY(ms_write_detail(task, &self.page, result, self.shown.chosen));
    if (ranks)
        MS_TRY(ms_write_typed_table(task, &self.page, result, &SYMBOLS));
    if (ranking->nested)
        ms_write_nested(&self.page, ranking);
    MS_TRY(ms_write_warnings(task, &self.page, ranking, &self.shown));
    if (result->kind != MS_RESULT_RANK && verdict.size > 0)
        ms_page_paragraph(&self.page, "%s", verdict.bytes);
    return ms_text_finish(&verdict, task);
}
