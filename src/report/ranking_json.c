/* Writes a ranking as JSON. */
#include "report/group_differences.h"
#include "report/inference.h"
#include "report/noise.h"
#include "report/result_access.h"
#include "report/writers.h"

#include <math.h>
#include <stdio.h>

typedef struct writer {
    ms_json json;
    const ms_result *result;
    const ms_ranking *ranking;
} writer;

static void write_data(writer *self)
{
    ms_json *json = &self->json;
    const ms_ranking *ranking = self->ranking;
    ms_json_object(json, "data", MS_JSON_LINES);
    ms_json_string(json, "response", ms_response_name(ranking->data));
    ms_json_number(json, "rows", (double)ranking->request.rows.count);
    ms_json_number(json, "rows_dropped", (double)self->result->rows_dropped);
    if (ranking->parts.validation.count > 0)
        ms_json_number(json, "validation_rows", (double)ranking->parts.validation.count);
    if (ranking->parts.test.count > 0)
        ms_json_number(json, "test_rows", (double)ranking->parts.test.count);
    if (!ranking->data->mix.families)
        ms_json_string(json, "family", ranking->data->likelihood.family->name);
    if (!ranking->data->mix.links)
        ms_json_string(json, "link", ranking->data->likelihood.link->name);
    ms_json_string(json, "success", ms_success_level(ranking->data));
    ms_json_close(json);
}

static void write_parameter(ms_json *json, const ms_parameter *parameter, ms_limits interval,
                            const char *limit, const char *kind)
{
    ms_json_named(json, parameter->name, MS_JSON_ONE_LINE);
    ms_json_number(json, "value", parameter->value);
    ms_json_number(json, "se", parameter->se);
    ms_json_number(json, "lower", interval.lower);
    ms_json_number(json, "upper", interval.upper);
    ms_json_string(json, "interval", kind);
    if (limit)
        ms_json_string(json, "limit", limit);
    ms_json_close(json);
}

static void write_averaged(ms_json *json, const ms_averaged *averaged)
{
    ms_json_string(json, "averaged_over", averaged->search);
    ms_json_list(json, "averaged", MS_JSON_LINES);
    for (size_t j = 0; j < averaged->count; j++) {
        ms_json_named(json, averaged->coefficients[j].name, MS_JSON_ONE_LINE);
        ms_json_number(json, "value", averaged->coefficients[j].value);
        ms_json_number(json, "se", averaged->coefficients[j].se);
        ms_json_close(json);
    }
    ms_json_close(json);
}

static void write_parameters(ms_json *json, const ms_model_result *model, double level)
{
    const ms_fit *fit = &model->fit;
    const bool has_profiles = model->inference && model->inference->profiles;
    double critical_value = ms_critical_value(fit, level);
    ms_json_list(json, "parameters", MS_JSON_LINES);
    for (size_t i = 0; i < fit->parameter_count; i++)
        write_parameter(
            json, &fit->parameters[i], ms_model_interval(model, i, critical_value), NULL,
            has_profiles && !ms_is_profiled(model, i) && isfinite(fit->parameters[i].se) ? "wald"
                                                                                         : NULL);
    ms_json_close(json);
}

static void write_noise(ms_json *json, const ms_fit *fit, double level)
{
    ms_parameter sigma;
    size_t count;
    const ms_parameter *noise = ms_reported_noise(fit, &sigma, &count);
    ms_json_list(json, "noise", MS_JSON_LINES);
    for (size_t j = 0; j < count; j++)
        write_parameter(json, &noise[j], ms_noise_interval(fit, &noise[j], level),
                        ms_fit_noise_limit(fit, j), NULL);
    ms_json_close(json);
}

static void write_parts(ms_json *json, const ms_criterion *criterion, const ms_score *score)
{
    char key[64];
    snprintf(key, sizeof key, "%s_parts", criterion->name);
    ms_json_object(json, key, MS_JSON_ONE_LINE);
    for (size_t part = 0; part < MS_SCORE_PARTS && criterion->part_names[part]; part++)
        ms_json_number(json, criterion->part_names[part], score->parts[part]);
    ms_json_close(json);
}

static void write_scores(writer *self, const ms_ranking_row *row, const ms_score *scores)
{
    ms_json *json = &self->json;
    size_t count = self->ranking->criterion_count;
    const ms_criterion *const *criteria = self->ranking->criteria;
    ms_json_object(json, "scores", MS_JSON_ONE_LINE);
    for (size_t c = 0; c < count; c++)
        ms_json_number(json, criteria[c]->name, row->values[c]);
    ms_json_close(json);
    ms_json_object(json, "score_se", MS_JSON_ONE_LINE);
    for (size_t c = 0; scores && c < count; c++)
        if (isfinite(row->values[c]))
            ms_json_number(json, criteria[c]->name, scores[c].se);
    ms_json_close(json);
    ms_json_object(json, "unavailable", MS_JSON_LINES);
    for (size_t c = 0; scores && c < count; c++)
        ms_json_string(json, criteria[c]->name, scores[c].unavailable);
    ms_json_close(json);
    for (size_t c = 0; scores && c < count; c++)
        if (criteria[c]->part_names[0] && isfinite(row->values[c]))
            write_parts(json, criteria[c], &scores[c]);
}

