#include "report/html/report.h"

#include "base/file.h"
#include "expr/print.h"
#include "report/html/document.h"
#include "report/html/markup.h"
#include "report/html/plots.h"
#include "report/ranking_table.h"
#include "report/shown.h"
#include "report/study.h"
#include "report/verdict.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

/* The report's table of models. */

/* A larger formula is shown as plain text, since MathML does not wrap. */
enum { MAX_TYPESET_PARAMETERS = 64, LONGEST_TYPESET = 300, LONGEST_NAME = 200 };

typedef struct table_rows {
    const ms_ranking *ranking;
    const ms_shown *shown;
} table_rows;

static void typeset(const ms_data *data, const ms_formula *formula, ms_text *out)
{
    const char *names[MAX_TYPESET_PARAMETERS];
    for (size_t i = 0; i < formula->parameter_count; i++)
        names[i] = formula->parameters[i].name;
    ms_print_style style = {
        .notation = MS_NOTATION_MATHML, .table = data->table, .parameter_names = names};
    ms_text_add(out, "<math>");
    if (formula->transform.expr.count > 0)
        ms_expr_print(formula->transform.expr, &style, out);
    else
        ms_name_print(ms_response_name(data), MS_NOTATION_MATHML, out);
    ms_text_add(out, "<mo>=</mo>");
    ms_expr_print(formula->right, &style, out);
    ms_text_add(out, "</math>");
}

static void write_model(const ms_ranking *ranking, ms_shown_row shown, ms_text *out)
{
    const ms_model_result *model = shown.model;
    const ms_formula *formula = model->learner ? model->learner->formula : NULL;
    const char *text = model->text ? model->text : shown.row->name;
    ms_text_add(out, "<div class=\"model\" title=\"");
    ms_markup_fitted(out, text, LONGEST_TYPESET);
    ms_text_add(out, "\">");
    ms_add_search_label(shown.row, out);
    if (ms_has_label(shown)) {
        ms_text_add(out, "<b>");
        ms_markup_fitted(out, shown.row->name, LONGEST_NAME);
        ms_text_add(out, "</b> ");
    }
    if (formula && formula->parameter_count <= MAX_TYPESET_PARAMETERS &&
        strlen(text) <= LONGEST_TYPESET) {
        typeset(ranking->data, formula, out);
    } else {
        ms_text_add(out, "<code>");
        ms_markup_fitted(out, text, LONGEST_TYPESET);
        ms_text_add(out, "</code>");
    }
    if (shown.row->same_as) {
        ms_text_printf(out, "<small>%s ", ms_same_as_words(ranking, shown.row));
        ms_markup_fitted(out, shown.row->same_as, LONGEST_NAME);
        ms_text_add(out, "</small>");
    }
    if (!ms_fit_usable(&model->fit))
        ms_text_printf(out, "<small>%s</small>", ms_fit_status_name(model->fit.status));
    ms_text_add(out, "</div>");
}

static void write_model_cell(const void *state, size_t row, ms_text *out)
{
    const table_rows *self = state;
    write_model(self->ranking, self->shown->items[row], out);
}

static void write_legend(const table_rows *self, ms_ranking_legend legend, ms_text *out)
{
    const ms_ranking *ranking = self->ranking;
    ms_text_printf(out, "<p class=\"aside\">Δ is the gap to the best%s. ",
                   legend.has_errors ? ", and ± a standard error" : "");
    if (ranking->has_set)
        ms_text_printf(out, "● is in the %g%% confidence set. ", 100 * ranking->options->level);
    if (legend.has_front)
        ms_text_add(out, "P is on the Pareto front. ");
    ms_explain_search_label(ranking, self->shown, out);
    ms_text_add(out, "Click a heading to sort.");
    if (self->shown->count < ranking->row_count)
        ms_text_printf(out, " These are %zu of %zu models, of which %zu could be ranked.",
                       self->shown->count, ranking->row_count, ranking->ranked_count);
    ms_text_add(out, "</p>\n");
}

/* A run with a single model gets only its formula. */
static ms_status write_model_table(ms_task *task, const ms_ranking *ranking, const ms_shown *shown,
                                   ms_text *out)
{
    static const ms_ranking_symbols SYMBOLS = {"Δ", "±", {{"", "P"}, {"●", "● P"}}};
    if (ranking->row_count == 1) {
        ms_text_add(out, "<section class=\"alone\">");
        write_model(ranking, shown->items[0], out);
        ms_text_add(out, "</section>\n");
        return MODSEL_OK;
    }
    table_rows self = {ranking, shown};
    ms_table_hooks hooks = {MS_RANKING_NAME_COLUMN, write_model_cell, &self, SIZE_MAX};
    ms_page page = {.out = out, .style = MS_STYLE_HTML};
    MS_GRID(grid, &page);
    grid.hooks = &hooks;
    ms_ranking_legend legend;
    for (size_t i = 0; i < shown->count; i++)
        hooks.marked_row = shown->items[i].row == ranking->selected ? i : hooks.marked_row;
    ms_text_add(out, "<section id=\"ranking\">\n");
    MS_TRY(ms_write_ranking_table(task, ranking, shown, &SYMBOLS, &grid, &legend));
    write_legend(&self, legend, out);
    ms_text_add(out, "</section>\n");
    return MODSEL_OK;
}

