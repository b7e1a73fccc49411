#include "report/checks_verdict.h"

#include "report/page.h"
#include "report/shown.h"

#include <string.h>

static const ms_checks *final_checks(const ms_result *result)
{
    const ms_checking *checking = &result->checking;
    return checking->recheck ? &checking->recheck->checks : &checking->checks;
}

/* Whether a check leaves the final winner in doubt. Forward folds allow for some failures. */
static bool stands(const ms_result *result, const ms_check_result *check)
{
    const ms_ranking *ranking = &result->ranking;
    bool ranks_forward = ranking->row_count > 1 && ranking->options->scheme == MS_SCHEME_FORWARD &&
                         ms_criterion_has(ranking->criteria[ranking->by], MS_CROSS_VALIDATES);
    return (!check->passed || check->is_inconclusive || check->is_borderline) &&
           !(check->check->breaks_folds && ranks_forward);
}

ms_trust ms_trust_of(const ms_result *result)
{
    const ms_checks *checks = final_checks(result);
    ms_trust trust = MS_TRUST_FULL;
    for (const ms_check_result *c = checks->items; c < checks->items + checks->count; c++) {
        ms_trust left = !stands(result, c)                       ? MS_TRUST_FULL
                        : c->check->is_advisory || c->spares_set ? MS_TRUST_SET
                        : c->withholds_verdict                   ? MS_TRUST_WITHHELD
                                                                 : MS_TRUST_ORDER;
        trust = left > trust ? left : trust;
    }
    return trust;
}

static void start_sentence(ms_text *out, const char *words)
{
    ms_text_printf(out, "%s%s", out->size > 0 ? " " : "", words);
}

static const char *misfit_words(const ms_result *result)
{
    return result->ranking.row_count > 1 ? "No candidate fits" : "The model does not fit";
}

void ms_explain_recheck(const ms_result *result, ms_text *out)
{
    const ms_recheck *recheck = result->checking.recheck;
    const ms_checks *checks = &result->checking.checks;
    if (!recheck)
        return;
    bool ranks = result->ranking.row_count > 1;
    for (size_t c = 0; c < checks->count; c++) {
        if (!checks->items[c].passed && checks->items[c].check->refutes_fit) {
            start_sentence(out, misfit_words(result));
            ms_text_add(out, " with the errors as stated.");
        }
    }
    start_sentence(out, "As typed, ");
    if (ranks) {
        ms_add_model_name(recheck->typed_winner, out);
        ms_text_add(out, " wins, but ");
    }
    for (size_t c = 0, count = 0; c < checks->count; c++)
        if (!checks->items[c].passed && !checks->items[c].check->is_advisory)
            ms_text_printf(out, "%s%s", count++ ? ", and " : "", checks->items[c].finding);
    ms_text_printf(out, ". Allowing for that lowers %s BIC by %s, so %s again with %s.",
                   ranks ? "the winning" : "the", ms_rounded(recheck->gain, 3).text,
                   ranks ? "the candidates were ranked" : "the model was fitted", recheck->with);
    if (recheck->refused_count == 0)
        return;
    ms_text_add(out, " That leaves out ");
    ms_add_model_name(recheck->first_refused, out);
    if (recheck->refused_count > 1)
        ms_text_printf(out, " and %zu more", recheck->refused_count - 1);
    ms_text_add(out, ", which cannot be ranked with it.");
}

static void add_remedy(const char *remedy, bool is_clause, ms_text *list)
{
    if (!remedy || (list->size > 0 && strstr(ms_text_string(list), remedy)))
        return;
    ms_text_add(list, list->size > 0 ? " or " : "");
    ms_text_printf(list, "%s%s%s", is_clause ? "`with " : "", remedy, is_clause ? "`" : "");
}

static void add_remedies(const ms_result *result, ms_text *out)
{
    const ms_checks *checks = final_checks(result);
    MS_TEXT(list);
    for (const ms_check_result *c = checks->items; c < checks->items + checks->count; c++) {
        if (!stands(result, c))
            continue;
        add_remedy(c->advice, true, &list);
        add_remedy(c->other_model, false, &list);
        if (result->ranking.row_count > 1)
            add_remedy(c->other_ranking, false, &list);
    }
    if (list.size > 0)
        ms_text_printf(out, " Try %s.", ms_text_string(&list));
}

void ms_explain_failures(const ms_result *result, ms_text *out)
{
    const ms_checks *checks = final_checks(result);
    const ms_check_result *end = checks->items + checks->count;
    ms_trust trust = ms_trust_of(result);
    if (trust == MS_TRUST_FULL)
        return;
    bool ranks = result->ranking.row_count > 1, misfits = false, fails = false;
    bool is_borderline = false, narrows_set = false;
    for (const ms_check_result *c = checks->items; c < end; c++) {
        misfits |= stands(result, c) && !c->passed && c->check->refutes_fit;
        is_borderline |= c->is_borderline;
        narrows_set |= stands(result, c) && c->check->narrows_set;
        fails |= stands(result, c) && !c->passed;
    }
    start_sentence(out, misfits                               ? misfit_words(result)
                        : trust == MS_TRUST_WITHHELD && ranks ? "The verdict is withheld"
                        : !fails && is_borderline             ? "A check is borderline"
                        : !fails                              ? "A check is inconclusive"
                        : result->checking.recheck            ? "A check still fails"
                                                              : "A check fails");
    size_t count = 0;
    for (const ms_check_result *c = checks->items; c < end; c++)
        if (stands(result, c))
            ms_text_printf(out, "%s%s%s", count++ ? ", and " : ": ",
                           c->is_borderline ? "it seems that " : "", c->finding);
    ms_text_add(
        out, !ranks                  ? ". So the standard errors may mislead."
             : trust != MS_TRUST_SET ? ". So the weights and the confidence set may mislead."
             : narrows_set
                 ? ". So no strength of evidence is given, and the confidence set may be too small."
                 : ". So no strength of evidence is given.");
    if (result->checking.why_unchanged)
        ms_text_printf(out, " There is no recheck, as %s.", result->checking.why_unchanged);
    add_remedies(result, out);
}

void ms_explain_other_causes(const ms_result *result, ms_text *out)
{
    const ms_checks *checks = &result->checking.checks;
    for (const ms_check_result *c = checks->items; c < checks->items + checks->count; c++)
        if (!c->passed && c->other_cause && (result->checking.recheck || stands(result, c)))
            start_sentence(out, c->other_cause);
}
