#include "report/verdict.h"

#include "report/checks_verdict.h"
#include "report/group_differences.h"
#include "report/page.h"
#include "report/shown.h"

#include <math.h>
#include <string.h>

static const double TIE_TOLERANCE = 1e-9; /* A smaller relative gap is rounding error. */
static const double MAX_LOG_FACTOR = 700; /* exp() overflows a little above this. */

enum { MAX_NAMED = 4, WIDEST_NAME = 72, SHORTENED_NAME = 48 };

/* Kass & Raftery's (1995) words for twice the log of a Bayes factor. */
static const char *evidence_words(double twice_log_factor)
{
    return twice_log_factor < 2    ? "not worth more than a bare mention"
           : twice_log_factor < 6  ? "positive"
           : twice_log_factor < 10 ? "strong"
                                   : "very strong";
}

static void add_name(ms_text *out, const ms_ranking_row *row)
{
    if (ms_display_width(row->name) <= WIDEST_NAME) {
        ms_add_model_name(row->name, out);
    } else if (row->rank <= 2) {
        ms_text_printf(out, "model #%zu", row->rank);
    } else {
        /* The table may stop short of this row, so its rank alone would not identify it. */
        ms_text_char(out, '\'');
        ms_display_shorten(row->name, SHORTENED_NAME, " ... ", out);
        ms_text_printf(out, "' (ranked %zu)", row->rank);
    }
    if (row->scores_search)
        ms_text_printf(out, " (as the search's best of size %zu)", row->search_size);
}

static const char *list_separator(size_t index, size_t count)
{
    return index == 0 ? "" : index + 1 == count ? " and " : ", ";
}

static bool has_same_fit(const ms_ranking_row *row, const ms_ranking_row *of)
{
    return row->same_as && strcmp(row->same_as, of->name) == 0;
}

static bool is_duplicate_fit(const ms_ranking *ranking, const ms_ranking_row *row)
{
    return ms_duplicates(ranking, row, ranking->rows);
}

/* Returns the best row that does not duplicate the first, or NULL. */
static const ms_ranking_row *find_runner_up(const ms_ranking *ranking)
{
    for (size_t i = 1; i < ranking->ranked_count; i++)
        if (!is_duplicate_fit(ranking, &ranking->rows[i]))
            return &ranking->rows[i];
    return NULL;
}

/* Grades the margin over the runner-up, for criteria that approximate a log Bayes factor. */
static void add_evidence(const ms_ranking *ranking, const ms_ranking_row *runner_up, ms_text *out)
{
    const ms_criterion *criterion = ranking->criteria[ranking->by];
    const ms_ranking_row *best = ranking->rows;
    double margin = (runner_up->values[ranking->by] - best->values[ranking->by]) /
                    ms_unit_factor(criterion, ranking->options);
    double log_factor =
        ms_criterion_log_weight(criterion, 0) - ms_criterion_log_weight(criterion, margin);
    if (!ms_criterion_has(criterion, MS_APPROXIMATES_EVIDENCE))
        return;
    if (ms_criterion_has(criterion, MS_MARGINAL_LIKELIHOOD) && log_factor < MAX_LOG_FACTOR)
        ms_text_printf(out, ", a Bayes factor of %s", ms_rounded(exp(log_factor), 3).text);
    /* A prior over sizes can put first a model that the data alone do not favour. At a
     * search's size limit, or if it samples, the strongest competitor may never have been tried. */
    if (log_factor >= 0 && !best->at_size_limit && !best->is_sampled)
        ms_text_printf(out, ": the evidence is %s", evidence_words(2 * log_factor));
}

static void add_readable_choice(const ms_ranking *ranking, ms_text *out)
{
    const ms_ranking_row *chosen = ranking->rows;
    add_name(out, chosen);
    ms_text_add(out, " is selected: it predicts as well as ");
    add_name(out, ranking->winners[ranking->by]);
    ms_text_printf(out, ", the best by %s", ranking->criteria[ranking->by]->title);
    if (chosen->delta > 0 && isfinite(chosen->delta_se))
        ms_text_printf(out, " (%s behind, standard error %s)", ms_rounded(chosen->delta, 3).text,
                       ms_rounded(chosen->delta_se, 3).text);
    ms_text_add(out, ", and is easier to read.");
}

