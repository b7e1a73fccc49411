/* Starts that move one term of the best optimum to a peak or a frequency found in its residuals. */
#include "fit/nonlinear/multistart.h"

#include "expr/evaluate.h"
#include "fit/nonlinear/sample.h"
#include "fit/nonlinear/scan.h"

#include <math.h>
#include <string.h>

enum {
    DRAWS_ON_FEATURE = 16,     /* enough for one to have about the right phase or width */
    STARTS_ON_FEATURE = 2,     /* so that one can confirm the other */
    STARTS_ON_STRONG_PEAK = 4, /* a clear misfit is worth more effort */
    MAX_SCANNED_VARIABLES = 4  /* each costs a sort of the rows */
};

/* Starts from the best optimum, with the marked parameters redrawn to suit the feature. */
static ms_status start_on_feature(ms_multistart *m, const ms_feature *feature, bool *improved)
{
    ms_solver *s = m->solver;
    bool strong_peak = feature->cycles == 0 && feature->significance > MS_MISFIT_SIGNIFICANCE;
    size_t starts = strong_peak ? STARTS_ON_STRONG_PEAK : STARTS_ON_FEATURE;
    for (size_t start = 0; start < starts && !ms_multistart_budget_exhausted(m); start++) {
        for (size_t j = 0; j < s->count; j++)
            m->fixed[j] = m->marked[j] ? NAN : m->optima[0].values[j];
        ms_sampler_set_feature(s->sampler, feature);
        bool better, agrees;
        ms_status status = ms_multistart_try(m, DRAWS_ON_FEATURE, true, &better, &agrees);
        ms_sampler_set_feature(s->sampler, NULL);
        MS_TRY(status);
        *improved |= better;
    }
    return MODSEL_OK;
}

/* Orders the best optimum's residuals by a subtree's value. `left_out` omits the marked terms. */
static ms_status find_series(ms_multistart *m, size_t node, bool left_out, ms_arena *arena,
                             ms_series *series)
{
    MS_SCRATCH(scratch);
    ms_task *task = m->solver->task;
    ms_expr expr = m->solver->shape.expr;
    const ms_target *target = m->fitter->objective.target;
    const ms_table *table = target->data->table;
    double *abscissa, *fitted;
    MS_ALLOC(task, &scratch, abscissa, target->rows.count);
    MS_ALLOC(task, &scratch, fitted, ms_round_up(target->rows.count, MS_LANES));
    MS_TRY(ms_expr_evaluate(task, ms_expr_subtree(expr, node), m->optima[0].values, table,
                            target->rows, abscissa));
    for (size_t j = 0; j < m->solver->count; j++)
        m->draw[j] = left_out && m->marked[j] && m->solver->shape.roles[j].linear
                         ? 0
                         : m->optima[0].values[j];
    MS_TRY(ms_expr_evaluate(task, expr, m->draw, table, target->rows, fitted));
    return ms_series_make(task, target, abscissa, fitted, arena, series);
}

/* Marks a term and the constant factors of any sums that hold it, which may have shrunk to 0. */
static void mark_with_factors(const ms_shape *shape, size_t term, bool *marked)
{
    ms_shape_mark_subtree(shape, term, marked);
    for (size_t node = term, parent; (parent = shape->branches[node].parent) != node;
         node = parent) {
        size_t other = node == parent - 1 ? ms_shape_left(shape, parent) : parent - 1;
        if (shape->expr.nodes[parent].op == MS_OP_MUL && !shape->branches[other].has_variable)
            ms_shape_mark_subtree(shape, other, marked);
    }
}

/* Tries each nonlinear term at each peak of the residuals along the node `variable`. While the
 * optimum is unconfirmed, it also tries the peaks that appear when the term is left out. */