static void write_ranking_row(writer *self, const ms_ranking_row *row)
{
    ms_json *json = &self->json;
    ms_json_number(json, "delta", row->delta);
    ms_json_number(json, "delta_se", row->delta_se);
    ms_json_number(json, "weight", row->weight);
    ms_json_number(json, "posterior", row->posterior);
    ms_json_number(json, "log_bayes_factor", row->log_bayes_factor);
    if (row->rank > 0 && self->ranking->has_set)
        ms_json_flag(json, "in_set", row->in_set);
    if (isfinite(row->nll) && !self->ranking->data->mix.incomparable)
        ms_json_flag(json, "pareto", row->pareto);
    ms_json_string(json, "same_as", row->same_as);
    if (row->scores_search)
        ms_json_number(json, "best_of_size", (double)row->search_size);
    if (row->at_size_limit)
        ms_json_flag(json, "at_size_limit", true);
}

static void write_smooths(ms_json *json, const ms_fit *fit)
{
    ms_json_list(json, "smooths", MS_JSON_LINES);
    for (size_t s = 0; s < fit->smooth_count; s++) {
        ms_json_named(json, fit->smooths[s].name, MS_JSON_ONE_LINE);
        ms_json_number(json, "df", fit->smooths[s].df);
        ms_json_number(json, "knots", (double)fit->smooths[s].knots);
        ms_json_close(json);
    }
    ms_json_close(json);
}

static void write_tuning(ms_json *json, const ms_tuning *tuning)
{
    ms_json_object(json, "tuning", MS_JSON_LINES);
    ms_json_string(json, "criterion", tuning->criterion);
    ms_json_number(json, "lambda", tuning->lambda);
    ms_json_number(json, "lambda_min", tuning->lambda_min);
    ms_json_number(json, "lambda_1se", tuning->lambda_1se);
    for (size_t i = 0; i < tuning->setting_count; i++)
        ms_json_number(json, tuning->settings[i].name, tuning->settings[i].value);
    ms_json_list(json, "path", MS_JSON_LINES);
    for (size_t i = 0; i < tuning->point_count; i++) {
        const ms_path_point *point = &tuning->points[i];
        ms_json_numbered(json, i, MS_JSON_ONE_LINE);
        ms_json_number(json, "lambda", point->lambda);
        ms_json_number(json, "df", point->df);
        ms_json_number(json, "nonzero", (double)point->nonzero);
        ms_json_number(json, "score", point->score);
        ms_json_number(json, "score_se", point->score_se);
        ms_json_close(json);
    }
    ms_json_close(json);
    ms_json_close(json);
}

static void write_posterior(ms_json *json, const ms_model_result *model)
{
    ms_json_list(json, "posterior_summary", MS_JSON_LINES);
    for (size_t i = 0; i < model->posterior_count; i++) {
        const ms_posterior_summary *summary = &model->posterior[i];
        ms_json_named(json, summary->name, MS_JSON_ONE_LINE);
        ms_json_number(json, "mean", summary->mean);
        ms_json_number(json, "sd", summary->sd);
        ms_json_number(json, "lower", summary->lower);
        ms_json_number(json, "upper", summary->upper);
        ms_json_close(json);
    }
    ms_json_close(json);
}

static void write_confusion(ms_json *json, const ms_diagnostics *diagnostics)
{
    const size_t classes = diagnostics->class_count;
    ms_json_number(json, "explained", diagnostics->explained);
    ms_json_list(json, "classes", MS_JSON_ONE_LINE);
    for (size_t k = 0; k < classes; k++)
        ms_json_string(json, NULL, diagnostics->classes[k]);
    ms_json_close(json);
    ms_json_list(json, "confusion", MS_JSON_LINES);
    for (size_t k = 0; k < classes; k++) {
        ms_json_list(json, NULL, MS_JSON_ONE_LINE);
        for (size_t l = 0; l < classes; l++)
            ms_json_number(json, NULL, diagnostics->confusion[k * classes + l]);
        ms_json_close(json);
    }
    ms_json_close(json);
}