static void add_lack_of_fit(const ms_ranking *ranking, ms_text *out)
{
    add_name(out, ranking->rows);
    ms_text_add(out, " is selected: ");
    add_name(out, ranking->winners[ranking->by]);
    ms_text_printf(
        out, " is best by %s (%s ahead), but a test against the spline shows that it lacks fit.",
        ranking->criteria[ranking->by]->title, ms_rounded(ranking->rows->delta, 3).text);
}

static void add_margin(const ms_ranking *ranking, const ms_ranking_row *runner_up, bool graded,
                       ms_text *out)
{
    const ms_criterion *criterion = ranking->criteria[ranking->by];
    const ms_ranking_row *best = ranking->rows;
    bool has_weights = criterion->scale == MS_SCALE_DEVIANCE || criterion->scale == MS_SCALE_NATS;
    add_name(out, best);
    if (fabs(runner_up->delta) <= TIE_TOLERANCE * fabs(best->values[ranking->by])) {
        ms_text_add(out, " ties with ");
        add_name(out, runner_up);
        ms_text_printf(out, " by %s.", criterion->title);
        return;
    }
    ms_text_printf(out, " is best by %s, %s", criterion->title,
                   ms_rounded(fabs(runner_up->delta), 3).text);
    if (criterion->follows_metric && ranking->metric)
        ms_text_printf(out, " in %s", ranking->metric->name);
    if (isfinite(runner_up->delta_se))
        ms_text_printf(out, " (standard error %s)", ms_rounded(runner_up->delta_se, 3).text);
    ms_text_add(out, " ahead of ");
    add_name(out, runner_up);
    if (has_weights && graded)
        add_evidence(ranking, runner_up, out);
    ms_text_char(out, '.');
}

/* States the best model's weight if `graded`, and which other models are in the confidence set. */
static void add_confidence_set(const ms_ranking *ranking, bool graded, ms_text *out)
{
    const ms_ranking_row *best = ranking->rows;
    const ms_ranking_row *other = NULL;
    size_t others = 0, duplicates = 0;
    double weight = best->weight;
    double other_weight = 0;
    for (size_t i = 1; i < ranking->ranked_count; i++) {
        const ms_ranking_row *row = &ranking->rows[i];
        if (is_duplicate_fit(ranking, row))
            weight += row->weight;
        else
            other_weight += row->weight;
        duplicates += row->in_set && is_duplicate_fit(ranking, row);
        /* Each other fit counts once. */
        if (row->in_set && !is_duplicate_fit(ranking, row) && (!row->same_as || !other)) {
            other = row;
            others++;
        }
    }
    if (!ranking->has_set)
        return;
    ms_text_add(out, " It ");
    if (graded && isfinite(weight) && (weight > 0.995 || weight < 0.005))
        ms_text_printf(out, "has %s of the weight, and ", weight > 0.5 ? "over 99%" : "under 1%");
    else if (graded && isfinite(weight))
        ms_text_printf(out, "has %.0f%% of the weight, and ", 100 * weight);
    /* A search's weights include models that it did not keep, and so may the set. */
    bool set_is_truncated = weight + other_weight < ranking->options->level - TIE_TOLERANCE;
    ms_text_printf(out, "%s the %g%% confidence set",
                   others || set_is_truncated ? "shares" : "is alone in",
                   100 * ranking->options->level);
    if (set_is_truncated) {
        ms_text_add(out, " with more models than the search kept");
    } else if (others == 1) {
        ms_text_add(out, " with ");
        if (other == find_runner_up(ranking))
            ms_text_add(out, "that runner-up");
        else
            add_name(out, other);
        ms_text_add(out, ", which the data do not rule out");
    } else if (others > 1) {
        ms_text_printf(out, " with %zu others, which the data do not rule out", others);
    } else if (duplicates > 0) {
        ms_text_printf(out, ", apart from its duplicate%s", duplicates == 1 ? "" : "s");
    }
    ms_text_char(out, '.');
}

/* The line-up's verdict must not depend on the units, nor cite what the groups make invalid. */
static bool bears_on_line_up(const ms_ranking *ranking, const ms_criterion *criterion)
{
    if (ms_ranking_ignores_groups(ranking) &&
        ms_criterion_holds_out(ranking->criteria[ranking->by]))
        return ms_criterion_holds_out(criterion);
    return !ms_criterion_has(criterion, MS_CODE_LENGTH);
}

/* Returns the row that a secondary criterion ranks first, or NULL. Ties go to the top row.
 * A criterion that cannot score the top row has not compared it with any other. */
