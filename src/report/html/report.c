#include "report/html/report.h"

#include "base/file.h"
#include "report/html/document.h"
#include "report/html/model_table.h"
#include "report/html/plots.h"
#include "report/study.h"
#include "report/verdict.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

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
        MS_TRY(ms_plot_components(plots, ranking, self->shown.chosen));
        const bool lacks_curve = plots->count == 0;
        MS_TRY(ms_plot_smooths(plots, ranking, self->shown.chosen));
        MS_TRY(ms_plot_residuals(plots, ranking, self->shown.chosen, lacks_curve));
        MS_TRY(ms_plot_profiles(plots, self->shown.chosen.model));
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
    ms_verdict(self->result, ranking->row_count != 1, &verdict);
    ms_describe_run(self->result, ranking->row_count > 1, &facts);
    MS_TRY(ms_text_finish(&verdict, task));
    MS_TRY(ms_text_finish(&facts, task));
    ms_document_open(out, ranking->row_count == 1 ? "A model of" : "Models of",
                     ms_response_name(ranking->data), ms_text_string(&verdict),
                     ms_text_string(&facts));
    MS_TRY(ms_write_model_table(task, ranking, &self->shown, out));
    if (ranking->row_count > 1)
        MS_TRY(ms_write_typed_table(task, page, self->result, &ms_html_symbols));
    if (ranking->nested)
        ms_write_nested(page, ranking);
    MS_TRY(ms_write_averaged(task, page, &ranking->averaged));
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
