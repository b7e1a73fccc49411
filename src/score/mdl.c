/* Minimum description length (Bartlett, Desmond & Ferreira 2023): the code lengths of the data
 * given the model, of the expression tree, and of the parameters. */
#include "score/criteria.h"

static ms_status nll_at(ms_task *task, const void *state, const double *values, double *nll)
{
    const ms_scoring *scoring = state;
    const ms_learner *learner = scoring->learner;
    return learner->ops->nll_at(learner, task, scoring->request, scoring->fit, values, nll);
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    const ms_fit *fit = scoring->fit;
    const ms_data *data = scoring->request->data;
    if (fit->shrunken || fit->structure.nodes == 0 || !scoring->learner->ops->nll_at) {
        score->unavailable =
            fit->shrunken ? "shrunken estimates have no description length; use aic, bic or cv"
                          : "it needs a formula or terms fitted here; use aic, bic or cv";
        return MODSEL_OK;
    }
    double *values;
    double *root_information;
    MS_ALLOC(task, scoring->scratch, values, fit->parameter_count);
    MS_ALLOC(task, scoring->scratch, root_information, fit->parameter_count);
    for (size_t i = 0; i < fit->parameter_count; i++) {
        values[i] = fit->parameters[i].value;
        root_information[i] = fit->parameters[i].root_information;
    }
    ms_estimates estimates = {
        .count = fit->parameter_count,
        .values = values,
        .root_information = root_information,
        .nll = fit->nll,
        .rows = fit->rows,
        .noise_count = ms_data_noise_count(data),
        .nll_at = nll_at,
        .state = scoring,
    };
    MS_TRY(ms_estimates_length(task, &estimates, &score->parts[0], &score->parts[2]));
    score->parts[1] = ms_structure_length(&fit->structure, task->options->alphabet, data);
    score->value = score->parts[0] + score->parts[1] + score->parts[2];
    return MODSEL_OK;
}

const ms_criterion ms_criterion_mdl = {
    .name = "mdl",
    .title = "description length",
    .scale = MS_SCALE_NATS,
    .traits = MS_READS_STRUCTURE | MS_CODE_LENGTH | MS_APPROXIMATES_EVIDENCE,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .part_names = {"residual", "structure", "parameters"},
    .parts_shown = 2,
    .compute = compute,
};