static const ms_ranking_row *choice_of(const ms_ranking *ranking, size_t criterion)
{
    const ms_ranking_row *winner = ranking->winners[criterion];
    if (criterion == ranking->by || !winner || ranking->criteria[criterion]->never_ranks ||
        isnan(ranking->rows->values[criterion]))
        return NULL;
    if (ranking->is_line_up && !bears_on_line_up(ranking, ranking->criteria[criterion]))
        return NULL;
    bool tied = winner->values[criterion] == ranking->rows->values[criterion];
    return tied || has_same_fit(winner, ranking->rows) ? ranking->rows : winner;
}

/* Lists the criteria that choose `row`, and returns their count. With no `out` it only counts. */
static size_t add_agreeing_criteria(const ms_ranking *ranking, const ms_ranking_row *row,
                                    ms_text *out)
{
    size_t count = 0;
    for (size_t c = 0; c < ranking->criterion_count; c++)
        count += choice_of(ranking, c) == row;
    for (size_t c = 0, index = 0; out && c < ranking->criterion_count; c++)
        if (choice_of(ranking, c) == row)
            ms_text_printf(out, "%s%s", list_separator(index++, count),
                           ranking->criteria[c]->title);
    return count;
}

/* A preference for another member of the confidence set is no disagreement. */
static void add_agreement(const ms_ranking *ranking, ms_text *out)
{
    size_t disagreements = 0;
    bool is_unanimous = true;
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_ranking_row *row = choice_of(ranking, c);
        bool is_new = row && row != ranking->rows;
        is_unanimous &= !is_new;
        is_new = is_new && row != ranking->selected && !(ranking->has_set && row->in_set);
        for (size_t earlier = 0; is_new && earlier < c; earlier++)
            is_new = choice_of(ranking, earlier) != row;
        if (!is_new)
            continue;
        ms_text_add(out, disagreements++ ? "; " : " The criteria disagree: ");
        ms_text_add(out, add_agreeing_criteria(ranking, row, out) == 1 ? " prefers " : " prefer ");
        add_name(out, row);
    }
    size_t agreeing = is_unanimous ? add_agreeing_criteria(ranking, ranking->rows, NULL) : 0;
    if (disagreements > 0) {
        ms_text_char(out, '.');
    } else if (agreeing > MAX_NAMED) {
        ms_text_printf(out, " The other %zu criteria agree.", agreeing);
    } else if (agreeing > 0) {
        ms_text_add(out, agreeing == 1 ? " The other criterion, " : " The other criteria, ");
        add_agreeing_criteria(ranking, ranking->rows, out);
        ms_text_add(out, agreeing == 1 ? ", agrees." : ", agree.");
    }
}

/* Criteria that assume independent rows are no evidence either way on grouped data. */
static void add_groups_caveat(const ms_ranking *ranking, ms_text *out)
{
    size_t count = 0;
    for (size_t c = 0; c < ranking->criterion_count; c++)
        count += choice_of(ranking, c) && !ms_criterion_holds_out(ranking->criteria[c]);
    if (count == 0 || !ms_ranking_ignores_groups(ranking))
        return;
    ms_text_add(out, " But ");
    for (size_t c = 0, index = 0; c < ranking->criterion_count; c++)
        if (choice_of(ranking, c) && !ms_criterion_holds_out(ranking->criteria[c]))
            ms_text_printf(out, "%s%s", list_separator(index++, count),
                           ranking->criteria[c]->title);
    ms_text_printf(out, " %s the rows of a group as independent, which overstates the evidence.",
                   count == 1 ? "takes" : "take");
}

static void add_search_limits(const ms_ranking_row *best, ms_text *out)
{
    if (best->is_sampled)
        ms_text_add(out, " The search tried only some of the formulas, so a better one may exist, "
                         "and weights count only those that it found; see whether another --seed "
                         "or a larger effort= agrees.");
    if (best->at_size_limit)
        ms_text_printf(out,
                       " The winner is at the search's size limit, so a larger model may be "
                       "better: raise %s above %zu.",
                       best->nodes > 0 ? "size=" : "max=", best->search_size);
}

