/* The cross-validated loss, over the folds of the request's split. */
#include "resample/cross_validate.h"
#include "score/criteria.h"
#include "score/held_out.h"

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    if (!scoring->request->split && scoring->learner->needs_no_folds)
        return ms_score_held_out(task, scoring, scoring->request->rows, score);
    ms_assessment assessment;
    MS_TRY(ms_cross_validate(task, scoring->learner, scoring->request, scoring->fit, scoring->arena,
                             &scoring->warnings, &assessment));
    ms_score_from_assessment(&assessment, score);
    return MODSEL_OK;
}

const ms_criterion ms_criterion_cv = {
    .name = "cv",
    .title = "cross-validation",
    .scale = MS_SCALE_LOSS,
    .traits = MS_CROSS_VALIDATES,
    .needs = MS_NEEDS_LEARNER | MS_NEEDS_SPLIT,
    .follows_metric = true,
    .compute = compute,
};
