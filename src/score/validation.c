/* The loss on the validation rows. */
#include "score/criteria.h"
#include "score/held_out.h"

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    if (!scoring->parts || scoring->parts->validation.count == 0)
        return ms_score_refuse(task, scoring, score,
                               "there is no validation part; add --holdout 70,20,10");
    return ms_score_held_out(task, scoring, scoring->parts->validation, score);
}

const ms_criterion ms_criterion_validation = {
    .name = "validation",
    .title = "the validation score",
    .scale = MS_SCALE_LOSS,
    .needs = MS_NEEDS_LEARNER | MS_NEEDS_PARTS,
    .follows_metric = true,
    .compute = compute,
};