static void write_diagnostics(ms_json *json, const ms_diagnostics *diagnostics)
{
    static const char *const QUANTILES[] = {"min", "q1", "median", "q3", "max"};
    ms_json_object(json, "diagnostics", MS_JSON_LINES);
    if (diagnostics->class_count > 0) {
        write_confusion(json, diagnostics);
        ms_json_close(json);
        return;
    }
    ms_json_object(json, "residuals", MS_JSON_ONE_LINE);
    for (size_t i = 0; i < MS_COUNT_OF(QUANTILES); i++)
        ms_json_number(json, QUANTILES[i], diagnostics->residual_quantiles[i]);
    ms_json_close(json);
    ms_json_number(json, "sigma", diagnostics->sigma);
    ms_json_number(json, "explained", diagnostics->explained);
    ms_json_number(json, "overdispersion", diagnostics->overdispersion);
    ms_json_number(json, "high_leverage_rows", (double)diagnostics->high_leverage_count);
    ms_json_number(json, "influential_rows", (double)diagnostics->influential_count);
    ms_json_list(json, "notable_rows", MS_JSON_LINES);
    for (size_t i = 0; i < diagnostics->notable_count; i++) {
        const ms_notable_row *notable = &diagnostics->notable[i];
        ms_json_numbered(json, notable->row, MS_JSON_ONE_LINE);
        ms_json_number(json, "residual", notable->residual);
        ms_json_number(json, "leverage", notable->leverage);
        ms_json_number(json, "cooks_distance", notable->cooks_distance);
        ms_json_flag(json, "high_leverage", notable->high_leverage);
        ms_json_flag(json, "influential", notable->influential);
        ms_json_close(json);
    }
    ms_json_close(json);
    ms_json_close(json);
}

static ms_status write_expressions(ms_task *task, writer *self, const ms_model_result *model)
{
    MS_SCRATCH(scratch);
    ms_expressions expressions;
    MS_TRY(ms_fitted_expressions(task, self->ranking, model, &scratch, &expressions));
    if (!expressions.python)
        return MODSEL_OK;
    ms_json_object(&self->json, "expressions", MS_JSON_LINES);
    ms_json_string(&self->json, "python", expressions.python);
    ms_json_string(&self->json, "c", expressions.c);
    ms_json_string(&self->json, "latex", expressions.latex);
    ms_json_number(&self->json, "smearing_factor", expressions.smearing_factor);
    ms_json_number(&self->json, "smearing_term", expressions.smearing_term);
    ms_json_close(&self->json);
    return MODSEL_OK;
}

static void write_fit(writer *self, const ms_ranking_row *row, const ms_model_result *model)
{
    ms_json *json = &self->json;
    const ms_fit *fit = &model->fit;
    if (fit->status != MS_FIT_INVALID) {
        ms_json_string(json, "family", fit->likelihood.family->name);
        ms_json_string(json, "link", fit->likelihood.link->name);
    }
    ms_json_number(json, "df", fit->df);
    ms_json_number(json, "k", fit->k);
    if (row->nodes > 0)
        ms_json_number(json, "nodes", (double)row->nodes);
    if (ms_ranking_criterion_with(self->ranking, MS_VC_BOUND) != SIZE_MAX)
        ms_json_number(json, "vc", fit->vc);
    ms_json_number(json, "nll", fit->nll);
    ms_json_number(json, fit->likelihood.family->is_quadratic ? "rss" : "deviance", fit->deviance);
    ms_json_number(json, "residual_df", (double)fit->rows - fit->df);
    if (model->data_names.count > 0) {
        ms_json_list(json, "variables", MS_JSON_ONE_LINE);
        for (size_t i = 0; i < model->data_names.count; i++)
            ms_json_string(json, NULL, model->data_names.items[i]);
        ms_json_close(json);
    }
    if (ms_fit_is_clustered(fit, self->ranking->data) && ms_fit_has_free_parameters(fit) &&
        fit->parameter_count > 0)
        ms_json_string(json, "standard_errors", "cluster-robust");
    write_parameters(json, model, self->result->options.level);
    ms_write_inference_json(json, model);
    write_noise(json, fit, self->result->options.level);
}

