#include "search/discover/products/screen.h"

#include <string.h>

/* A column is dependent on the basis if projection leaves less than this share of its square. */
static const double DEPENDENT_SHARE = 1e-10;

/* Appends `column` to the basis by Gram-Schmidt, twice over, unless it depends on it. */
static void extend_basis(ms_matrix *basis, const double *column)
{
    double *next = ms_matrix_column(*basis, basis->columns), parts[MS_PRODUCT_MAX_FREE + 1];
    memcpy(next, column, basis->rows * sizeof *next);
    for (int pass = 0; pass < 2 && basis->columns > 0; pass++) {
        ms_matrix_apply(1, *basis, MS_TRANSPOSED, next, 0, parts);
        ms_matrix_apply(-1, *basis, MS_PLAIN, parts, 1, next);
    }
    double square = ms_dot(basis->rows, next, next);
    if (!(square > DEPENDENT_SHARE * ms_dot(basis->rows, column, column)))
        return;
    for (size_t i = 0; i < basis->rows; i++)
        next[i] /= sqrt(square);
    basis->columns++;
}

bool ms_factor_screen_prepare(ms_factor_screen *screen, const ms_product *product, size_t without,
                              bool about_data)
{
    ms_product_space *space = screen->space;
    ms_product rest = *product;
    ms_product_release(&rest);
    ms_product_evaluate(space, &rest);
    if (!isfinite(rest.rss))
        return false;
    ms_product_linearise(space, about_data, &screen->problem);
    memcpy(screen->residuals, screen->problem.response, sizeof screen->residuals);
    if (without < rest.count) {
        ms_product_remove(&rest, without);
        ms_product_evaluate(space, &rest);
    }
    for (size_t i = 0; i < space->rows; i++)
        screen->residuals[i] -= screen->problem.root_weights[i] * space->log_fitted[i];
    ms_matrix jacobian = ms_product_jacobian(space, &rest, screen->problem.root_weights);
    ms_matrix *basis = &screen->basis;
    basis->columns = 0;
    for (size_t j = 0; j < jacobian.columns; j++)
        extend_basis(basis, ms_matrix_column(jacobian, j));
    if (basis->columns == 0)
        return false;
    double parts[MS_PRODUCT_MAX_FREE + 1];
    ms_matrix_apply(1, *basis, MS_TRANSPOSED, screen->residuals, 0, parts);
    ms_matrix_apply(-1, *basis, MS_PLAIN, parts, 1, screen->residuals);
    screen->rss = ms_dot(space->rows, screen->residuals, screen->residuals);
    space->work += (double)(2 * jacobian.columns * jacobian.columns);
    return screen->rss > 0;
}

/* The nats gained by adding a weighted column, and that column's coefficient. */
static double gain_of(ms_factor_screen *screen, const double *column, double *coefficient)
{
    ms_matrix basis = screen->basis;
    double parts[MS_PRODUCT_MAX_FREE + 1];
    ms_matrix_apply(1, basis, MS_TRANSPOSED, column, 0, parts);
    double square = ms_dot(basis.rows, column, column), left = square;
    for (size_t j = 0; j < basis.columns; j++)
        left -= parts[j] * parts[j];
    double product = ms_dot(basis.rows, column, screen->residuals);
    screen->space->work += 3 + (double)basis.columns / 3;
    *coefficient = product / left;
    if (!(left > DEPENDENT_SHARE * square))
        return -INFINITY;
    double share = fmin(product * *coefficient / screen->rss, 1 - DEPENDENT_SHARE);
    return -(double)basis.rows / 2 * log1p(-share);
}

static bool has_place(const ms_factor_shortlist *list, double gain)
{
    return gain >
           (list->count < MS_SHORTLIST_SIZE ? -INFINITY : list->gains[MS_SHORTLIST_SIZE - 1]);
}

/* Whether two factors differ only in their coefficients' sizes. */
static bool are_alike(const ms_product_factor *a, const ms_product_factor *b)
{
    return ms_factor_hash(a) == ms_factor_hash(b);
}

/* Roughly the nodes in a factor's argument. */
static double argument_nodes(const ms_product_space *space, const ms_product_factor *factor)
{
    double nodes = 0;
    for (const ms_product_term *term = factor->terms; term < factor->terms + factor->count;
         term++) {
        double size = fabs(term->coefficient.value);
        nodes += size == 0 ? 0 : 2 * (term->count == 0) + 2 * (size != 1);
        for (const ms_product_power *power = term->powers; power < term->powers + term->count;
             power++) {
            const ms_product_base *base = &space->bases[power->base];
            if (power->exponent.value != 0)
                nodes += 2 + (fabs(power->exponent.value) != 1) + (base->op != MS_OP_VARIABLE) +
                         2 * (base->left != base->right);
        }
    }
    return nodes;
}