/* These limits override --top, so that the file stays small. */
enum { MAX_TABLE_ROWS = 500, MAX_PLAIN_ROWS = 5000, MAX_NOTES = 50 };

typedef struct report {
    ms_task *task;
    const ms_result *result;
    ms_shown shown;
    ms_plot_list plots;
} report;

static bool has_selected_model(const report *self)
{
    const ms_ranking *ranking = &self->result->ranking;
    return self->shown.chosen.row && (ranking->selected || ranking->row_count == 1);
}

static ms_status prepare(ms_task *task, const ms_result *result, ms_arena *arena, report *self)
{
    *self = (report){task, result, .plots = {.task = task, .arena = arena}};
    ms_plot_list *plots = &self->plots;
    const ms_ranking *ranking = &result->ranking;
    if (result->kind == MS_RESULT_STUDY)
        return ms_plot_study(plots, result->study);
    if (result->kind != MS_RESULT_RANK && result->kind != MS_RESULT_FIT)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "only rank, fit and study have a report and plots");
    MS_TRY(ms_shown_make(task, result, MAX_TABLE_ROWS, arena, &self->shown));
    if (has_selected_model(self)) {
        MS_TRY(ms_plot_curves(plots, ranking, &self->shown));
        MS_TRY(ms_plot_residuals(plots, ranking, self->shown.chosen, plots->count == 0));
    }
    MS_TRY(ms_plot_comparisons(plots, ranking, &self->shown));
    return ms_plot_tuning(plots, ranking, &self->shown);
}

/* Writes the opening summary of a run with a single model. */
static void describe_fit(const report *self, const ms_diagnostics *diagnostics, ms_text *out)
{
    const ms_fit *fit = &self->shown.chosen.model->fit;
    const char *name = self->shown.chosen.row->name;
    if (!ms_fit_usable(fit)) {
        ms_text_printf(out, "%s could not be fitted%s%s.", name, fit->message ? ": " : "",
                       fit->message ? fit->message : "");
        return;
    }
    ms_text_printf(out, "%s %s", name,
                   fit->status == MS_FIT_OK ? "was fitted" : "did not converge");
    if (isfinite(fit->df))
        ms_text_printf(out, ", with %s degree%s of freedom", ms_rounded(fit->df, 3).text,
                       fit->df == 1 ? "" : "s");
    ms_text_char(out, '.');
    if (diagnostics && diagnostics->explained >= 0)
        ms_text_printf(
            out, " It explains %s%% of the %s in these rows.",
            ms_rounded(100 * diagnostics->explained, diagnostics->explained > 0.999 ? 6 : 3).text,
            isnan(diagnostics->sigma) ? "deviance" : "variance");
    if (fit->warnings.count > 0)
        ms_text_printf(out, " See the warning%s below.", fit->warnings.count > 1 ? "s" : "");
}

static void write_notes(ms_page *page, const ms_warnings *notes)
{
    if (notes->count > 0)
        ms_page_heading(page, "Notes");
    for (size_t i = 0; i < notes->count && i < MAX_NOTES; i++)
        ms_page_item(page, "%s", notes->items[i].message);
    if (notes->count > MAX_NOTES)
        ms_page_item(page, "--format json has %zu more", notes->count - MAX_NOTES);
}

/* Moves the page's text to `out`, between `before` and `after`. An empty page writes nothing. */
static ms_status flush(ms_task *task, ms_page *page, const char *before, const char *after,
                       ms_text *out)
{
    ms_page_finish(page);
    MS_TRY(ms_text_finish(page->out, task));
    if (page->out->size > 0)
        ms_text_printf(out, "%s%s%s", before, ms_text_string(page->out), after);
    page->out->size = 0;
    return MODSEL_OK;
}

