#include "search/discover/sums/moves.h"

#include "numeric/periodogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_INNER_TERMS = 3, /* tried in each form when a plain sum gains a Q */
    PERIODOGRAM_WORK = 500
};

/* A linearisation in an exponent holds no further than this. */
static const double MAX_EXPONENT_STEP = 2;

static double term_length(const ms_power_table *table, const ms_sum_term *term)
{
    ms_sum_column values;
    return ms_sum_term_evaluate(table, term, values) ? sqrt(ms_dot(table->rows, values, values))
                                                     : NAN;
}

/* A term of Q starts at the size of the one that it replaces. */
static void offer_replacement(ms_sum_beam *beam, ms_sum_model model, size_t t, ms_sum_term term)
{
    const ms_power_table *table = beam->fitter->table;
    if (t >= model.outer_count)
        term.coefficient = model.terms[t].coefficient * term_length(table, &model.terms[t]) /
                           term_length(table, &term);
    model.terms[t] = term;
    ms_sum_beam_offer(beam, model);
}

static void offer_addition(ms_sum_beam *beam, ms_sum_model model, ms_sum_term term, bool is_inner)
{
    if (model.count == MS_SUM_MAX_TERMS)
        return;
    ms_sum_model_add(&model, term, is_inner);
    ms_sum_beam_offer(beam, model);
}

static void add_terms(ms_sum_beam *beam, ms_sum_screen *screen, ms_sum_model model)
{
    ms_sum_entrants entrants;
    ms_sum_evaluate(beam->fitter, &model);
    ms_sum_screen_run(screen, beam->fitter, &model, false, &entrants);
    for (size_t e = 0; e < entrants.count; e++) {
        const ms_sum_entrant *entrant = &entrants.items[e];
        offer_addition(beam, model, entrant->term, entrant->is_inner);
        if (entrant->source < MS_SUM_MAX_TERMS)
            offer_replacement(beam, model, entrant->source, entrant->term);
    }
}

/* Gives a plain sum a Q. While Q is constant, the forms have only two distinct linearisations. */
static void add_inner_sum(ms_sum_beam *beam, ms_sum_screen *screen, ms_sum_model plain)
{
    ms_sum_entrants entrants = {0};
    for (ms_sum_form form = MS_SUM_RATIO; form <= MS_SUM_LOGISTIC; form++) {
        ms_sum_model model = plain;
        model.form = form;
        if (form != MS_SUM_EXPONENTIAL)
            ms_sum_model_add(&model, (ms_sum_term){.coefficient = form != MS_SUM_LOGISTIC}, true);
        if ((form == MS_SUM_RATIO || form == MS_SUM_ROOT) && ms_sum_evaluate(beam->fitter, &model))
            ms_sum_screen_run(screen, beam->fitter, &model, true, &entrants);
        for (size_t e = 0; e < ms_min_size(entrants.count, FIRST_INNER_TERMS); e++)
            offer_addition(beam, model, entrants.items[e].term, true);
    }
}

static bool is_complete(const ms_sum_model *model)
{
    size_t inner_count = model->count - model->outer_count;
    size_t least = ms_sum_form_is_power(model->form) ? 2 : model->form != MS_SUM_PLAIN;
    return model->outer_count > 0 && inner_count >= least;
}

static void drop_terms(ms_sum_beam *beam, const ms_sum_model *model)
{
    for (size_t t = 0; t < model->count; t++) {
        ms_sum_model smaller = *model;
        ms_sum_model_remove(&smaller, t);
        if (is_complete(&smaller))
            ms_sum_beam_offer(beam, smaller);
    }
}

static void change_form(ms_sum_beam *beam, const ms_sum_model *model)
{
    const int halves = ms_sum_form_halves(model->form);
    for (ms_sum_form form = MS_SUM_RATIO; form < MS_SUM_FORM_COUNT; form++) {
        ms_sum_model other = *model;
        other.form = form;
        if (form != model->form && halves * ms_sum_form_halves(form) > 0)
            ms_sum_beam_offer(beam, other);
    }
}

/* Divides Q by a monomial, which P makes up for, and frees the power of Q. */
static void offer_free_power(ms_sum_beam *beam, ms_sum_model model, ms_monomial divisor)
{
    const int halves = ms_sum_form_halves(model.form);
    for (size_t t = 0; t < model.count; t++)
        for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++) {
            int8_t *h = &model.terms[t].monomial.halves[v];
            *h = (int8_t)(*h + divisor.halves[v] * (t < model.outer_count ? halves : -2) / 2);
        }
    model.form = MS_SUM_POWER;
    model.exponent = halves / 2.0;
    ms_sum_beam_offer(beam, model);
}

