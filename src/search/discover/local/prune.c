#include "search/discover/local/prune.h"

#include "search/discover/local/canonical.h"

#include <math.h>

enum { MAX = MS_FITTER_MAX_PARAMETERS, MAX_FAILURES = 3 };

/* That parameter `index` equals `value`, times parameter `other` if that differs from `index`. */
typedef struct constraint {
    size_t index, other;
    double value;
    double gain; /* the expected fall in description length */
} constraint;

typedef struct estimates {
    size_t count;
    double values[MAX], covariance[MAX * MAX];
    constraint best[MAX_FAILURES];
} estimates;

static ms_fitted_draft fit_canonical(ms_draft_fitter *fitter, const ms_draft *draft,
                                     ms_op_set operators, double wanted_rss)
{
    ms_fitted_draft fit = {ms_canonical_form(draft, operators), INFINITY, INFINITY};
    if (fit.draft.size) {
        fit.rss = ms_draft_fit(fitter, &fit.draft, wanted_rss);
        fit.length = ms_draft_length(fitter, &fit.draft, fit.rss);
    }
    return fit;
}

static double violation(const estimates *e, constraint c)
{
    return e->values[c.index] - c.value * (c.other == c.index ? 1 : e->values[c.other]);
}

/* The covariance of parameter j with the violation. */
static double covariance_with(const estimates *e, constraint c, size_t j)
{
    const double *row = e->covariance + j * e->count;
    return row[c.index] - (c.other == c.index ? 0 : c.value * row[c.other]);
}

static double variance_of(const estimates *e, constraint c)
{
    return covariance_with(e, c, c.index) -
           (c.other == c.index ? 0 : c.value * covariance_with(e, c, c.other));
}

/* `c.gain` comes as the nats that a shorter tree would save. */
static void consider(estimates *e, constraint c, double rows, double rss)
{
    double miss = violation(e, c);
    c.gain -= rows / 2 * log1p(miss * miss / variance_of(e, c) / rss);
    for (size_t k = 0; k < MAX_FAILURES; k++) {
        if (c.gain > e->best[k].gain) {
            constraint displaced = e->best[k];
            e->best[k] = c;
            c = displaced;
        }
    }
}

/* The root of the sum or product of which this parameter is a coefficient or an exponent. */
static size_t scope_of(const ms_draft_fitter *f, const ms_draft *draft, size_t node,
                       bool is_exponent)
{
    node = is_exponent ? f->links[node].parent : node;
    for (bool in_sum = false; node + 1 < draft->size; node = f->links[node].parent) {
        ms_op above = draft->nodes[f->links[node].parent].op;
        bool adds = above == MS_OP_ADD || above == MS_OP_SUB;
        if (adds ? is_exponent : in_sum || (above != MS_OP_MUL && above != MS_OP_DIV))
            break;
        in_sum = adds;
    }
    return 2 * node + is_exponent;
}

static void find_constraints(const ms_draft_fitter *f, const ms_fitted_draft *fit, estimates *e)
{
    /* Generous guesses at the nats saved by losing a parameter with its nodes, or its whole term.
     */
    static const double NODES = 10, TERM = 16;
    double rows = (double)f->rows;
    size_t scopes[MAX];
    for (size_t j = 0; j < e->count; j++) {
        size_t node = f->parameters[j];
        bool is_exponent = fit->draft.nodes[f->links[node].parent].op == MS_OP_POW &&
                           f->links[node].parent == node + 1;
        double value = e->values[j], sign = value < 0 ? -1 : 1;
        double simple = round(2 * value) / 2;
        consider(e, (constraint){j, j, 0, TERM}, rows, fit->rss);
        consider(e, (constraint){j, j, sign, NODES}, rows, fit->rss);
        if (is_exponent && simple != 0 && simple != sign && fabs(simple) <= 5)
            consider(e, (constraint){j, j, simple, NODES}, rows, fit->rss);
        scopes[j] = scope_of(f, &fit->draft, node, is_exponent);
        for (size_t i = 0; i < j; i++)
            if (scopes[i] == scopes[j])
                consider(e, (constraint){j, i, e->values[i] < 0 ? -sign : sign, NODES}, rows,
                         fit->rss);
    }
}

/* With `adjusts`, the other parameters move to their constrained optimum, to first order. */
static ms_draft impose(const estimates *e, constraint c, ms_draft draft, bool adjusts)
{
    double values[MAX], multiplier = adjusts ? violation(e, c) / variance_of(e, c) : 0;
    for (size_t j = 0; j < e->count; j++)
        values[j] = e->values[j] - multiplier * covariance_with(e, c, j);
    values[c.index] = c.value * (c.other == c.index ? 1 : values[c.other]);
    ms_draft_set_values(&draft, values);
    for (size_t i = 0; i < draft.size && c.other == c.index; i++)
        if (draft.nodes[i].op == MS_OP_PARAMETER && draft.nodes[i].index == c.index)
            draft.nodes[i].op = MS_OP_NUMBER;
    return draft;
}

ms_fitted_draft ms_fit_and_prune(ms_draft_fitter *f, const ms_draft *draft, ms_op_set operators)
{
    ms_fitted_draft fit = fit_canonical(f, draft, operators, INFINITY);
    for (bool shortened = isfinite(fit.length); shortened;) {
        estimates e = {.count = f->parameter_count};
        if (!ms_draft_covariance(f, e.covariance))
            break;
        ms_draft_values(&fit.draft, e.values);
        find_constraints(f, &fit, &e);
        shortened = false;
        for (size_t k = 0; k < MAX_FAILURES && e.best[k].gain > 0 && !shortened; k++) {
            /* Far from the estimates, the first-order adjustment can be worse than none. */
            ms_draft starts[2];
            double misfits[2];
            for (int adjusts = 0; adjusts < 2; adjusts++) {
                starts[adjusts] = impose(&e, e.best[k], fit.draft, adjusts);
                misfits[adjusts] = ms_draft_rss(f, &starts[adjusts]);
            }
            ms_fitted_draft next = fit_canonical(f, &starts[misfits[1] < misfits[0]], operators,
                                                 fit.rss * exp(40 / (double)f->rows));
            shortened =
                next.length < fit.length - 1e-3 && ms_draft_values(&next.draft, NULL) < e.count;
            if (shortened)
                fit = next;
        }
    }
    return fit;
}