static ms_status write_model(ms_task *task, void *state, const ms_ranking_row *row,
                             const ms_model_result *model)
{
    writer *self = state;
    ms_json *json = &self->json;
    const ms_fit *fit = &model->fit;
    ms_json_named(json, row->name, MS_JSON_LINES);
    ms_json_string(json, "model", model->text);
    ms_json_string(json, "as_written", model->as_written);
    ms_json_string(json, "status", ms_fit_status_name(fit->status));
    ms_json_string(json, "message", fit->message);
    if (row->rank > 0)
        ms_json_number(json, "rank", (double)row->rank);
    write_fit(self, row, model);
    write_scores(self, row, model->scores);
    write_ranking_row(self, row);
    if (model->differences)
        ms_json_group_differences(json, model->differences);
    if (fit->smooth_count > 0)
        write_smooths(json, fit);
    if (fit->tuning)
        write_tuning(json, fit->tuning);
    if (model->posterior_count > 0)
        write_posterior(json, model);
    if (self->result->kind == MS_RESULT_FIT && row == ms_detailed_row(self->ranking)) {
        if (self->result->diagnostics)
            write_diagnostics(json, self->result->diagnostics);
        MS_TRY(write_expressions(task, self, model));
    }
    ms_json_warnings(json, "warnings", &fit->warnings);
    ms_json_close(json);
    return ms_output_check(json->out, task);
}

static void write_named_number(ms_json *json, const char *name, const char *key, double value)
{
    ms_json_named(json, name, MS_JSON_ONE_LINE);
    ms_json_number(json, key, value);
    ms_json_close(json);
}

static void write_nested(ms_json *json, const ms_nested *nested)
{
    ms_json_object(json, "nested", MS_JSON_LINES);
    ms_json_number(json, "score", nested->score);
    ms_json_number(json, "se", nested->se);
    ms_json_string(json, "unavailable", nested->unavailable);
    ms_json_list(json, "chosen", MS_JSON_LINES);
    for (size_t i = 0; i < nested->count; i++)
        write_named_number(json, nested->chosen[i].name, "count", (double)nested->chosen[i].count);
    ms_json_close(json);
    ms_json_close(json);
}

static ms_status write_models(ms_task *task, writer *self, const ms_result *result)
{
    self->result = result;
    self->ranking = &result->ranking;
    ms_json_list(&self->json, "models", MS_JSON_LINES);
    MS_TRY(ms_visit_rows(task, self->ranking, ms_result_top(result, SIZE_MAX), write_model, self));
    ms_json_close(&self->json);
    return MODSEL_OK;
}

static void write_checks(ms_json *json, const ms_checks *checks)
{
    ms_json_list(json, "checks", MS_JSON_LINES);
    for (size_t i = 0; i < checks->count; i++) {
        const ms_check_result *check = &checks->items[i];
        ms_json_named(json, check->check->name, MS_JSON_ONE_LINE);
        ms_json_number(json, "statistic", check->statistic);
        ms_json_number(json, "p", check->p);
        ms_json_flag(json, "passed", check->passed);
        ms_json_string(json, "advice", check->passed ? NULL : check->advice);
        ms_json_close(json);
    }
    ms_json_close(json);
}

static ms_status write_recheck(ms_task *task, writer *self, const ms_result *result)
{
    const ms_recheck *recheck = result->checking.recheck;
    ms_json_object(&self->json, "recheck", MS_JSON_LINES);
    ms_json_string(&self->json, "with", recheck->with);
    ms_json_number(&self->json, "gain", recheck->gain);
    MS_TRY(write_models(task, self, result));
    write_checks(&self->json, &recheck->checks);
    ms_json_close(&self->json);
    return MODSEL_OK;
}

ms_status ms_write_ranking_json(ms_task *task, const ms_result *result, ms_text *out)
{
    const ms_ranking *ranking = &result->ranking;
    const ms_result typed = ms_result_as_typed(result);
    writer self = {.json.out = out, .result = &typed, .ranking = &typed.ranking};
    ms_json *json = &self.json;
    ms_json_start_result(json);
    write_data(&self);
    ms_json_string(json, "ranked_by", ranking->criteria[ranking->by]->name);
    ms_json_string(json, "selected", ranking->selected ? ranking->selected->name : NULL);
    ms_json_string(json, "metric", ranking->metric ? ranking->metric->name : NULL);
    ms_json_string(json, "unit", ms_unit_name(result->options.unit));
    ms_json_number(json, "level", result->options.level);

    MS_TRY(write_models(task, &self, &typed));
    write_checks(json, &result->checking.checks);
    if (result->checking.recheck)
        MS_TRY(write_recheck(task, &self, result));

    if (ranking->importance_count > 0) {
        ms_json_list(json, "importance", MS_JSON_LINES);
        for (size_t i = 0; i < ranking->importance_count; i++)
            write_named_number(json, ranking->importance[i].name, "weight",
                               ranking->importance[i].weight);
        ms_json_close(json);
    }
    if (ranking->averaged.count > 0)
        write_averaged(json, &ranking->averaged);
    if (ranking->nested)
        write_nested(json, ranking->nested);
    ms_json_warnings(json, "warnings", &ranking->warnings);
    ms_json_warnings(json, "notes", &ranking->notes);
    ms_json_close(json);
    return MODSEL_OK;
}