/* Under a free power it matters which monomial Q holds. This tries Q with each term as 1, and with
 * all of P's powers of its variables. */
static void free_power(ms_sum_beam *beam, const ms_sum_model *model)
{
    ms_monomial shared = {0};
    for (size_t t = model->outer_count; t < model->count; t++) {
        offer_free_power(beam, *model, model->terms[t].monomial);
        for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
            if (model->terms[t].monomial.halves[v])
                shared.halves[v] = (int8_t)(-2 * model->terms[0].monomial.halves[v] /
                                            ms_sum_form_halves(model->form));
    }
    offer_free_power(beam, *model, shared);
}

/* A plain sum that approximates the root of a sum often has the right terms already. */
static void take_root(ms_sum_beam *beam, ms_sum_model model)
{
    if (model.count < 2 || model.count == MS_SUM_MAX_TERMS)
        return;
    model.form = MS_SUM_ROOT;
    model.outer_count = 0;
    ms_sum_model_add(&model, (ms_sum_term){0}, false);
    ms_sum_beam_offer(beam, model);
}

/* A monomial times a function of a long monomial m is first found as a ratio of sums in m. This
 * tries exp(k m), 1 - exp(k m) and 1/(1 - exp(k m)), each 1 being free, for m the ratio of terms
 * `t` and `base` of Q. */
static void try_exponentials(ms_sum_beam *beam, const ms_sum_model *model, size_t base, size_t t)
{
    const ms_power_table *table = beam->fitter->table;
    ms_sum_term ratio = {
        .monomial = ms_monomial_times(model->terms[t].monomial, model->terms[base].monomial, -1)};
    double rate = -sqrt((double)table->rows) / term_length(table, &ratio);
    if (ms_monomial_is_one(ratio.monomial) || !isfinite(rate) ||
        !ms_proposer_allows(table->input, MS_OP_EXP))
        return;
    ms_sum_term leading = {.monomial = model->terms[0].monomial};
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        leading.monomial.halves[v] =
            (int8_t)(leading.monomial.halves[v] +
                     model->terms[base].monomial.halves[v] * ms_sum_form_halves(model->form) / 2);
    ms_sum_term decay = {.factor_count = 1,
                         .factors = {{MS_OP_EXP, ratio.monomial, .has_rate = true, .rate = rate}}};
    ms_sum_model trial = {MS_SUM_EXPONENTIAL, 1, 1, .terms = {leading}};
    offer_addition(beam, trial, ratio, true);
    trial.form = MS_SUM_RATIO;
    ms_sum_model_add(&trial, (ms_sum_term){.coefficient = 1}, true);
    decay.coefficient = -0.5;
    offer_addition(beam, trial, decay, true);
    decay.monomial = leading.monomial;
    offer_addition(beam, (ms_sum_model){MS_SUM_PLAIN, 1, 1, .terms = {leading}}, decay, false);
}

/* Estimates the change in the exponents of a monomial by one Gauss-Newton step. `change` is the
 * derivative of the fitted values by the monomial's logarithm. The fitter's first `known` columns
 * hold the Jacobian. */
static void estimate_exponents(ms_sum_fitter *fitter, size_t known, const double *change,
                               double *steps)
{
    const ms_power_table *table = fitter->table;
    size_t count = known;
    for (size_t v = 0; v < table->variable_count; v++) {
        for (size_t i = 0; table->logs[v] && i < table->padded; i++)
            fitter->columns[count][i] = change[i] * table->logs[v][i];
        count += table->logs[v] != NULL;
    }
    double coefficients[MS_SUM_MAX_COLUMNS];
    ms_sum_regress(fitter, count, coefficients);
    for (size_t v = 0; v < table->variable_count; v++) {
        double step = table->logs[v] ? coefficients[known++] : 0;
        steps[v] = isfinite(step) ? fmax(-MAX_EXPONENT_STEP, fmin(step, MAX_EXPONENT_STEP)) : 0;
    }
}

/* Rounds the changed exponents to multiples of `halves`/2. */
static ms_monomial round_exponents(const ms_power_table *table, ms_monomial monomial,
                                   const double *steps, int halves)
{
    for (size_t v = 0; v < table->variable_count; v++)
        if (table->logs[v])
            monomial.halves[v] =
                (int8_t)(halves * lround((monomial.halves[v] + 2 * steps[v]) / halves));
    return monomial;
}

