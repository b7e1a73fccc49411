/* Writes one model in detail: its estimates, scores, residuals and prediction formula. */
#include "report/inference.h"
#include "report/sections.h"

#include "report/grid_layout.h"
#include "report/group_differences.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NAMES_LISTED = 12, PARAMETERS_SHOWN = 100, LONGEST_EXPRESSION = 4000 };

void ms_describe_names(const ms_model_result *model, bool with_values, ms_text *out)
{
    const ms_fit *fit = &model->fit;
    /* A failed fit has no parameters, but its formula still names them. */
    const ms_formula *unfitted =
        model->learner && !ms_fit_usable(fit) ? model->learner->formula : NULL;
    size_t count = unfitted ? unfitted->parameter_count : fit->parameter_count;
    for (size_t i = 0; i < model->data_names.count; i++)
        ms_text_printf(out, "%s%s", i ? ", " : "data: ", model->data_names.items[i]);
    if (model->data_names.count > 0 && (count > 0 || ms_fit_usable(fit)))
        ms_text_add(out, count > 0 ? "; " : "; no parameters");
    for (size_t i = 0; i < count && i < NAMES_LISTED; i++) {
        ms_text_printf(out, "%s%s", i ? ", " : "parameters: ",
                       unfitted ? unfitted->parameters[i].name : fit->parameters[i].name);
        if (with_values && !unfitted)
            ms_text_printf(
                out, "=%s",
                ms_rounded_to_error(fit->parameters[i].value, fit->parameters[i].se, 4).text);
    }
    if (count > NAMES_LISTED)
        ms_text_printf(out, " and %zu more", count - NAMES_LISTED);
}

void ms_write_estimates(ms_page *page, const ms_result *result, const ms_model_result *model,
                        const size_t *indices, size_t count)
{
    const ms_fit *fit = &model->fit;
    const double critical_value = model->inference && model->inference->profiles
                                      ? model->inference->critical_value
                                      : ms_critical_value(fit, result->options.level);
    MS_GRID(grid, page);
    ms_grid_add_key(&grid, "parameter", MS_GRID_TEXT);
    ms_grid_add_column(&grid, "estimate", MS_GRID_ESTIMATE);
    if (isfinite(critical_value)) {
        ms_grid_add_column(&grid, "std. error", MS_GRID_ESTIMATE);
        ms_add_interval_columns(&grid, result->options.level);
    }
    for (size_t at = 0; at < count; at++) {
        const size_t i = indices ? indices[at] : at;
        const ms_parameter *parameter = &fit->parameters[i];
        const ms_limits interval = ms_model_interval(model, i, critical_value);
        ms_grid_text(&grid, parameter->name);
        ms_grid_estimate(&grid, parameter->value, parameter->se);
        if (isfinite(critical_value)) {
            ms_grid_number(&grid, parameter->se);
            ms_write_interval(&grid, interval, ms_is_profiled(model, i), parameter->se);
        }
    }
    ms_grid_finish(&grid);
}

const char *ms_baseline_class(const ms_data *data, const ms_fit *fit)
{
    const ms_predictor *predictor = fit->predictor;
    if (!predictor || predictor->class_count == 0 || !ms_fit_has_free_parameters(fit))
        return NULL;
    size_t baseline = 0;
    while (predictor->absent && predictor->absent[baseline])
        baseline++;
    return data->table->columns[data->response].levels[baseline];
}

