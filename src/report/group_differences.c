#include "report/group_differences.h"

#include "report/page.h"
#include "report/shown.h"

#include <math.h>
#include <string.h>

void ms_describe_nested_test(const ms_nested_test *test, ms_text *out)
{
    if (isnan(test->residual_df))
        ms_text_printf(out, "likelihood-ratio chi^2(%g)", test->df);
    else
        ms_text_printf(out, "F(%g, %.0f)", test->df, test->residual_df);
    ms_text_printf(out, " = %s, p ", ms_rounded(test->statistic, 4).text);
    if (test->p > 0)
        ms_text_printf(out, "= %s", ms_rounded(test->p, 2).text);
    else
        ms_text_add(out, "< 1e-300");
}

/* Lists a subset of the parameters as "a, b and c", and returns whether there are several. */
static bool list_parameters(const ms_varied *varied, size_t subset, ms_text *out)
{
    const int count = __builtin_popcountll(subset);
    int left = count;
    for (size_t j = 0; j < varied->count; j++)
        if (subset >> j & 1) {
            left--;
            ms_text_printf(out, "%s%s", varied->names[j], left > 1 ? ", " : left ? " and " : "");
        }
    return count > 1;
}

/* Returns the parameters on which some member of the confidence set disagrees with `chosen`. */
static size_t unsettled(const ms_ranking *ranking, const ms_group_differences *chosen)
{
    size_t subset = 0;
    for (size_t i = 0; ranking->has_set && i < ranking->ranked_count; i++) {
        const ms_ranking_row *row = &ranking->rows[i];
        const ms_group_differences *other = row->result ? row->result->differences : NULL;
        if (row->in_set && other && other->varied == chosen->varied)
            subset |= other->subset ^ chosen->subset;
    }
    return subset;
}

/* Whether the confidence set holds the member in which no parameter differs. */
static bool allows_shared(const ms_ranking *ranking, const ms_varied *varied)
{
    for (size_t i = 0; i < ranking->ranked_count; i++) {
        const ms_ranking_row *row = &ranking->rows[i];
        const ms_group_differences *other = row->result ? row->result->differences : NULL;
        if (row->in_set && other && other->varied == varied && other->subset == 0)
            return true;
    }
    return false;
}

/* Returns a member that gives the selected fit with another parameter in place of one that
 * differs, or NULL. A formula that is symmetric in two parameters has such pairs. */
static const ms_ranking_row *find_exchanged(const ms_ranking *ranking)
{
    const ms_group_differences *chosen = ranking->selected->result->differences;
    for (size_t i = 0; i < ranking->ranked_count; i++) {
        const ms_ranking_row *row = &ranking->rows[i];
        const ms_group_differences *other = row->result ? row->result->differences : NULL;
        if (other && other->varied == chosen->varied && (chosen->subset & ~other->subset) &&
            (other->subset & ~chosen->subset) && row->same_as &&
            strcmp(row->same_as, ranking->selected->name) == 0)
            return row;
    }
    return NULL;
}

void ms_describe_group_differences(const ms_ranking *ranking, ms_text *out)
{
    const ms_model_result *model = ranking->selected ? ranking->selected->result : NULL;
    if (!model || !model->differences)
        return;
    const ms_varied *varied = model->differences->varied;
    const size_t differing = model->differences->subset;
    const size_t shared = (ms_varied_model_count(varied) - 1) & ~differing;
    const char *group = ranking->data->table->columns[varied->group].name;
    ms_text_add(out, " In the selected model, ");
    if (differing) {
        const bool several = list_parameters(varied, differing, out);
        ms_text_printf(out, " %s between the levels of %s%s", several ? "differ" : "differs", group,
                       shared ? ", while " : "");
    }
    if (shared)
        ms_text_add(out, list_parameters(varied, shared, out) ? " are shared" : " is shared");
    if (!differing)
        ms_text_printf(out, " by the levels of %s", group);
    ms_text_char(out, '.');
    size_t open = unsettled(ranking, model->differences);
    const ms_ranking_row *twin = find_exchanged(ranking);
    if (twin) {
        const size_t exchanged = twin->result->differences->subset ^ differing;
        ms_text_add(out, " But ");
        ms_add_model_name(twin->name, out);
        ms_text_add(out, " gives the same fit, so the data cannot tell ");
        list_parameters(varied, exchanged, out);
        ms_text_add(out, " apart: say which is which with bounds in `where`.");
        open &= ~exchanged;
    }
    if (open) {
        ms_text_add(out, " The data leave open whether ");
        ms_text_add(out, list_parameters(varied, open, out) ? " differ" : " differs");
        /* Each difference can be in doubt while the groups plainly differ in some way. */
        if (!(differing & ~open) && !allows_shared(ranking, varied))
            ms_text_add(out, ", but show that at least one does");
        ms_text_char(out, '.');
    }
}

void ms_json_group_differences(ms_json *json, const ms_group_differences *differences)
{
    ms_json_list(json, "differing", MS_JSON_ONE_LINE);
    for (size_t j = 0; j < differences->varied->count; j++)
        if (differences->subset >> j & 1)
            ms_json_string(json, NULL, differences->varied->names[j]);
    ms_json_close(json);
    const ms_nested_test *test = &differences->test;
    if (isnan(test->p))
        return;
    ms_json_object(json, "against_shared", MS_JSON_ONE_LINE);
    ms_json_string(json, "test", isnan(test->residual_df) ? "likelihood-ratio" : "F");
    ms_json_number(json, "statistic", test->statistic);
    ms_json_number(json, "df", test->df);
    ms_json_number(json, "residual_df", test->residual_df);
    ms_json_number(json, "p", test->p);
    ms_json_close(json);
}