static size_t largest_step(const ms_power_table *table, const double *steps)
{
    size_t largest = 0;
    for (size_t v = 1; v < table->variable_count; v++)
        largest = fabs(steps[v]) > fabs(steps[largest]) ? v : largest;
    return largest;
}

/* Frees the exponent of one variable. `is_shared` takes along those with the same or the opposite
 * exponent, as in (x/z)^p. */
static void free_exponent(ms_sum_beam *beam, const ms_sum_model *model, size_t t, size_t variable,
                          bool is_shared)
{
    ms_sum_term term = model->terms[t];
    const int8_t halves = term.monomial.halves[variable];
    ms_sum_factor power = {MS_OP_POW, .has_rate = true, .rate = halves / 2.0};
    size_t count = 0;
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        if (v == variable || (is_shared && abs(term.monomial.halves[v]) == abs(halves))) {
            power.argument.halves[v] = term.monomial.halves[v] == halves ? 2 : -2;
            term.monomial.halves[v] = 0;
            count++;
        }
    term.factors[term.factor_count++] = power;
    if (!is_shared || count > 1)
        offer_replacement(beam, *model, t, term);
}

static void change_monomial(ms_sum_beam *beam, const ms_sum_model *model, size_t t,
                            const double *steps)
{
    const ms_power_table *table = beam->fitter->table;
    ms_sum_term term = model->terms[t];
    for (int halves = 1; halves <= 2; halves++) {
        term.monomial = round_exponents(table, model->terms[t].monomial, steps, halves);
        if (memcmp(&term.monomial, &model->terms[t].monomial, sizeof term.monomial) != 0)
            offer_replacement(beam, *model, t, term);
    }
    /* The exponent that is furthest off becomes a free constant. */
    size_t v = largest_step(table, steps);
    term = model->terms[t];
    if (table->terms < MS_TERMS_FRACTIONAL_POWERS || steps[v] == 0 ||
        term.factor_count == MS_TERM_MAX_FACTORS || !ms_proposer_allows(table->input, MS_OP_POW))
        return;
    free_exponent(beam, model, t, v, false);
    if (term.monomial.halves[v])
        free_exponent(beam, model, t, v, true);
}

static void change_argument(ms_sum_beam *beam, const ms_sum_model *model, size_t t, size_t f,
                            const double *steps)
{
    const ms_power_table *table = beam->fitter->table;
    ms_sum_term term = model->terms[t];
    ms_sum_factor *factor = &term.factors[f];
    const ms_monomial old = factor->argument;
    factor->argument = round_exponents(table, old, steps, 2);
    if (ms_monomial_is_one(factor->argument) || memcmp(&old, &factor->argument, sizeof old) == 0)
        return;
    /* The argument keeps its geometric mean. */
    double shift = 0;
    for (size_t v = 0; v < table->variable_count; v++)
        for (size_t i = 0; table->logs[v] && i < table->rows; i++)
            shift += (old.halves[v] - factor->argument.halves[v]) / 2.0 * table->logs[v][i];
    factor->rate *= exp(shift / (double)table->rows);
    offer_replacement(beam, *model, t, term);
}

static bool has_scaled_argument(const ms_sum_factor *factor)
{
    return factor->has_rate && factor->op != MS_OP_POW;
}