static void write_parameters(ms_page *page, const ms_result *result, const ms_model_result *model)
{
    const ms_fit *fit = &model->fit;
    const bool has_errors = isfinite(ms_critical_value(fit, result->options.level)) ||
                            (model->inference && model->inference->profiles);
    size_t limit =
        result->options.top > PARAMETERS_SHOWN ? (size_t)result->options.top : PARAMETERS_SHOWN;
    ms_write_estimates(page, result, model, NULL,
                       fit->parameter_count < limit ? fit->parameter_count : limit);
    const char *baseline = ms_baseline_class(result->ranking.data, fit);
    if (baseline)
        ms_page_paragraph(page, "The parameters give the log-odds of each class against %s.",
                          baseline);
    if (has_errors && ms_fit_is_clustered(fit, result->ranking.data))
        ms_page_paragraph(page, "Standard errors are cluster-robust, from %.0f groups.",
                          fit->interval_dof + 1);
    if (has_errors)
        ms_write_interval_kind(page, model);
    if (fit->parameter_count > limit)
        ms_page_paragraph(page, "--top %zu shows them all.", fit->parameter_count);
}

static void write_smooths(ms_page *page, const ms_fit *fit)
{
    MS_GRID(grid, page);
    ms_grid_add_key(&grid, "smooth term", MS_GRID_TEXT);
    ms_grid_add_column(&grid, "effective df", MS_GRID_SCORE);
    ms_grid_add_column(&grid, "knots", MS_GRID_COUNT);
    for (size_t s = 0; s < fit->smooth_count; s++) {
        ms_grid_text(&grid, fit->smooths[s].name);
        ms_grid_number(&grid, fit->smooths[s].df);
        ms_grid_number(&grid, (double)fit->smooths[s].knots);
    }
    ms_grid_finish(&grid);
}

static void write_posterior(ms_page *page, const ms_model_result *model, double level)
{
    MS_GRID(grid, page);
    ms_page_heading(page, "Posterior");
    ms_grid_add_key(&grid, "parameter", MS_GRID_TEXT);
    ms_grid_add_column(&grid, "mean", MS_GRID_ESTIMATE);
    ms_grid_add_column(&grid, "sd", MS_GRID_ESTIMATE);
    ms_add_interval_columns(&grid, level);
    for (size_t i = 0; i < model->posterior_count; i++) {
        const ms_posterior_summary *summary = &model->posterior[i];
        ms_grid_text(&grid, summary->name);
        ms_grid_estimate(&grid, summary->mean, summary->sd);
        ms_grid_number(&grid, summary->sd);
        ms_grid_estimate(&grid, summary->lower, summary->sd);
        ms_grid_estimate(&grid, summary->upper, summary->sd);
    }
    ms_grid_finish(&grid);
}

/* Appends "name value" to a list, unless the value does not exist. */
static void add_statistic(ms_text *text, const char *name, double value, int digits)
{
    if (isfinite(value))
        ms_text_printf(text, "%s%s %s", text->size ? ", " : "", name,
                       ms_rounded(value, digits).text);
}

static ms_digits score_text(const ms_criterion *criterion, double value)
{
    if (ms_score_kind(criterion) != MS_GRID_SCORE || !(fabs(value) < 1e12))
        return ms_rounded(value, 4);
    ms_digits digits;
    snprintf(digits.text, sizeof digits.text, "%.2f", value);
    return digits;
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Returns the width that the names and the scores, aligned at their points, leave for the parts. */
static size_t width_for_parts(const ms_ranking *ranking, const ms_ranking_row *row)
{
    size_t name = strlen("criterion"), whole = 0, fraction = 0;
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_digits score = score_text(ranking->criteria[c], row->values[c]);
        const size_t point = strcspn(score.text, ".e");
        name = larger(name, strlen(ranking->criteria[c]->name));
        whole = larger(whole, point);
        fraction = larger(fraction, strlen(score.text + point));
    }
    return MS_PAGE_WIDTH - 3 * MS_GRID_GAP - name - whole - fraction;
}

/* A sum that is too wide has its last term on a row of its own, since cutting it loses digits. */
static void write_parts(ms_grid *grid, ms_text *parts, size_t width)
{
    char *last = parts->size > width ? strrchr(parts->bytes, '+') : NULL;
    if (last && last > parts->bytes && last[-1] == ' ') {
        last[-1] = '\0';
        ms_grid_text(grid, parts->bytes);
        ms_grid_text(grid, "");
        ms_grid_text(grid, "");
        ms_grid_text(grid, last);
    } else {
        ms_grid_text(grid, ms_text_string(parts));
    }
}