static ms_status write_ranking(const report *self, ms_page *page, ms_text *out)
{
    MS_SCRATCH(scratch);
    MS_TEXT(verdict);
    MS_TEXT(facts);
    ms_task *task = self->task;
    const ms_ranking *ranking = &self->result->ranking;
    const ms_model_result *model = self->shown.chosen.model;
    /* Only fit comes with diagnostics, and the report shows them for rank too. */
    ms_result detailed = *self->result;
    detailed.options.top =
        detailed.options.top < MAX_PLAIN_ROWS ? detailed.options.top : MAX_PLAIN_ROWS;
    if (has_selected_model(self) && detailed.kind == MS_RESULT_RANK && ms_can_plot(model))
        MS_TRY(ms_diagnose(task, model->learner, &ranking->request, &model->fit, &scratch,
                           &detailed.diagnostics));
    if (ranking->row_count == 1)
        describe_fit(self, detailed.diagnostics, &verdict);
    else
        ms_verdict(ranking, &verdict);
    ms_describe_run(self->result, ranking->row_count > 1, &facts);
    MS_TRY(ms_text_finish(&verdict, task));
    MS_TRY(ms_text_finish(&facts, task));
    ms_document_open(out, ranking->row_count == 1 ? "A model of" : "Models of",
                     ms_response_name(ranking->data), ms_text_string(&verdict),
                     ms_text_string(&facts));
    MS_TRY(write_model_table(task, ranking, &self->shown, out));
    if (ranking->nested)
        ms_write_nested(page, ranking);
    MS_TRY(flush(task, page, "", "", out));
    MS_TRY(ms_write_warnings(task, page, ranking, &self->shown));
    write_notes(page, &ranking->notes);
    MS_TRY(flush(task, page, "<section class=\"warnings\">\n", "</section>\n", out));
    ms_document_plots(out, &self->plots);
    if (has_selected_model(self) && ms_fit_usable(&model->fit))
        MS_TRY(ms_write_detail(task, page, &detailed, self->shown.chosen));
    return flush(task, page,
                 ranking->row_count == 1 ? "<h2>The fit</h2>\n" : "<h2>The chosen model</h2>\n", "",
                 out);
}

static ms_status write_study(const report *self, ms_page *page, ms_text *out)
{
    MS_TEXT(verdict);
    MS_TEXT(facts);
    ms_task *task = self->task;
    const ms_study *study = self->result->study;
    ms_study_verdict(study, &verdict);
    ms_study_describe(study, &facts);
    MS_TRY(ms_text_finish(&verdict, task));
    MS_TRY(ms_text_finish(&facts, task));
    ms_document_open(out, "A study of", ms_response_name(study->generator->data),
                     ms_text_string(&verdict), ms_text_string(&facts));
    if (study->warnings.count > 0)
        ms_page_heading(page, "Warnings");
    for (size_t i = 0; i < study->warnings.count; i++)
        ms_page_item(page, "%s", study->warnings.items[i].message);
    write_notes(page, &study->notes);
    MS_TRY(flush(task, page, "<section class=\"warnings\">\n", "</section>\n", out));
    ms_document_plots(out, &self->plots);

    size_t top = (size_t)self->result->options.top,
           max_count = MAX_PLAIN_ROWS / study->size_count + 1;
    top = top > 0 && top < max_count ? top : max_count;
    ms_write_study_tables(page, study, top);
    if (top < study->model_count)
        ms_page_paragraph(page, "These are the first %zu of %zu models.", top, study->model_count);
    return flush(task, page, "<h2>Tables</h2>\n", "", out);
}

ms_status ms_write_report(ms_task *task, const ms_result *result, ms_text *out)
{
    MS_SCRATCH(scratch);
    MS_TEXT(section);
    ms_page page = {.out = &section, .style = MS_STYLE_HTML};
    report self;
    MS_TRY(prepare(task, result, &scratch, &self));
    MS_TRY(result->kind == MS_RESULT_STUDY ? write_study(&self, &page, out)
                                           : write_ranking(&self, &page, out));
    ms_document_close(out, &result->options);
    return MODSEL_OK;
}

static ms_status write_plot(ms_task *task, const void *state, ms_text *out)
{
    const ms_svg_plot *plot = state;
    ms_text_add(out, plot->svg);
    return ms_output_check(out, task);
}

ms_status ms_save_plots(ms_task *task, const ms_result *result, const char *folder)
{
    MS_SCRATCH(scratch);
    report self;
    MS_TRY(prepare(task, result, &scratch, &self));
    ms_file_target target;
    MS_TRY(ms_file_find_target(task, folder, true, &target));
    if (mkdir(target.path, 0777) != 0 && errno != EEXIST)
        return ms_fail_file(task, "make the folder", folder, errno);
    for (size_t i = 0; i < self.plots.count; i++) {
        const char *path = ms_arena_printf(&scratch, "%s/%s.svg", folder, self.plots.items[i].name);
        MS_NEED(task, path);
        MS_TRY(ms_file_replace(task, path, write_plot, &self.plots.items[i]));
    }
    return MODSEL_OK;
}
