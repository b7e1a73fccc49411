/* The loss on the test rows, which is reported but never used to select a model. */
#include "score/criteria.h"
#include "score/held_out.h"

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    if (!scoring->parts || scoring->parts->test.count == 0)
        return ms_score_refuse(task, scoring, score,
                               "there are no test rows; add --holdout, --train-column or --test");
    return ms_score_held_out(task, scoring, scoring->parts->test, score);
}

const ms_criterion ms_criterion_test = {
    .name = "test",
    .title = "the test score",
    .scale = MS_SCALE_LOSS,
    .needs = MS_NEEDS_LEARNER | MS_NEEDS_PARTS,
    .follows_metric = true,
    .never_ranks = "choosing by the test rows would spoil them",
    .compute = compute,
};
