#include "score/bayes/terms_model.h"

#include "fit/linear/terms_fit.h"

#include <string.h>
#include <strings.h>

const ms_declaration *ms_terms_declaration(const ms_terms *terms, const char *name)
{
    for (size_t i = 0; i < terms->declaration_count; i++)
        if (strcmp(terms->declarations[i].name, name) == 0)
            return &terms->declarations[i];
    return NULL;
}

static bool has_prior(const ms_declaration *declaration)
{
    return declaration && !declaration->fixed &&
           (declaration->prior.kind != MS_PRIOR_NONE || isfinite(declaration->lower) ||
            isfinite(declaration->upper));
}

bool ms_terms_have_priors(const ms_terms *terms)
{
    for (size_t i = 0; i < terms->declaration_count; i++)
        if (has_prior(&terms->declarations[i]))
            return true;
    return false;
}

bool ms_terms_have_free_intercept(const ms_terms *terms)
{
    for (size_t i = 0; i < terms->declaration_count; i++)
        if (terms->declarations[i].fixed &&
            strcasecmp(terms->declarations[i].name, "(Intercept)") == 0)
            return false;
    return terms->intercept;
}

static ms_status learn_basis(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                             ms_basis *basis)
{
    return ms_basis_learn(task, scoring->learner->terms, scoring->request->data->table,
                          scoring->request->rows, arena, basis);
}

static ms_status fill_column(ms_task *task, const ms_scoring *scoring, const ms_basis *basis,
                             size_t column, double *values)
{
    ms_rows rows = scoring->request->rows;
    return ms_basis_fill(task, basis, column, scoring->request->data->table, rows,
                         (ms_matrix){values, rows.count, 1, rows.count});
}

ms_status ms_terms_fixed_offset(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                                const double **offset)
{
    const ms_terms *terms = scoring->learner->terms;
    if (terms->declaration_count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    size_t rows = scoring->request->rows.count;
    ms_basis basis;
    const ms_declaration **declared;
    double *values;
    double *sum;
    MS_TRY(learn_basis(task, scoring, &scratch, &basis));
    MS_TRY(ms_terms_declarations_by_column(task, terms, &basis, &scratch, &declared));
    MS_ALLOC(task, &scratch, values, basis.count);
    MS_ALLOC(task, arena, sum, rows);
    if (*offset)
        memcpy(sum, *offset, rows * sizeof *sum);
    for (size_t j = 0; j < basis.count; j++)
        values[j] = declared[j] && declared[j]->fixed ? declared[j]->start : 0;
    *offset = sum;
    return ms_basis_add(task, &basis, values, scoring->request->data->table, scoring->request->rows,
                        sum);
}

/* NaN for a column that the fit dropped. */
static double estimate_of(const ms_fit *fit, const char *name)
{
    for (size_t j = 0; j < fit->parameter_count; j++)
        if (strcmp(fit->parameters[j].name, name) == 0)
            return fit->parameters[j].value;
    return NAN;
}

/* A collinear column that the fit dropped stays where it has a prior, which identifies it. */
static bool describe(const ms_scoring *scoring, const char *name, const ms_declaration *declared,
                     ms_bayes_parameter *parameter)
{
    double estimate = estimate_of(scoring->fit, name);
    parameter->estimate = isnan(estimate) ? 0 : estimate;
    parameter->declaration =
        declared ? *declared : (ms_declaration){name, NAN, -INFINITY, .upper = INFINITY};
    parameter->declaration.name = name;
    return !parameter->declaration.fixed && (!isnan(estimate) || has_prior(declared));
}

ms_status ms_terms_model(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                         ms_bayes_model *model)
{
    if (scoring->fit->df > MS_MAX_BAYES_PARAMETERS) {
        model->count = (size_t)scoring->fit->df;
        return MODSEL_OK;
    }
    ms_basis basis;
    ms_bayes_parameter parameter;
    const ms_declaration **declared;
    MS_TRY(learn_basis(task, scoring, arena, &basis));
    MS_TRY(
        ms_terms_declarations_by_column(task, scoring->learner->terms, &basis, arena, &declared));
    for (size_t j = 0; j < basis.count; j++)
        model->count += describe(scoring, basis.columns[j].name, declared[j], &parameter);
    if (model->count > MS_MAX_BAYES_PARAMETERS)
        return MODSEL_OK;
    MS_ALLOC(task, arena, model->parameters, model->count);
    MS_TRY(ms_matrix_new(task, arena, model->rows.count, model->count, &model->rows.design));
    size_t next = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t j = 0, place = 0; j < basis.count; j++) {
            if (!describe(scoring, basis.columns[j].name, declared[j], &parameter))
                continue;
            parameter.place = place++;
            bool conjugate = ms_is_least_squares(model->target.data) &&
                             ms_declaration_is_conjugate(&parameter.declaration);
            if (conjugate != (pass == 0))
                continue;
            model->conjugate_count += conjugate;
            MS_TRY(
                fill_column(task, scoring, &basis, j, ms_matrix_column(model->rows.design, next)));
            model->parameters[next++] = parameter;
        }
    return ms_terms_fixed_offset(task, scoring, arena, &model->rows.offset);
}
