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
    MS_TRY(ms_basis_learn(task, terms, scoring->request->data->table, scoring->request->rows,
                          &scratch, &basis));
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

/* Fills `parameter` for a column, and returns whether it is free. A collinear column that the fit
 * dropped is free if it has a prior, which identifies it. */
static bool describe_parameter(const ms_scoring *scoring, const char *name,
                               const ms_declaration *declared, ms_bayes_parameter *parameter)
{
    const ms_fit *fit = scoring->fit;
    size_t j = 0;
    while (j < fit->parameter_count && strcmp(fit->parameters[j].name, name) != 0)
        j++;
    double estimate = j < fit->parameter_count ? fit->parameters[j].value : NAN;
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
    const ms_table *table = scoring->request->data->table;
    ms_rows rows = scoring->request->rows;
    ms_basis basis;
    ms_bayes_parameter parameter;
    const ms_declaration **declared;
    MS_TRY(ms_basis_learn(task, scoring->learner->terms, table, rows, arena, &basis));
    MS_TRY(
        ms_terms_declarations_by_column(task, scoring->learner->terms, &basis, arena, &declared));
    for (size_t j = 0; j < basis.count; j++)
        model->count += describe_parameter(scoring, basis.columns[j].name, declared[j], &parameter);
    if (model->count > MS_MAX_BAYES_PARAMETERS)
        return MODSEL_OK;
    MS_ALLOC(task, arena, model->parameters, model->count);
    MS_TRY(ms_matrix_new(task, arena, model->rows.count, model->count, &model->rows.design));
    size_t next = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t j = 0, position = 0; j < basis.count; j++) {
            if (!describe_parameter(scoring, basis.columns[j].name, declared[j], &parameter))
                continue;
            parameter.position = position++;
            bool conjugate = ms_likelihood_is_quadratic(&model->target.data->likelihood) &&
                             ms_declaration_is_conjugate(&parameter.declaration);
            if (conjugate != (pass == 0))
                continue;
            model->conjugate_count += conjugate;
            MS_TRY(ms_basis_fill(task, &basis, j, table, rows,
                                 ms_matrix_part(model->rows.design, 0, rows.count, next, 1)));
            model->parameters[next++] = parameter;
        }
    return ms_terms_fixed_offset(task, scoring, arena, &model->rows.offset);
}