static void change_exponents(ms_sum_beam *beam, ms_sum_model model)
{
    ms_sum_fitter *fitter = beam->fitter;
    const ms_power_table *table = fitter->table;
    ms_sum_evaluate(fitter, &model);
    const size_t known = ms_sum_linearise(fitter, &model, false);
    /* All the steps come first, since an offer overwrites the fitter's values. */
    double steps[MS_SUM_MAX_TERMS][1 + MS_TERM_MAX_FACTORS][MS_SAMPLE_MAX_VARIABLES] = {0};
    double shared[MS_SAMPLE_MAX_VARIABLES] = {0};
    ms_sum_column change, by_phase;
    for (size_t t = 0; t < model.count; t++) {
        const ms_sum_term *term = &model.terms[t];
        const double *slope = t < model.outer_count ? fitter->outer_slope : fitter->inner_slope;
        for (size_t i = 0; i < table->padded; i++)
            change[i] = term->coefficient * slope[i] * fitter->terms[t][i];
        estimate_exponents(fitter, known, change, steps[t][0]);
        for (size_t f = 0; f < term->factor_count; f++) {
            if (!has_scaled_argument(&term->factors[f]))
                continue;
            ms_sum_term_differentiate(table, term, f, change, by_phase);
            for (size_t i = 0; i < table->padded; i++)
                change[i] *= term->coefficient * slope[i] * term->factors[f].rate;
            estimate_exponents(fitter, known, change, steps[t][1 + f]);
        }
    }
    for (size_t i = 0; i < table->padded; i++)
        change[i] = table->y[i] - fitter->residuals[i];
    estimate_exponents(fitter, known, change, shared);
    for (size_t t = 0; t < model.count; t++) {
        change_monomial(beam, &model, t, steps[t][0]);
        for (size_t f = 0; f < model.terms[t].factor_count; f++)
            if (has_scaled_argument(&model.terms[t].factors[f]))
                change_argument(beam, &model, t, f, steps[t][1 + f]);
    }
    for (int halves = 1; model.outer_count > 1 && halves <= 2; halves++) {
        ms_sum_model scaled = model;
        ms_monomial factor = round_exponents(table, (ms_monomial){0}, shared, halves);
        for (size_t t = 0; t < model.outer_count; t++)
            scaled.terms[t].monomial = ms_monomial_times(model.terms[t].monomial, factor, 1);
        if (!ms_monomial_is_one(factor))
            ms_sum_beam_offer(beam, scaled);
    }
}

static void remove_variables(ms_monomial *monomial, ms_monomial variables)
{
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        if (variables.halves[v])
            monomial->halves[v] = 0;
}

/* x exp(k x) is the limit of a difference of two exponentials, which no single swap reaches. */
static void split_exponential(ms_sum_beam *beam, ms_sum_model model, size_t t, size_t f)
{
    ms_sum_term *term = &model.terms[t];
    remove_variables(&term->monomial, term->factors[f].argument);
    ms_sum_term faster = *term;
    term->factors[f].rate /= 2;
    faster.factors[f].rate *= 2;
    offer_addition(beam, model, faster, t >= model.outer_count);
}

/* Drops a factor, rounds a free exponent, or frees or fixes a frequency or a phase. */
static void change_factor(ms_sum_beam *beam, const ms_sum_model *model, size_t t, size_t f)
{
    const ms_sum_factor old = model->terms[t].factors[f];
    ms_sum_term term = model->terms[t];
    term.factors[f] = term.factors[--term.factor_count];
    if (old.op == MS_OP_POW && fabs(old.rate) < MS_MONOMIAL_MAX_HALVES)
        for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
            term.monomial.halves[v] =
                (int8_t)(term.monomial.halves[v] + lround(old.rate * old.argument.halves[v]));
    offer_replacement(beam, *model, t, term);
    term = model->terms[t];
    if (old.op == MS_OP_LOG && !old.has_phase && !old.has_rate) {
        term.factors[f].has_phase = true;
        offer_replacement(beam, *model, t, term);
    }
    if (old.op == MS_OP_EXP)
        split_exponential(beam, *model, t, f);
    if (old.op != MS_OP_SIN && old.op != MS_OP_COS)
        return;
    ms_sum_factor *wave = &term.factors[f];
    if (old.has_phase) {
        bool turns = fabs(sin(old.phase)) > fabs(cos(old.phase));
        wave->op = (old.op == MS_OP_SIN) == turns ? MS_OP_COS : MS_OP_SIN;
        wave->phase = 0;
    }
    wave->has_phase = old.has_rate && !old.has_phase;
    wave->has_rate = true;
    if (ms_proposer_allows(beam->fitter->table->input, wave->op))
        offer_replacement(beam, *model, t, term);
}

/* Multiplies out a (1 + f) for the monomial a of one term and the factors f of another. */
static void share_factors(ms_sum_beam *beam, const ms_sum_model *model)
{
    for (size_t t = 0; t < model->outer_count; t++)
        for (size_t owner = 0; owner < model->outer_count; owner++) {
            ms_sum_term term = model->terms[owner];
            if (term.factor_count == 0 ||
                ms_sum_model_leader(model, t) == ms_sum_model_leader(model, owner))
                continue;
            ms_sum_model bare = *model;
            bare.terms[t].factor_count = 0;
            remove_variables(&bare.terms[t].monomial, term.factors[0].argument);
            term.monomial = bare.terms[t].monomial;
            offer_addition(beam, bare, term, false);
        }
}

/* Finds the highest peak of the periodogram of `values` over variable v. The wave's rate stays 0
 * if noise could explain the peak. */