static ms_status start_on_peaks(ms_multistart *m, size_t variable, bool *improved)
{
    MS_SCRATCH(scratch);
    const ms_shape *shape = &m->solver->shape;
    ms_features peaks, uncovered;
    ms_series series;
    MS_TRY(find_series(m, variable, false, &scratch, &series));
    MS_TRY(ms_scan_for_peaks(m->solver->task, &series, &peaks));
    m->misfit = fmax(m->misfit, peaks.count ? peaks.items[0].significance : 0);
    for (size_t node = 0; node < shape->expr.count; node++) {
        if (!ms_shape_is_nonlinear_parameter(shape, node))
            continue;
        node = ms_shape_find_term(shape, node);
        memset(m->marked, 0, shape->parameter_count * sizeof *m->marked);
        mark_with_factors(shape, node, m->marked);
        for (size_t k = 0; k < peaks.count && peaks.items[k].significance > 0; k++)
            MS_TRY(start_on_feature(m, &peaks.items[k], improved));
        if (m->hits > 1)
            continue;
        MS_TRY(find_series(m, variable, true, &scratch, &series));
        MS_TRY(ms_scan_for_peaks(m->solver->task, &series, &uncovered));
        for (size_t k = 0; k < uncovered.count && m->hits < 2; k++)
            MS_TRY(start_on_feature(m, &uncovered.items[k], improved));
    }
    return MODSEL_OK;
}

/* Marks a sinusoid's term, and those with a nonlinear parameter in common, such as harmonics. */
static void mark_harmonics(ms_multistart *m, size_t sinusoid)
{
    const ms_shape *shape = &m->solver->shape;
    memset(m->marked, 0, shape->parameter_count * sizeof *m->marked);
    ms_shape_mark_term(shape, sinusoid, m->marked);
    for (size_t node = 0; node < shape->expr.count; node++)
        if (ms_shape_is_nonlinear_parameter(shape, node) &&
            m->marked[shape->expr.nodes[node].index])
            ms_shape_mark_term(shape, node, m->marked);
}

/* Returns the cycles of the most significant peak other than `except`, or 0 if there is none. */
static double strongest_other(const ms_features *peaks, size_t except)
{
    ms_feature best = {.significance = -INFINITY};
    for (size_t k = 0; k < peaks->count; k++)
        if (k != except && peaks->items[k].significance > best.significance)
            best = peaks->items[k];
    return best.cycles;
}

/* Tries the marked terms at each peak of a periodogram along the sinusoid's argument. With those
 * terms left out, the residuals show its aliases; otherwise they show frequencies not yet
 * fitted. */
static ms_status start_on_frequencies(ms_multistart *m, size_t sinusoid, bool left_out,
                                      bool *improved)
{
    MS_SCRATCH(scratch);
    const ms_solver *s = m->solver;
    ms_series series;
    ms_features peaks;
    MS_TRY(find_series(m, sinusoid - 1, left_out, &scratch, &series));
    MS_TRY(ms_scan_for_frequencies(s->task, &series, ms_sampler_nyquist(s->sampler), &peaks));
    for (size_t k = 0; m->modulated && k < peaks.count; k++)
        peaks.items[k].partner = strongest_other(&peaks, k);
    bool many_rows = s->sample != &s->whole;
    for (ms_feature *peak = peaks.items; peak < peaks.items + peaks.count; peak++) {
        m->misfit = left_out ? m->misfit : fmax(m->misfit, peak->significance);
        if (many_rows && left_out && fabs(peak->cycles - series.span / (2 * M_PI)) < 0.5)
            m->hits++;
        else if (!many_rows || peak->significance > MS_CLEAR_SIGNIFICANCE)
            MS_TRY(start_on_feature(m, peak, improved));
    }
    return MODSEL_OK;
}

ms_status ms_start_on_residuals(ms_multistart *m, bool *improved)
{
    const ms_shape *shape = &m->solver->shape;
    m->misfit = 0;
    for (size_t k = 0; k < shape->sinusoids.count; k++) {
        mark_harmonics(m, shape->sinusoids.items[k]);
        MS_TRY(start_on_frequencies(m, shape->sinusoids.items[k], true, improved));
        MS_TRY(start_on_frequencies(m, shape->sinusoids.items[k], false, improved));
    }
    uint32_t columns[MAX_SCANNED_VARIABLES];
    size_t count = ms_list_variables(shape->expr, MAX_SCANNED_VARIABLES, columns);
    for (size_t node = 0, k = 0; k < count; node++)
        if (shape->expr.nodes[node].op == MS_OP_VARIABLE &&
            shape->expr.nodes[node].index == columns[k]) {
            MS_TRY(start_on_peaks(m, node, improved));
            k++;
        }
    return MODSEL_OK;
}
