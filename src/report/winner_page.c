/* Writes the selected model of a ranking: its text, its main estimates and its noise. */
#include "report/inference.h"
#include "report/noise.h"
#include "report/sections.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_HEADING = 180, NOISE_DIGITS = 4 };

static int compare_indices(const void *a, const void *b)
{
    const size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

static ms_status write_heading(ms_task *task, ms_page *page, const ms_result *result,
                               ms_shown_row shown)
{
    const ms_model_result *model = shown.model;
    MS_TEXT(text);
    MS_TEXT(fitted);
    if (ms_has_label(shown))
        ms_text_printf(&text, "%s: ", shown.row->name);
    if (model->text)
        ms_text_append(&text, model->text, (size_t)ms_text_length_shown(model));
    else
        ms_text_add(&text, shown.row->name);
    ms_display_shorten(ms_text_string(&text), result->options.verbose ? SIZE_MAX : WIDEST_HEADING,
                       " ... ", &fitted);
    ms_page_heading(page, "%s #%zu, %s", shown.row->rank == 1 ? "Model" : "Selected: model",
                    shown.row->rank, ms_text_string(&fitted));
    MS_TRY(ms_text_finish(&text, task));
    return ms_text_finish(&fitted, task);
}

/* Of too many estimates, keeps those furthest from zero in standard errors, in their own order.
 * Without errors, the sizes depend on units, so it keeps the first that are not zero. */
static ms_status write_main_estimates(ms_task *task, ms_page *page, const ms_result *result,
                                      const ms_model_result *model, size_t max_count,
                                      ms_text *remarks)
{
    const ms_fit *fit = &model->fit;
    MS_SCRATCH(scratch);
    double *ratios;
    size_t *indices;
    bool has_errors = false;
    MS_ALLOC(task, &scratch, ratios, fit->parameter_count);
    MS_ALLOC(task, &scratch, indices, max_count);
    for (size_t i = 0; i < fit->parameter_count; i++) {
        const ms_parameter *parameter = &fit->parameters[i];
        has_errors |= parameter->se > 0;
        ratios[i] = parameter->se > 0       ? fabs(parameter->value) / parameter->se
                    : parameter->value != 0 ? 0
                                            : -1;
    }
    const size_t count = ms_pick_largest(fit->parameter_count, ratios, max_count, indices);
    qsort(indices, count, sizeof *indices, compare_indices);
    ms_write_estimates(page, result, model, indices, count);
    if (count < fit->parameter_count)
        ms_text_printf(remarks, "These are %zu of %zu estimates%s. ", count, fit->parameter_count,
                       has_errors ? ", those most clearly not zero" : "");
    const char *baseline = ms_baseline_class(result->ranking.data, fit);
    if (baseline)
        ms_text_printf(remarks, "They are log-odds against %s. ", baseline);
    if (has_errors && ms_fit_is_clustered(fit, result->ranking.data))
        ms_text_add(remarks, "The errors are cluster-robust. ");
    return MODSEL_OK;
}

static void describe_smooths(const ms_fit *fit, size_t max_count, ms_text *remarks)
{
    for (size_t s = 0; s < fit->smooth_count && s < max_count; s++)
        ms_text_printf(remarks, "%s%s %.1f", s ? ", " : "Effective df: ", fit->smooths[s].name,
                       fit->smooths[s].df);
    if (fit->smooth_count > max_count)
        ms_text_printf(remarks, " and %zu more", fit->smooth_count - max_count);
    ms_text_add(remarks, fit->smooth_count > 0 ? ". " : "");
}

ms_status ms_write_winner(ms_task *task, ms_page *page, const ms_result *result, ms_shown_row shown,
                          size_t max_count)
{
    const ms_fit *fit = &shown.model->fit;
    MS_TEXT(remarks);
    MS_TEXT(noise);
    MS_TRY(write_heading(task, page, result, shown));
    if (fit->parameter_count > 0)
        MS_TRY(write_main_estimates(task, page, result, shown.model, max_count, &remarks));
    describe_smooths(fit, max_count, &remarks);
    /* A misspelt column would silently be a parameter, so say which names were read as data. */
    for (size_t i = 0; i < shown.model->data_names.count; i++)
        ms_text_printf(&remarks, "%s%s%s", i ? "" : "Data: ", shown.model->data_names.items[i],
                       i + 1 < shown.model->data_names.count ? ", " : ". ");
    if (shown.row->search_size > 0 && isfinite(ms_critical_value(fit, result->options.level)))
        ms_text_add(&remarks, "The errors do not allow for the search. ");
    if (fit->tuning)
        ms_text_printf(&remarks, "Fitted at lambda=%s. ",
                       ms_rounded(fit->tuning->lambda, NOISE_DIGITS).text);
    ms_add_noise(fit, NOISE_DIGITS, &noise);
    /* The sigma beside the residuals is another estimate. So the plain one is labelled. */
    if (noise.size > 0)
        ms_text_printf(&remarks, "Noise: %s%s. ", noise.bytes,
                       fit->noise_count == 0 ? " (maximum likelihood)" : "");
    if (remarks.size > 0)
        ms_page_footnote(page, "%.*s", (int)remarks.size - 1, remarks.bytes);
    page->last = MS_PAGE_BLOCK; /* A heading with nothing under it is not that of what follows. */
    MS_TRY(ms_text_finish(&noise, task));
    return ms_text_finish(&remarks, task);
}
