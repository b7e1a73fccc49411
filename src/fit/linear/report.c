/* The detailed results of a terms fit: parameters, standard errors and warnings. */
#include "fit/linear/terms_fit.h"

#include "base/text.h"
#include "fit/clustered.h"
#include "numeric/summary.h"

#include <math.h>

enum { NAMES_SHOWN = 8 }; /* keeps a warning readable */

static void list_name(ms_text *list, const char *name)
{
    if (ms_text_next_item(list, NAMES_SHOWN))
        ms_text_add(list, name);
}

static ms_status warn_dropped(const ms_terms_fit *f, ms_text *list, const char *warning,
                              const char *reason)
{
    if (list->item_count == 0)
        return MODSEL_OK;
    MS_TRY(ms_text_end_list(list, f->task, NAMES_SHOWN));
    return ms_warn(f->task, f->arena, &f->fit->warnings, warning, "%s %s dropped: %s",
                   ms_text_string(list), list->item_count > 1 ? "were" : "was", reason);
}

static bool is_constant(size_t count, const double *values)
{
    ms_range range = ms_range_of(count, values);
    return range.high / 2 - range.low / 2 <=
           MS_ROUNDING_TOLERANCE * fmax(fabs(range.low), fabs(range.high));
}

static ms_status warn_of_dropped_columns(const ms_terms_fit *f)
{
    MS_TEXT(constant);
    MS_TEXT(collinear);
    const ms_qr *qr = f->solution.qr;
    const ms_rows rows = f->request->rows;
    ms_matrix column = {0};
    for (size_t j = 0, k = 0; j < f->free.count; j++) {
        if (k < qr->rank && qr->kept[k] == j) {
            k++;
            continue;
        }
        if (!column.values)
            MS_TRY(ms_matrix_new(f->task, f->scratch, rows.count, 1, &column));
        MS_TRY(ms_basis_fill(f->task, &f->free, j, f->request->data->table, rows, column));
        list_name(is_constant(rows.count, column.values) ? &constant : &collinear,
                  f->free.columns[j].name);
    }
    for (size_t t = 0, j = f->terms->intercept; t < f->terms->count; t++) {
        if (j == f->all.count || f->all.columns[j].term != t) /* a factor with one level */
            list_name(&constant, f->terms->items[t].text);
        while (j < f->all.count && f->all.columns[j].term == t)
            j++;
    }
    MS_TRY(warn_dropped(f, &constant, "constant_column", "constant on these rows"));
    return warn_dropped(f, &collinear, "collinear",
                        qr->rank < rows.count
                            ? "collinear with earlier columns"
                            : "there are more columns than rows; try lasso, ridge or stepwise");
}

ms_status ms_terms_fit_warn(const ms_terms_fit *f)
{
    ms_warnings *warnings = &f->fit->warnings;
    MS_TRY(warn_of_dropped_columns(f));
    if (f->solution.separated)
        MS_TRY(ms_warn(f->task, f->arena, warnings, "separation",
                       "the terms single out rows whose response is %s, so no finite "
                       "estimate exists: the likelihood is its limit, but coefficients that have "
                       "no standard error mean nothing; merge levels, drop a term, or use ridge",
                       f->solution.softmax                              ? "never of some class"
                       : f->request->data->likelihood.family->is_binary ? "always the same"
                                                                        : "always 0"));
    if (f->solution.on_boundary)
        MS_TRY(ms_warn(f->task, f->arena, warnings, "at_bound",
                       "some fitted means are at the edge of what the family allows, so standard "
                       "errors do not hold; the %s link has no such edge",
                       f->request->data->likelihood.family->default_link->name));
    return MODSEL_OK;
}