static ms_status write_scores(ms_task *task, ms_page *page, const ms_ranking *ranking,
                              ms_shown_row shown)
{
    static const char *const SEPARATORS[2][2] = {{"", ", "}, {"= ", " + "}};
    const ms_fit *fit = &shown.model->fit;
    MS_TEXT(text);
    MS_GRID(grid, page);
    add_statistic(&text, "df", fit->df, 4);
    add_statistic(&text, "k", fit->k, 4);
    add_statistic(&text, "nll", fit->nll, 6);
    for (size_t j = 0; j < fit->noise_count; j++)
        if (ms_fit_noise_limit(fit, j))
            ms_text_printf(&text, ", %s infinite: %s", fit->noise[j].name,
                           ms_fit_noise_limit(fit, j));
        else
            add_statistic(&text, fit->noise[j].name, fit->noise[j].value, 4);
    ms_page_heading(page, text.size ? "Scores (%s)" : "Scores%s", ms_text_string(&text));
    ms_grid_add_key(&grid, "criterion", MS_GRID_TEXT);
    ms_grid_add_column(&grid, "score", MS_GRID_ESTIMATE);
    ms_grid_add_column(&grid, "", MS_GRID_TEXT);
    const size_t width =
        page->style == MS_STYLE_TERMINAL ? width_for_parts(ranking, shown.row) : SIZE_MAX;
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_criterion *criterion = ranking->criteria[c];
        const ms_score *score = &shown.model->scores[c];
        bool exists = isfinite(shown.row->values[c]);
        text.size = 0;
        for (size_t part = 0; exists && part < MS_SCORE_PARTS && criterion->part_names[part];
             part++)
            ms_text_printf(&text, "%s%s %.2f",
                           SEPARATORS[ms_parts_add_up(criterion, score)][part > 0],
                           criterion->part_names[part], score->parts[part]);
        if (exists && score->se > 0)
            ms_text_printf(&text, "%s+/- %s", text.size ? ", " : "", ms_rounded(score->se, 3).text);
        ms_grid_text(&grid, criterion->name);
        ms_grid_text(&grid, score_text(criterion, shown.row->values[c]).text);
        write_parts(&grid, &text, width);
    }
    ms_grid_finish(&grid);
    return ms_text_finish(&text, task);
}

static void write_notable_rows(ms_page *page, const ms_diagnostics *diagnostics)
{
    MS_GRID(grid, page);
    ms_page_heading(page, "Rows to check: %zu of high leverage, %zu influential",
                    diagnostics->high_leverage_count, diagnostics->influential_count);
    ms_grid_add_key(&grid, "row", MS_GRID_COUNT);
    ms_grid_add_column(&grid, "std. residual", MS_GRID_SCORE);
    ms_grid_add_column(&grid, "leverage", MS_GRID_PROPORTION);
    ms_grid_add_column(&grid, "Cook's distance", MS_GRID_APPROXIMATE);
    ms_grid_add_column(&grid, "", MS_GRID_TEXT);
    for (size_t i = 0; i < diagnostics->notable_count; i++) {
        static const char *const WORDS[2][2] = {{"", "influential"},
                                                {"high leverage", "high leverage, influential"}};
        const ms_notable_row *notable = &diagnostics->notable[i];
        ms_grid_number(&grid, (double)notable->row);
        ms_grid_number(&grid, notable->residual);
        ms_grid_number(&grid, notable->leverage);
        ms_grid_number(&grid, notable->cooks_distance);
        ms_grid_text(&grid, WORDS[notable->high_leverage][notable->influential]);
    }
    ms_grid_finish(&grid);
}

