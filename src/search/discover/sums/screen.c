#include "search/discover/sums/screen.h"

#include <math.h>
#include <string.h>

enum {
    MAX_SOURCES = MS_SUM_MAX_TERMS + 2,
    /* Entries are much alike, so a few from each source give more variety than the best overall. */
    PER_SOURCE = 3
};

/* A candidate with a smaller share outside the model's span is lost in rounding errors. */
static const double DEPENDENT = 1e-9;
/* A column's product within a matrix product costs this share of a pass over it. */
static const double PRODUCT_WORK = 0.2;

ms_status ms_sum_screen_new(ms_task *task, const ms_power_table *table, ms_arena *arena,
                            ms_sum_screen *screen)
{
    MS_TRY(ms_sum_dictionary_new(task, table, arena, &screen->dictionary));
    const size_t entries = screen->dictionary.entries.count;
    const size_t columns = (size_t)MAX_SOURCES * (MS_SUM_MAX_PARAMETERS + 2);
    MS_ALLOC(task, arena, screen->penalties, entries);
    for (size_t e = 0; e < entries; e++) {
        const ms_sum_term *entry = &screen->dictionary.entries.items[e];
        size_t nodes = ms_monomial_nodes(entry->monomial) + ms_sum_term_factor_nodes(entry);
        screen->penalties[e] = exp(2 * MS_SUM_NODE_LENGTH * (double)nodes / (double)table->rows);
    }
    MS_TRY(ms_matrix_new(task, arena, table->padded, columns, &screen->multipliers));
    MS_TRY(ms_matrix_new(task, arena, entries, columns, &screen->products));
    MS_TRY(ms_matrix_new(task, arena, table->padded, MAX_SOURCES, &screen->weights));
    return ms_matrix_new(task, arena, entries, MAX_SOURCES, &screen->lengths);
}

static void project_out(const ms_sum_fitter *fitter, size_t rank, double *x)
{
    const size_t n = fitter->table->padded;
    for (size_t j = 0; j < rank; j++)
        ms_axpy(n, -ms_dot(n, fitter->columns[j], x), fitter->columns[j], x);
}

/* Makes the fitter's columns orthonormal, and returns their rank. */
static size_t orthonormalise(ms_sum_fitter *fitter, size_t count)
{
    const size_t n = fitter->table->padded;
    size_t rank = 0;
    for (size_t j = 0; j < count; j++) {
        double *column = fitter->columns[j];
        double before = ms_dot(n, column, column);
        project_out(fitter, rank, column);
        double after = ms_dot(n, column, column);
        if (!(after > DEPENDENT * DEPENDENT * before))
            continue;
        double scale = 1 / sqrt(after);
        for (size_t i = 0; i < n; i++)
            fitter->columns[rank][i] = scale * column[i];
        rank++;
    }
    return rank;
}

static size_t list_sources(const ms_sum_model *model, bool only_inner, ms_sum_entrant *sources)
{
    size_t count = 0;
    for (int is_inner = only_inner; is_inner <= (model->form != MS_SUM_PLAIN); is_inner++) {
        bool has_constant = false;
        for (size_t t = 0; t < model->count; t++)
            if ((t >= model->outer_count) == is_inner) {
                sources[count++] = (ms_sum_entrant){model->terms[t], is_inner, t, 0};
                has_constant |= ms_sum_term_is_constant(&model->terms[t]);
            }
        if (!has_constant)
            sources[count++] = (ms_sum_entrant){.is_inner = is_inner, .source = MS_SUM_MAX_TERMS};
    }
    return count;
}

/* Writes the columns whose products with an entry give the candidate's coordinates in the basis,
 * its product with the residuals, and the mean that ms_sum_linearise() would subtract. */
static void fill_multipliers(const ms_sum_fitter *fitter, const ms_sum_entrant *source,
                             bool is_secant, size_t rank, const double *residuals,
                             ms_matrix multipliers, double *weights)
{
    const size_t n = fitter->table->padded;
    const double *slope = source->is_inner ? fitter->inner_slope : fitter->outer_slope;
    const double *term = source->source < MS_SUM_MAX_TERMS ? fitter->terms[source->source]
                                                           : ms_power_at(fitter->table, 0, 0);
    double *means = ms_matrix_column(multipliers, rank + 1);
    ms_sum_column u;
    for (size_t i = 0; i < n; i++) {
        double relative = is_secant && source->is_inner ? fitter->relative_slope[i] * term[i] : 0;
        u[i] = slope[i] * term[i] + fitter->residuals[i] * relative;
        means[i] = relative / (double)n;
        weights[i] = u[i] * u[i];
    }
    for (size_t j = 0; j <= rank; j++) {
        const double *basis = j < rank ? fitter->columns[j] : residuals;
        double *column = ms_matrix_column(multipliers, j);
        for (size_t i = 0; i < n; i++)
            column[i] = u[i] * basis[i];
    }
}