static ms_status add_root_information(const ms_terms_fit *f, ms_parameter *parameters)
{
    const ms_rows rows = f->request->rows;
    if (f->request->data->likelihood.errors) {
        ms_matrix columns;
        MS_TRY(ms_matrix_new(f->task, f->scratch, rows.count, f->state->reported.count, &columns));
        MS_TRY(
            ms_basis_fill(f->task, &f->state->reported, 0, f->request->data->table, rows, columns));
        return ms_gls_root_information(f->task, f->fit, f->request, columns, parameters);
    }
    const double *weights = f->target.weights;
    if (f->solution.eta) {
        double *fisher;
        MS_ALLOC(f->task, f->scratch, fisher, rows.count);
        ms_target_working_terms(&f->target, f->solution.eta, fisher, NULL);
        weights = fisher;
    }
    ms_design design;
    MS_TRY(ms_design_new(f->task, &f->state->reported, f->request->data->table, rows, false,
                         f->scratch, &design));
    const size_t step = ms_design_is_stored(&design) ? rows.count : MS_DESIGN_BLOCK;
    if (!weights) {
        double *ones;
        MS_ALLOC(f->task, f->scratch, ones, rows.count);
        for (size_t i = 0; i < rows.count; i++)
            ones[i] = 1;
        weights = ones;
    }
    for (size_t first = 0; first < rows.count; first += step) {
        ms_design part = design;
        if (!ms_design_is_stored(&design)) {
            ms_matrix block;
            MS_TRY(ms_design_block(f->task, &design, first, &block));
            part = ms_design_of_matrix(block);
        }
        for (size_t k = 0; k < part.column_count; k++) {
            double sums[2];
            ms_design_column_sums(&part, k, weights + first, 0, sums);
            parameters[k].root_information =
                hypot(parameters[k].root_information, sqrt(sums[1]) / sqrt(f->fit->dispersion));
        }
    }
    return MODSEL_OK;
}

/* Under separation, removes the standard errors of divergent estimates. With covariance C, row i
 * contributes w_i (x_i' C e_j)^2 to coefficient j's variance. Nearly all of a finite estimate's
 * variance comes from rows that are not perfectly predicted, and nearly none of a divergent one's.
 * `root` is the covariance root of the reported columns at unit dispersion. */
static ms_status clear_divergent_errors(const ms_terms_fit *f, ms_matrix root,
                                        ms_parameter *parameters)
{
    const ms_rows rows = f->request->rows;
    double *weights, *contributions;
    ms_matrix covariance, influences;
    ms_design design;
    MS_ALLOC(f->task, f->scratch, weights, rows.count);
    MS_ALLOC(f->task, f->scratch, contributions, root.rows);
    MS_TRY(ms_matrix_new(f->task, f->scratch, root.rows, root.rows, &covariance));
    MS_TRY(ms_matrix_new(f->task, f->scratch, MS_DESIGN_BLOCK, root.rows, &influences));
    MS_TRY(ms_design_new(f->task, &f->state->reported, f->request->data->table, rows, false,
                         f->scratch, &design));
    ms_target_working_terms(&f->target, f->solution.eta, weights, NULL);
    for (size_t i = 0; i < rows.count; i++)
        if (weights[i] < MS_SATURATED_WEIGHT * ms_weight(f->target.weights, i))
            weights[i] = 0;
    ms_matrix_multiply(1, root, MS_PLAIN, root, MS_TRANSPOSED, 0, covariance);
    for (size_t first = 0; first < rows.count; first += MS_DESIGN_BLOCK) {
        ms_matrix block;
        MS_TRY(ms_design_block(f->task, &design, first, &block));
        influences.rows = block.rows;
        ms_matrix_multiply(1, block, MS_PLAIN, covariance, MS_PLAIN, 0, influences);
        for (size_t k = 0; k < root.rows; k++)
            for (size_t i = 0; i < block.rows; i++)
                contributions[k] += weights[first + i] * pow(ms_matrix_column(influences, k)[i], 2);
    }
    for (size_t k = 0; k < root.rows; k++)
        if (!(contributions[k] > ms_matrix_column(covariance, k)[k] / 2))
            parameters[k].se = NAN;
    return MODSEL_OK;
}