static ms_status write_residuals(ms_task *task, ms_page *page, const ms_data *data,
                                 const ms_transform *transform, const ms_diagnostics *diagnostics)
{
    static const char *const QUANTILES[] = {"min", "25%", "median", "75%", "max"};
    bool gaussian = data->likelihood.family->is_quadratic;
    MS_TEXT(text);
    MS_GRID(grid, page);
    add_statistic(&text, "sigma", diagnostics->sigma, 4);
    ms_text_add(&text, text.size > 0 ? " by residual df" : "");
    add_statistic(&text, gaussian ? "R^2" : "share explained", diagnostics->explained,
                  diagnostics->explained > 0.999 ? 7 : 4);
    add_statistic(&text, "chi^2 per df", diagnostics->overdispersion, 3);
    ms_page_heading(page, text.size ? "%s (%s)" : "%s%s",
                    !gaussian ? "Deviance residuals"
                    : data->weights || (data->likelihood.propagates_sigma &&
                                        transform->kind != MS_TRANSFORM_PLAIN)
                        ? "Weighted residuals"
                        : "Residuals",
                    ms_text_string(&text));
    for (size_t i = 0; i < MS_COUNT_OF(QUANTILES); i++)
        ms_grid_add_column(&grid, QUANTILES[i], MS_GRID_APPROXIMATE);
    for (size_t i = 0; i < MS_COUNT_OF(QUANTILES); i++)
        ms_grid_number(&grid, diagnostics->residual_quantiles[i]);
    ms_grid_finish(&grid);
    if (diagnostics->notable_count > 0)
        write_notable_rows(page, diagnostics);
    return ms_text_finish(&text, task);
}

static ms_status write_confusion(ms_task *task, ms_page *page, const ms_diagnostics *diagnostics)
{
    const size_t classes = diagnostics->class_count;
    double total = 0, missed = 0;
    for (size_t at = 0; at < classes * classes; at++) {
        total += diagnostics->confusion[at];
        missed += at / classes == at % classes ? 0 : diagnostics->confusion[at];
    }
    MS_TEXT(text);
    MS_GRID(grid, page);
    add_statistic(&text, "training error", missed / total, 3);
    add_statistic(&text, "share explained", diagnostics->explained, 4);
    ms_page_heading(page, "Rows by their likeliest class (%s)", ms_text_string(&text));
    ms_grid_add_key(&grid, "observed", MS_GRID_TEXT);
    for (size_t k = 0; k < classes; k++)
        ms_grid_add_column(&grid, diagnostics->classes[k], MS_GRID_COUNT);
    for (size_t k = 0; k < classes; k++) {
        ms_grid_text(&grid, diagnostics->classes[k]);
        for (size_t l = 0; l < classes; l++)
            ms_grid_number(&grid, diagnostics->confusion[k * classes + l]);
    }
    ms_grid_finish(&grid);
    return ms_text_finish(&text, task);
}

static ms_status write_expressions(ms_task *task, ms_page *page, const ms_ranking *ranking,
                                   const ms_model_result *model)
{
    MS_SCRATCH(scratch);
    ms_expressions expressions;
    MS_TRY(ms_fitted_expressions(task, ranking, model, &scratch, &expressions));
    if (!expressions.python)
        return MODSEL_OK;
    ms_page_heading(page, "The prediction of %s, to paste", ms_response_name(ranking->data));
    if (strlen(expressions.python) > LONGEST_EXPRESSION) {
        ms_page_item(page, "It is too long for this page: --format json has it.");
        return MODSEL_OK;
    }
    ms_page_code(page, "Python", expressions.python);
    ms_page_code(page, "C", expressions.c);
    ms_page_code(page, "LaTeX", expressions.latex);
    const char *response = ms_response_name(ranking->data);
    bool is_factor = !isnan(expressions.smearing_factor);
    double smearing = is_factor ? expressions.smearing_factor : expressions.smearing_term;
    if (!isnan(smearing))
        ms_page_paragraph(page,
                          "The %s %s is Duan's smearing %s, which gives the mean of %s. "
                          "Without it, the formula is the fitted law itself, and gives the median.",
                          is_factor ? "factor" : "added",
                          ms_rounded(smearing, MS_ESTIMATE_DIGITS).text,
                          is_factor ? "factor" : "term", response);
    if (expressions.dummy)
        ms_page_paragraph(page, "A variable such as %s is 1 at that level of its factor, else 0.",
                          expressions.dummy);
    return MODSEL_OK;
}