static void add_ranking(const ms_ranking *ranking, ms_trust trust, ms_text *out)
{
    const char *title = ranking->criteria[ranking->by]->title;
    if (ranking->ranked_count == 0) {
        ms_text_printf(out, "No model could be ranked by %s.", title);
        return;
    }
    const ms_ranking_row *runner_up = find_runner_up(ranking);
    if (!runner_up) {
        add_name(out, ranking->rows);
        if (ranking->ranked_count > 1)
            ms_text_printf(out, " is first by %s, but every ranked model gives the same fit.",
                           title);
        else if (ranking->half_samples && ranking->row_count == 1)
            ms_text_printf(
                out, " was refitted on %zu half-samples, to see how often it chooses each term.",
                ranking->half_samples);
        else
            ms_text_printf(out, " is the only model that %s ranks, so it has beaten nothing.",
                           title);
        add_search_limits(ranking->rows, out);
        return;
    }
    /* The weights and the confidence set rest on the criterion that was overruled. */
    if (ranking->is_readable_first && ranking->criteria[ranking->by]->scale != MS_SCALE_LOSS) {
        add_lack_of_fit(ranking, out);
        return;
    }
    if (ranking->is_readable_first)
        add_readable_choice(ranking, out);
    else
        add_margin(ranking, runner_up, trust == MS_TRUST_FULL, out);
    if (trust <= MS_TRUST_SET)
        add_confidence_set(ranking, trust == MS_TRUST_FULL, out);
    add_search_limits(ranking->rows, out);
    if (trust <= MS_TRUST_SET) {
        add_agreement(ranking, out);
        add_groups_caveat(ranking, out);
    }
    if (ranking->selected && ranking->selected != ranking->rows) {
        ms_text_add(out, " The rule 1se selects ");
        add_name(out, ranking->selected);
        ms_text_add(out, ", the simplest within one standard error of the best.");
    }
}

void ms_verdict(const ms_result *result, bool ranks, ms_text *out)
{
    ms_trust trust = ms_trust_of(result);
    if (ranks && trust != MS_TRUST_WITHHELD) {
        if (result->checking.recheck)
            ms_text_printf(out, "With %s, ", result->checking.recheck->with);
        add_ranking(&result->ranking, trust, out);
        if (trust <= MS_TRUST_SET)
            ms_describe_group_differences(&result->ranking, out);
    }
    /* Where the verdict is withheld, that is the first thing to say. */
    const bool leads = ranks && trust == MS_TRUST_WITHHELD;
    if (leads)
        ms_explain_failures(result, out);
    ms_explain_recheck(result, out);
    if (!leads)
        ms_explain_failures(result, out);
    ms_explain_other_causes(result, out);
}

void ms_describe_run(const ms_result *result, bool ranks, ms_text *out)
{
    const ms_ranking *ranking = &result->ranking;
    const ms_data *data = ranking->data;
    ms_text_add(out, data->mix.families ? "several families" : data->likelihood.family->name);
    if (data->mix.links && !data->mix.families)
        ms_text_add(out, " with several links");
    else if (!data->mix.families && data->likelihood.link != &ms_link_identity)
        ms_text_printf(out, " with %s link", data->likelihood.link->name);
    if (ms_success_level(data))
        ms_text_printf(out, " (success is %s)", ms_success_level(data));
    ms_text_printf(out, ", %zu rows", ranking->request.rows.count);
    if (ranking->parts.validation.count > 0)
        ms_text_printf(out, ", %zu more to validate", ranking->parts.validation.count);
    if (ranking->parts.test.count > 0)
        ms_text_printf(out, ", %zu more to test", ranking->parts.test.count);
    if (result->rows_dropped > 0)
        ms_text_printf(out, " (%zu dropped)", result->rows_dropped);
    if (result->checking.recheck)
        ms_text_printf(out, ". Rechecked with %s", result->checking.recheck->with);
    ms_text_printf(out, ". Ranked by %s", ranking->criteria[ranking->by]->name);
    bool by_metric = ranking->metric && ranking->criteria[ranking->by]->follows_metric;
    if (by_metric)
        ms_text_printf(out, " (%s)", ranking->metric->name);
    if (ranks)
        ms_text_printf(out, "; %s is better",
                       ms_ranking_higher_is_better(ranking, ranking->by) ? "higher" : "lower");
    ms_text_char(out, '.');
    for (size_t c = 0; ranking->metric && !by_metric && c < ranking->criterion_count; c++) {
        if (ranking->criteria[c]->follows_metric) {
            ms_text_printf(out, " %s is %s.", ranking->criteria[c]->name, ranking->metric->name);
            break;
        }
    }
    if (result->options.unit != MS_UNIT_NATS &&
        ms_ranking_criterion_with(ranking, MS_CODE_LENGTH) != SIZE_MAX)
        ms_text_printf(out, " mdl is in %s.", ms_unit_name(result->options.unit));
}
