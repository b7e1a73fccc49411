#include "select/entry.h"

#include "score/criteria.h"
#include "select/twins.h"

#include <math.h>
#include <string.h>

enum { ENOUGH_ROWS_EACH = 10 };

ms_request ms_contest_request(const ms_contest *contest)
{
    ms_request request = contest->request;
    /* Cross-validation needs the learner, but nothing of the fit's detail. */
    for (size_t c = 0; c < contest->criterion_count; c++) {
        const ms_criterion *criterion = contest->criteria[c];
        request.detail |= (criterion->needs & MS_NEEDS_LEARNER) && criterion != &ms_criterion_cv;
    }
    return request;
}

/* Whether the estimated variance has been raised to its floor. */
static bool is_exact(const ms_data *data, const ms_fit *fit)
{
    return ms_data_estimates_variance(data) && fit->dispersion > fit->deviance / (double)fit->rows;
}

static ms_status warn_of_fit(ms_task *task, const ms_data *data, ms_arena *arena, ms_fit *fit)
{
    double rows = (double)fit->rows;
    /* A penalty is the remedy for few rows, so a shrunken fit is not scolded for them. */
    if (!fit->shrunken && rows < ENOUGH_ROWS_EACH * fit->df)
        MS_TRY(ms_warn(task, arena, &fit->warnings, "few_rows",
                       "%zu rows for %.3g parameter%s: under 10 a parameter is few, and 100 is "
                       "comfortable",
                       fit->rows, fit->df, fit->df == 1 ? "" : "s"));
    if (is_exact(data, fit))
        MS_TRY(
            ms_warn(task, arena, &fit->warnings, "exact_fit",
                    "the fit is exact up to rounding, so all such fits tie and the simplest wins"));
    if (fit->picked_on_data)
        MS_TRY(ms_warn(task, arena, &fit->warnings, "picked_on_data",
                       "chosen on these same rows, so every score but cv, validation and test is "
                       "optimistic"));
    return MODSEL_OK;
}

static ms_status name_data(ms_task *task, const ms_table *table, ms_expr expr, ms_arena *arena,
                           ms_names *names)
{
    for (size_t i = 0; i < expr.count; i++) {
        if (expr.nodes[i].op != MS_OP_VARIABLE)
            continue;
        const char *name = table->columns[expr.nodes[i].index].name;
        size_t place = 0;
        while (place < names->count && names->items[place] != name)
            place++;
        if (place == names->count)
            MS_PUSH(task, arena, names, name);
    }
    return MODSEL_OK;
}

static void convert_unit(ms_score *score, double factor)
{
    score->value *= factor;
    for (size_t part = 0; part < MS_SCORE_PARTS; part++)
        score->parts[part] *= factor;
}

static ms_status score_fit(ms_task *task, const ms_contest *contest, const ms_request *request,
                           bool is_member, ms_arena *arena, ms_judged *judged)
{
    ms_entry *entry = &judged->entry;
    MS_SCRATCH(scratch);
    ms_scoring scoring = {
        .learner = entry->learner,
        .request = request,
        .fit = &entry->fit,
        .parts = contest->parts,
        .reference_variance = contest->reference_variance,
        .mixed_transforms = contest->field->mixed_transforms,
        .left_out_ranks = ms_criterion_leaves_one_out(contest->criteria[contest->by]),
        .arena = arena,
        .scratch = &scratch,
    };
    for (size_t c = 0; c < contest->criterion_count; c++) {
        const ms_criterion *criterion = contest->criteria[c];
        ms_score *score = &judged->scores[c];
        if (is_member && (criterion == &ms_criterion_cv || criterion == &ms_criterion_edf))
            continue;
        MS_TRY(ms_criterion_score(criterion, task, &scoring, score));
        convert_unit(score, ms_unit_factor(criterion, task->options));
        /* Held-out predictions are all that such a learner has: without them it has failed. */
        bool was_tried = (criterion == &ms_criterion_cv && request->split) ||
                         (criterion == &ms_criterion_validation && contest->parts &&
                          contest->parts->validation.count > 0);
        if (was_tried && entry->learner->held_out_only && score->unavailable) {
            const char *cause = score->unavailable;
            for (size_t scored = 0; scored <= c; scored++)
                judged->scores[scored] = ms_score_blank();
            return ms_fit_fail(task, arena, &entry->fit, "%s", cause);
        }
    }
    MS_TRY(ms_warnings_merge(task, arena, &entry->fit.warnings, &scoring.warnings));
    entry->posterior_count = scoring.posterior_count;
    entry->posterior = scoring.posterior;
    return MODSEL_OK;
}