/* Charges for the factor's nodes, since a free monomial outside lets many fit equally well. */
static void insert(const ms_product_space *space, ms_factor_shortlist *list, double gain,
                   const ms_product_factor *factor)
{
    gain -= MS_NODE_NATS * argument_nodes(space, factor);
    if (!has_place(list, gain))
        return;
    size_t at = 0;
    while (at < list->count && !are_alike(&list->factors[at], factor))
        at++;
    if (at < list->count && list->gains[at] >= gain)
        return;
    if (at == MS_SHORTLIST_SIZE)
        at--;
    else if (at == list->count)
        list->count++;
    for (; at > 0 && list->gains[at - 1] < gain; at--) {
        list->gains[at] = list->gains[at - 1];
        list->factors[at] = list->factors[at - 1];
    }
    list->gains[at] = gain;
    list->factors[at] = *factor;
}

void ms_factor_screen_dictionary(ms_factor_screen *screen,
                                 ms_factor_shortlist lists[MS_FACTOR_KINDS])
{
    size_t rows = screen->space->rows;
    for (size_t e = 0; e < screen->dictionary->entries.count; e++) {
        const ms_factor_entry *entry = &screen->dictionary->entries.items[e];
        ms_sample_column column;
        for (size_t i = 0; i < rows; i++)
            column[i] = screen->problem.root_weights[i] * entry->values[i];
        double coefficient, gain = gain_of(screen, column, &coefficient);
        if (has_place(&lists[entry->kind], gain)) {
            ms_product_factor factor = ms_factor_of_entry(screen->dictionary, entry);
            insert(screen->space, &lists[entry->kind], gain, &factor);
        }
    }
}

/* Tries term t times a power, once with its coefficient and once with about its former size. */
static void try_power(ms_factor_screen *screen, const ms_product_factor *factor, size_t t,
                      size_t base, double exponent, ms_factor_shortlist *list)
{
    ms_product_space *space = screen->space;
    ms_product_factor trial = *factor;
    if (!ms_product_term_multiply(&trial.terms[t], base, exponent))
        return;
    double mean_log = ms_dot(space->rows, space->bases[base].logs, space->input->sample->weights) /
                      (double)space->rows;
    bool has_coefficient = t > 0 || !ms_factor_is_homogeneous(factor->kind);
    for (int rescaled = 0; rescaled <= has_coefficient; rescaled++) {
        if (rescaled)
            trial.terms[t].coefficient.value *= exp(-exponent * mean_log);
        ms_factor_evaluate(space, &trial, MS_SCREEN_FLOOR, &screen->values);
        for (size_t i = 0; i < space->rows; i++)
            screen->values.h[i] *= screen->problem.root_weights[i];
        double coefficient, gain = gain_of(screen, screen->values.h, &coefficient);
        if (has_place(list, gain))
            insert(space, list, gain, &trial);
    }
}

void ms_factor_screen_exponents(ms_factor_screen *screen, const ms_product_factor *factor,
                                ms_factor_shortlist *list)
{
    for (size_t t = factor->kind == MS_FACTOR_SINE; t < factor->count; t++) {
        for (size_t base = 0; base < screen->space->base_count; base++) {
            try_power(screen, factor, t, base, 1, list);
            if (base < screen->space->variable_count)
                try_power(screen, factor, t, base, -1, list);
        }
        const ms_product_term *term = &factor->terms[t];
        for (const ms_product_power *power = term->powers; power < term->powers + term->count;
             power++)
            try_power(screen, factor, t, power->base, -2 * power->exponent.value, list);
    }
}

void ms_factor_screen_terms(ms_factor_screen *screen, const ms_product_factor *factor,
                            ms_factor_shortlist *list)
{
    ms_product_space *space = screen->space;
    if (factor->count == MS_FACTOR_MAX_TERMS)
        return;
    ms_sample_column slopes, column;
    ms_factor_evaluate(space, factor, 0, &screen->values);
    ms_factor_slopes(space, factor->kind, &screen->values, slopes);
    for (size_t i = 0; i < space->rows; i++)
        slopes[i] *= screen->problem.root_weights[i] * factor->power.value;
    ms_product_factor trial = *factor;
    trial.count++;
    for (size_t m = 0; m < screen->dictionary->monomials.count; m++) {
        const ms_factor_monomial *monomial = &screen->dictionary->monomials.items[m];
        for (size_t i = 0; i < space->rows; i++)
            column[i] = slopes[i] * monomial->values[i];
        double coefficient, gain = gain_of(screen, column, &coefficient);
        if (!has_place(list, gain))
            continue;
        trial.terms[factor->count] = monomial->term;
        /* A short step, as the other constants have not moved with it. */
        trial.terms[factor->count].coefficient.value = coefficient / 4;
        insert(space, list, gain, &trial);
    }
}
