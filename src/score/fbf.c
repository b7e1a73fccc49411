/* Bartlett, Desmond & Ferreira (2023), "Priors for symbolic regression": O'Hagan's fractional Bayes
 * factor with b = n^(-1/2), in Laplace's approximation, plus the length of the tree. */
#include "score/criteria.h"

#include "numeric/distributions.h"

#include <math.h>

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    const ms_fit *fit = scoring->fit;
    if (fit->shrunken || fit->structure.nodes == 0) {
        score->unavailable = "it needs a formula fitted by maximum likelihood; use aic, bic or cv";
        return MODSEL_OK;
    }
    double fraction = 1 / sqrt((double)fit->rows);
    double per_parameter = 0.5 * (MS_LOG_TWO_PI + 1 - log(3) - log(fraction));
    score->value =
        (1 - fraction) * fit->nll + fit->k * per_parameter +
        ms_structure_length(&fit->structure, task->options->alphabet, scoring->request->data);
    return MODSEL_OK;
}

const ms_criterion ms_criterion_fbf = {
    .name = "fbf",
    .title = "fractional Bayes factor",
    .scale = MS_SCALE_NATS,
    .traits = MS_READS_STRUCTURE | MS_APPROXIMATES_EVIDENCE,
    .needs_likelihood = true,
    .compute = compute,
};