static ms_status find_wave(ms_task *task, const ms_power_table *table, size_t v,
                           const double *values, ms_sum_factor *wave)
{
    const size_t n = table->rows, frequencies = MS_OVERSAMPLING * n / 4;
    const double *x = ms_power_at(table, v, 2);
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < n; i++) {
        low = x[i] < low ? x[i] : low;
        high = x[i] > high ? x[i] : high;
    }
    if (!isfinite(high - low))
        return MODSEL_OK;
    ms_sum_column unit, power = {0};
    for (size_t i = 0; i < n; i++)
        unit[i] = (x[i] - low) / (high - low);
    MS_TRY(ms_periodogram(task, n, unit, values, frequencies, power));
    size_t peak = MS_OVERSAMPLING / 2;
    for (size_t k = peak; k < frequencies; k++)
        peak = power[k] > power[peak] ? k : peak;
    /* For noise the ratio is exponential with mean 1, so its maximum is about log n. */
    if (!(power[peak] > (log((double)n) + 2) * ms_dot(n, values, values)))
        return MODSEL_OK;
    wave->argument.halves[v] = 2;
    wave->rate = 2 * M_PI * (double)peak / MS_OVERSAMPLING / (high - low);
    double sines = 0, cosines = 0;
    for (size_t i = 0; i < n; i++) {
        sines += values[i] * sin(wave->rate * x[i]);
        cosines += values[i] * cos(wave->rate * x[i]);
    }
    wave->phase = wave->op == MS_OP_SIN ? atan2(cosines, sines) : atan2(-sines, cosines);
    return MODSEL_OK;
}

/* Tries a wave in each variable, as a multiple of the first term. */
static ms_status add_waves(ms_task *task, ms_sum_beam *beam, ms_sum_model model)
{
    ms_sum_fitter *fitter = beam->fitter;
    const ms_power_table *table = fitter->table;
    ms_op op = ms_proposer_allows(table->input, MS_OP_SIN) ? MS_OP_SIN : MS_OP_COS;
    if (table->terms < MS_TERMS_SIMPLE_FUNCTIONS || !ms_proposer_allows(table->input, op))
        return MODSEL_OK;
    ms_sum_evaluate(fitter, &model);
    ms_sum_term term = {.monomial = model.terms[0].monomial, .factor_count = 1};
    ms_sum_column values;
    ms_monomial_evaluate(table, term.monomial, values);
    for (size_t i = 0; i < table->rows; i++)
        values[i] *= fitter->residuals[i] * table->root_weights[i];
    for (size_t v = 0; v < table->variable_count; v++) {
        term.factors[0] = (ms_sum_factor){op, .has_rate = true, .has_phase = true};
        MS_TRY(find_wave(task, table, v, values, &term.factors[0]));
        fitter->work += PERIODOGRAM_WORK;
        if (term.factors[0].rate == 0)
            continue;
        offer_addition(beam, model, term, false);
        offer_replacement(beam, model, 0, term);
    }
    return MODSEL_OK;
}

ms_status ms_sum_expand(ms_task *task, ms_sum_beam *beam, ms_sum_screen *screen, ms_sum_model model)
{
    add_terms(beam, screen, model);
    change_exponents(beam, model);
    drop_terms(beam, &model);
    change_form(beam, &model);
    if (model.form == MS_SUM_PLAIN && model.count <= MS_SUM_MAX_TERMS / 2)
        share_factors(beam, &model);
    if (model.form == MS_SUM_PLAIN)
        take_root(beam, model);
    if (ms_sum_form_halves(model.form) && model.count <= MS_SUM_MAX_TERMS / 2 &&
        beam->fitter->table->terms >= MS_TERMS_FRACTIONAL_POWERS)
        free_power(beam, &model);
    if (ms_sum_form_halves(model.form) && model.count == 3) {
        try_exponentials(beam, &model, 1, 2);
        try_exponentials(beam, &model, 2, 1);
    }
    for (size_t t = 0; t < model.count; t++)
        for (size_t f = 0; f < model.terms[t].factor_count; f++)
            change_factor(beam, &model, t, f);
    if (model.form != MS_SUM_PLAIN || model.count > MS_SUM_MAX_TERMS / 2 ||
        ms_sum_model_parameters(&model) == MS_SUM_MAX_PARAMETERS)
        return MODSEL_OK;
    add_inner_sum(beam, screen, model);
    return add_waves(task, beam, model);
}