static ms_status judge(ms_task *task, const ms_contest *contest, bool is_member, ms_arena *arena,
                       ms_judged *judged)
{
    ms_entry *entry = &judged->entry;
    const ms_learner *learner = entry->learner;
    const ms_request request = ms_contest_request(contest);
    MS_ALLOC(task, arena, judged->scores, contest->criterion_count);
    for (size_t c = 0; c < contest->criterion_count; c++)
        judged->scores[c] = ms_score_blank();
    entry->scores = judged->scores;
    entry->fit = ms_fit_blank(request.rows.count);
    judged->fingerprint.scale = NAN;
    if (!learner)
        return MODSEL_OK;

    judged->is_formula = learner->formula;
    bool shown = contest->request.detail;
    if (shown && learner->formula)
        MS_TRY(name_data(task, request.data->table, learner->formula->right, arena,
                         &entry->data_names));
    MS_TRY(learner->ops->fit(learner, task, &request, arena, &entry->fit));
    if (!ms_fit_usable(&entry->fit))
        return MODSEL_OK;
    entry->fit.picked_on_data |= is_member;
    judged->is_exact =
        is_exact(request.data, &entry->fit) && entry->fit.df < (double)entry->fit.rows;
    judged->terms = learner->terms && !learner->penalised
                        ? learner->terms->count
                        : (size_t)fmax(round(entry->fit.df) - 1, 0);
    if (shown)
        MS_TRY(warn_of_fit(task, request.data, arena, &entry->fit));
    if (shown && (is_member || contest->field->count > 1) && !isnan(entry->fit.nll))
        MS_TRY(ms_fingerprint_take(task, &request, entry->fit.predictor, &judged->fingerprint));
    return score_fit(task, contest, &request, is_member, arena, judged);
}

ms_status ms_judge_candidate(ms_task *task, const ms_contest *contest,
                             const ms_candidate *candidate, ms_arena *arena, ms_judged *judged)
{
    const ms_statement *statement = &candidate->statement;
    *judged = (ms_judged){.entry = {.name = statement->name,
                                    .text = statement->text,
                                    .kind = statement->kind,
                                    .learner = candidate->learner}};
    MS_TRY(judge(task, contest, false, arena, judged));
    if (candidate->fault) {
        judged->entry.fit.status = MS_FIT_INVALID;
        judged->entry.fit.message = candidate->fault;
    }
    return MODSEL_OK;
}

ms_status ms_judge_member(ms_task *task, const ms_contest *contest, const char *kind,
                          const ms_member *member, ms_arena *arena, ms_judged *judged)
{
    *judged = (ms_judged){
        .entry = {
            .name = member->name, .text = member->text, .kind = kind, .learner = member->learner}};
    return judge(task, contest, true, arena, judged);
}

ms_status ms_row_make(ms_task *task, const ms_contest *contest, const ms_judged *judged,
                      size_t candidate, ms_arena *arena, ms_row *row)
{
    const ms_entry *entry = &judged->entry;
    *row = (ms_row){
        .candidate = candidate,
        .delta = NAN,
        .delta_se = NAN,
        .weight = NAN,
        .posterior = NAN,
        .log_bayes_factor = NAN,
        .exact = judged->is_exact,
        .terms = judged->terms,
        .tree_size = entry->fit.structure.nodes,
        .nll = entry->fit.nll,
        .df = entry->fit.df,
        .nodes = judged->is_formula ? entry->fit.structure.nodes : 0,
        .fingerprint = judged->fingerprint,
    };
    MS_NEED(task, row->name = ms_arena_string(arena, entry->name, strlen(entry->name)));
    MS_ALLOC(task, arena, row->values, contest->criterion_count);
    for (size_t c = 0; c < contest->criterion_count; c++) {
        row->values[c] = entry->scores[c].value;
        if (contest->criteria[c] == &ms_criterion_evidence)
            row->basis = entry->scores[c].basis;
    }
    return MODSEL_OK;
}