static void insert(ms_sum_entrants *entrants, size_t limit, const ms_sum_entrant *entrant)
{
    if (entrants->count == limit && entrant->rss >= entrants->items[limit - 1].rss)
        return;
    size_t at = entrants->count < limit ? entrants->count++ : limit - 1;
    for (; at > 0 && entrants->items[at - 1].rss > entrant->rss; at--)
        entrants->items[at] = entrants->items[at - 1];
    entrants->items[at] = *entrant;
}

static void choose(const ms_sum_screen *screen, const ms_sum_entrant *source, ms_matrix products,
                   const double *lengths, double rss, ms_sum_entrants *best)
{
    const size_t rank = products.columns - 2;
    for (size_t e = 0; e < products.rows; e++) {
        double outside = lengths[e];
        for (size_t j = 0; j < rank; j++)
            outside -= ms_matrix_column(products, j)[e] * ms_matrix_column(products, j)[e];
        double product = ms_matrix_column(products, rank)[e];
        double mean = ms_matrix_column(products, rank + 1)[e];
        outside += mean * (mean * rss - 2 * product);
        product -= mean * rss;
        double predicted = fabs(rss - product * product / outside) * screen->penalties[e];
        if (!(outside > DEPENDENT * lengths[e] && isfinite(predicted)) ||
            (best->count == PER_SOURCE && predicted >= best->items[PER_SOURCE - 1].rss))
            continue;
        const ms_sum_term *entry = &screen->dictionary.entries.items[e];
        ms_sum_entrant entrant = *source;
        ms_sum_term *term = &entrant.term;
        if (term->factor_count + entry->factor_count > MS_TERM_MAX_FACTORS)
            continue;
        entrant.rss = predicted;
        term->coefficient = 0;
        term->monomial = ms_monomial_times(term->monomial, entry->monomial, 1);
        if (entry->factor_count)
            term->factors[term->factor_count++] = entry->factors[0];
        insert(best, PER_SOURCE, &entrant);
    }
}

void ms_sum_screen_run(ms_sum_screen *screen, ms_sum_fitter *fitter, const ms_sum_model *model,
                       bool only_inner, ms_sum_entrants *entrants)
{
    const size_t n = fitter->table->padded, entries = screen->dictionary.entries.count;
    const size_t rank = orthonormalise(fitter, ms_sum_linearise(fitter, model, true));
    const size_t width = rank + 2;
    ms_sum_column residuals;
    memcpy(residuals, fitter->residuals, n * sizeof *residuals);
    project_out(fitter, rank, residuals);
    ms_sum_entrant sources[MAX_SOURCES];
    const size_t count = list_sources(model, only_inner, sources);
    for (size_t s = 0; s < count; s++)
        fill_multipliers(fitter, &sources[s], ms_sum_form_halves(model->form) < 0, rank, residuals,
                         ms_matrix_part(screen->multipliers, 0, n, s * width, width),
                         ms_matrix_column(screen->weights, s));
    ms_matrix_multiply(1, screen->dictionary.values, MS_TRANSPOSED,
                       ms_matrix_part(screen->multipliers, 0, n, 0, count * width), MS_PLAIN, 0,
                       ms_matrix_part(screen->products, 0, entries, 0, count * width));
    ms_matrix_multiply(1, screen->dictionary.squares, MS_TRANSPOSED,
                       ms_matrix_part(screen->weights, 0, n, 0, count), MS_PLAIN, 0,
                       ms_matrix_part(screen->lengths, 0, entries, 0, count));
    fitter->work += (double)entries * (4 + PRODUCT_WORK * (double)(count * (width + 1)));
    const double rss = ms_dot(n, residuals, residuals);
    entrants->count = 0;
    for (size_t s = 0; s < count; s++) {
        ms_sum_entrants best;
        best.count = 0;
        choose(screen, &sources[s], ms_matrix_part(screen->products, 0, entries, s * width, width),
               ms_matrix_column(screen->lengths, s), rss, &best);
        for (size_t b = 0; b < best.count; b++)
            insert(entrants, MS_SUM_MAX_ENTRANTS, &best.items[b]);
    }
}