/* Transforms the covariance root from the working basis to the raw one, a column at a time. */
static ms_status add_standard_errors(const ms_terms_fit *f, const size_t *positions,
                                     bool raw_predictor, ms_parameter *parameters)
{
    const ms_qr *qr = f->solution.qr;
    const bool grouped = ms_data_is_clustered(f->request->data);
    ms_predictor *predictor = f->predictor;
    ms_matrix reported = {0};
    long double *working, *raw, *variances;
    MS_TRY(ms_terms_state_root(f->task, f->state, grouped ? 1 : predictor->variance, f->arena,
                               &predictor->root));
    if (grouped || f->solution.separated)
        MS_TRY(ms_matrix_new(f->task, f->scratch, qr->rank, qr->rank, &reported));
    MS_ALLOC(f->task, f->scratch, working, f->free.count);
    MS_ALLOC(f->task, f->scratch, raw, f->free.count);
    MS_ALLOC(f->task, f->scratch, variances, qr->rank);
    for (size_t c = 0; c < qr->rank; c++) {
        double *column = ms_matrix_column(predictor->root, c);
        for (size_t k = 0; k < qr->rank; k++)
            working[qr->kept[k]] = column[positions[k]];
        MS_TRY(ms_working_basis_restore(f->task, &f->working, qr, working, raw));
        for (size_t k = 0; k < qr->rank; k++) {
            size_t j = qr->kept[k];
            variances[k] += raw[j] * raw[j];
            if (raw_predictor)
                column[positions[k]] = (double)raw[j];
            if (reported.values)
                ms_matrix_column(reported, c)[k] = (double)raw[j];
        }
    }
    for (size_t k = 0; k < qr->rank; k++)
        parameters[k].se = (double)sqrtl(variances[k]);
    if (f->solution.separated)
        MS_TRY(clear_divergent_errors(f, reported, parameters));
    if (!grouped)
        return MODSEL_OK;
    return ms_cluster_errors(f->task, &f->target, reported, f->arena, f->fit, parameters,
                             predictor);
}

static ms_status use_raw_columns(const ms_terms_fit *f, const size_t *positions,
                                 const ms_parameter *parameters)
{
    ms_predictor *predictor = f->predictor;
    ms_basis_column *columns =
        ms_arena_copy(f->arena, predictor->basis.columns, predictor->count, sizeof *columns);
    double *values = ms_arena_copy(f->arena, predictor->values, predictor->count, sizeof *values);
    MS_NEED(f->task, columns && values);
    for (size_t k = 0; k < f->state->reported.count; k++) {
        columns[positions[k]] = f->state->reported.columns[k];
        values[positions[k]] = parameters[k].value;
    }
    predictor->basis.columns = columns;
    predictor->values = values;
    return MODSEL_OK;
}

ms_status ms_terms_fit_report(ms_terms_fit *f)
{
    const ms_qr *qr = f->solution.qr;
    ms_fit *fit = f->fit;
    ms_parameter *parameters;
    ms_basis_column *reported;
    MS_ALLOC(f->task, f->arena, parameters, qr->rank);
    MS_ALLOC(f->task, f->arena, reported, qr->rank);
    bool raw_predictor = f->working.cancellation <= MS_MAX_RAW_CANCELLATION;
    for (size_t k = 0; k < qr->rank; k++) {
        reported[k] = f->free.columns[qr->kept[k]];
        parameters[k] = (ms_parameter){reported[k].name, (double)f->raw[qr->kept[k]], NAN, 0};
        raw_predictor &= isnormal(parameters[k].value) || f->raw[qr->kept[k]] == 0;
    }
    f->state->reported = (ms_basis){qr->rank, reported, f->all.factor_count, f->all.factors};
    fit->parameter_count = qr->rank;
    fit->parameters = parameters;
    MS_TRY(add_root_information(f, parameters));

    size_t *positions;
    MS_TRY(ms_terms_state_positions(f->task, f->state, f->scratch, &positions));
    if (raw_predictor)
        MS_TRY(use_raw_columns(f, positions, parameters));
    f->predictor->dof = fit->interval_dof;
    f->predictor->variance = ms_fit_residual_variance(fit, f->target.data);
    if (fit->interval_dof > 0 && f->state->triangle.columns == qr->rank)
        MS_TRY(add_standard_errors(f, positions, raw_predictor, parameters));
    MS_TRY(ms_terms_fit_warn(f));
    return ms_terms_fit_check_bounds(f, parameters);
}
