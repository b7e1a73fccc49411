/* Applies the starting values, fixed values and bounds of a `where` clause to a terms model. */
#include "fit/linear/terms_fit.h"

#include "base/text.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { NAMES_SHOWN = 12 }; /* keeps a message readable */

/* A coefficient within this relative distance of a bound is on it. */
static const double BOUND_TOLERANCE = 1e-12;

static size_t find_column(const ms_basis *basis, const char *name)
{
    for (size_t j = 0; j < basis->count; j++)
        if (strcmp(basis->columns[j].name, name) == 0)
            return j;
    for (size_t j = 0; j < basis->count; j++)
        if (strcasecmp(basis->columns[j].name, name) == 0)
            return j;
    return SIZE_MAX;
}

static ms_status fail_unknown(ms_task *task, const ms_basis *basis, const char *name)
{
    MS_TEXT(names);
    for (size_t j = 0; j < basis->count && j < NAMES_SHOWN; j++)
        ms_text_printf(&names, "%s%s", j ? ", " : "", basis->columns[j].name);
    MS_TRY(ms_text_finish(&names, task));
    return ms_fail(task, MODSEL_ERROR_MODEL,
                   "`where` names %s, which is not among this model's parameters (%s%s)", name,
                   ms_text_string(&names), basis->count > NAMES_SHOWN ? ", ..." : "");
}

ms_status ms_terms_check_declarations(ms_task *task, const ms_terms *terms, const ms_data *data)
{
    if (terms->declaration_count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_basis basis;
    MS_TRY(ms_basis_learn(task, terms, data->table, ms_rows_all(data->count), &scratch, &basis));
    const char **spellings;
    MS_ALLOC(task, &scratch, spellings, basis.count);
    for (size_t d = 0; d < terms->declaration_count; d++) {
        const char *name = terms->declarations[d].name;
        if (strcmp(name, "sigma2") == 0)
            continue;
        size_t column = find_column(&basis, name);
        if (column == SIZE_MAX && ms_family_find_noise(data->likelihood.family, name)) {
            if (!isnan(terms->declarations[d].start))
                return ms_fail(task, MODSEL_ERROR_MODEL, MS_NOISE_HAS_NO_START, name, name);
            continue;
        }
        if (column == SIZE_MAX)
            return fail_unknown(task, &basis, name);
        if (spellings[column])
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "`where` spells one parameter both %s and %s; keep to one",
                           spellings[column], name);
        spellings[column] = name;
    }
    return MODSEL_OK;
}

/* Sets `*result` to the target's offset plus the basis times `values`. */
static ms_status add_to_offset(const ms_terms_fit *f, const ms_basis *basis, const double *values,
                               const double **result)
{
    const ms_rows rows = f->request->rows;
    double *sum;
    MS_ALLOC(f->task, f->scratch, sum, rows.count);
    if (f->target.offset)
        memcpy(sum, f->target.offset, rows.count * sizeof *sum);
    *result = sum;
    return ms_basis_add(f->task, basis, values, f->request->data->table, rows, sum);
}

ms_status ms_terms_fit_declare(ms_terms_fit *f)
{
    f->free = f->all;
    if (f->terms->declaration_count == 0)
        return MODSEL_OK;
    MS_ALLOC(f->task, f->scratch, f->declarations, f->all.count);
    for (size_t d = 0; d < f->terms->declaration_count; d++) {
        const ms_declaration *declaration = &f->terms->declarations[d];
        size_t column = find_column(&f->all, declaration->name);
        /* These rows may lack the level that it names. */
        if (column != SIZE_MAX && strcmp(declaration->name, "sigma2") != 0)
            f->declarations[column] = declaration;
    }
    ms_basis_column *columns;
    double *values;
    MS_ALLOC(f->task, f->scratch, columns, f->all.count);
    MS_ALLOC(f->task, f->scratch, f->free_declarations, f->all.count);
    MS_ALLOC(f->task, f->scratch, values, f->all.count);
    f->free.columns = columns;
    f->free.count = 0;
    for (size_t j = 0; j < f->all.count; j++) {
        const ms_declaration *declaration = f->declarations[j];
        if (declaration && declaration->fixed) {
            values[j] = declaration->start;
            continue;
        }
        f->free_declarations[f->free.count] = declaration;
        columns[f->free.count++] = f->all.columns[j];
    }
    if (f->free.count == f->all.count)
        return MODSEL_OK;
    return add_to_offset(f, &f->all, values, &f->target.offset);
}

ms_status ms_terms_fit_start(const ms_terms_fit *f, const double **eta)
{
    double *values = NULL;
    *eta = NULL;
    for (size_t j = 0; f->declarations && j < f->free.count; j++) {
        if (!f->free_declarations[j] || isnan(f->free_declarations[j]->start))
            continue;
        if (!values)
            MS_ALLOC(f->task, f->scratch, values, f->free.count);
        values[j] = f->free_declarations[j]->start;
    }
    return values ? add_to_offset(f, &f->free, values, eta) : MODSEL_OK;
}

ms_status ms_terms_fit_bounds(const ms_terms_fit *f, ms_linear_problem *problem)
{
    double *lower, *upper;
    MS_ALLOC(f->task, f->scratch, lower, f->free.count);
    MS_ALLOC(f->task, f->scratch, upper, f->free.count);
    for (size_t j = 0; j < f->free.count; j++) {
        const ms_declaration *declaration = f->free_declarations[j];
        long double weight = f->working.expansions[j].items[0].weight;
        lower[j] = declaration ? (double)(declaration->lower / weight) : -INFINITY;
        upper[j] = declaration ? (double)(declaration->upper / weight) : INFINITY;
    }
    problem->lower = lower;
    problem->upper = upper;
    return MODSEL_OK;
}

bool ms_terms_fit_violates_bounds(const ms_terms_fit *f)
{
    const ms_qr *qr = f->solution.qr;
    for (size_t k = 0; k < qr->rank; k++) {
        const ms_declaration *declaration = f->free_declarations[qr->kept[k]];
        double value = (double)f->raw[qr->kept[k]];
        if (declaration && (value < declaration->lower || value > declaration->upper))
            return true;
    }
    /* Under separation the coefficients diverge, so they would reach any finite bound. */
    return f->solution.separated;
}

static bool is_at_bound(double value, double bound)
{
    return isfinite(bound) && fabs(value - bound) <= BOUND_TOLERANCE * fabs(bound);
}

ms_status ms_terms_fit_check_bounds(const ms_terms_fit *f, ms_parameter *parameters)
{
    MS_TEXT(names);
    const ms_qr *qr = f->solution.qr;
    for (size_t k = 0; f->declarations && k < qr->rank; k++) {
        const ms_declaration *declared = f->free_declarations[qr->kept[k]];
        double value = (double)f->raw[qr->kept[k]];
        if (!declared)
            continue;
        MS_TRY(ms_fit_set_bounds(f->task, f->arena, f->fit, k,
                                 (ms_limits){declared->lower, declared->upper}));
        if (is_at_bound(value, declared->lower) || is_at_bound(value, declared->upper)) {
            parameters[k].se = NAN;
            ms_text_printf(&names, "%s%s", names.size ? ", " : "", parameters[k].name);
        }
    }
    MS_TRY(ms_text_finish(&names, f->task));
    if (names.size == 0)
        return MODSEL_OK;
    return ms_warn(f->task, f->arena, &f->fit->warnings, "at_bound",
                   "at a bound: %s; an estimate on its bound has no standard error or interval",
                   ms_text_string(&names));
}