/* States the misfit as a paper quotes it, and the test of a member of `vary`. */
static ms_status write_misfit(ms_task *task, ms_page *page, const ms_model_result *model)
{
    const ms_fit *fit = &model->fit;
    const ms_likelihood *likelihood = &fit->likelihood;
    const double residual_df = (double)fit->rows - fit->df;
    /* Noise parameters that scale the residuals would bring chi-squared to its df by construction.
     */
    const bool is_chi_squared =
        likelihood->family->is_quadratic && likelihood->known_variance > 0 && fit->noise_count == 0;
    const double misfit = fit->deviance / (is_chi_squared ? likelihood->known_variance : 1);
    MS_TEXT(text);
    if (isfinite(misfit) && isfinite(residual_df)) {
        ms_text_printf(&text, "%s %s on %.*f residual degree%s of freedom",
                       is_chi_squared                     ? "Chi-squared"
                       : likelihood->family->is_quadratic ? "RSS"
                                                          : "Deviance",
                       ms_rounded(misfit, 6).text, residual_df != round(residual_df), residual_df,
                       residual_df == 1 ? "" : "s");
        if (is_chi_squared && residual_df > 0)
            ms_text_printf(&text, " (reduced chi-squared %s)",
                           ms_rounded(misfit / residual_df, 3).text);
        ms_text_char(&text, '.');
    }
    if (model->differences && !isnan(model->differences->test.p)) {
        ms_text_add(&text, " Against shared: ");
        ms_describe_nested_test(&model->differences->test, &text);
        ms_text_char(&text, '.');
    }
    if (text.size > 0)
        ms_page_paragraph(page, "%s", ms_text_string(&text));
    return ms_text_finish(&text, task);
}

ms_status ms_write_detail(ms_task *task, ms_page *page, const ms_result *result, ms_shown_row shown)
{
    const ms_model_result *model = shown.model;
    const ms_fit *fit = &model->fit;
    MS_TEXT(names);
    if (ms_has_label(shown))
        ms_page_heading(page, "%s: %s", shown.row->name, model->text);
    else
        ms_page_heading(page, "%s", model->text ? model->text : shown.row->name);
    if (shown.row->nodes > 0 || model->data_names.count > 0)
        ms_describe_names(model, false, &names);
    if (names.size > 0)
        ms_page_item(page, "%s", names.bytes);
    MS_TRY(ms_text_finish(&names, task));
    if (!ms_fit_usable(fit))
        return MODSEL_OK;

    if (fit->parameter_count > 0)
        write_parameters(page, result, model);
    if (fit->smooth_count > 0)
        write_smooths(page, fit);
    ms_write_derived(page, &shown, 1, result->options.level);
    ms_write_correlations(page, model);
    if (model->posterior_count > 0)
        write_posterior(page, model, result->options.level);
    if (fit->tuning)
        MS_TRY(ms_write_tuning(task, page, fit->tuning));
    MS_TRY(write_misfit(task, page, model));
    MS_TRY(write_scores(task, page, &result->ranking, shown));
    ms_data data = *result->ranking.data;
    data.likelihood = fit->likelihood;
    if (result->diagnostics && result->diagnostics->class_count > 0)
        MS_TRY(write_confusion(task, page, result->diagnostics));
    else if (result->diagnostics)
        MS_TRY(write_residuals(task, page, &data, &model->learner->transform, result->diagnostics));
    return write_expressions(task, page, &result->ranking, model);
}
