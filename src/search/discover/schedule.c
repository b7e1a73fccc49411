#include "search/discover/schedule.h"

#include "search/discover/proposer.h"
#include "search/discover/refit.h"
#include "search/discover/round.h"
#include "search/discover/unequal_noise.h"

#include <math.h>

/* At an effort of 1, the most rounds of improvement, their total effort, and how many in succession
 * may fail to pay. The counts follow the root of the effort. */
static const double ROUNDS = 8;
static const double IMPROVING_EFFORT = 4;
static const double PATIENCE = 3;
static const double MIN_GAIN = 1; /* nats, for a round to have paid */
/* A large effort is approached in steps of this ratio, so that an interruption loses little. */
static const double EFFORT_STEP = 8;

typedef struct schedule {
    const ms_discovery *problem;
    ms_archive *archive;
    size_t repeats[2]; /* by whether the proposers iterate */
} schedule;

static double best_length(const ms_archive *archive)
{
    return archive->count ? archive->items[0].fit.score : INFINITY;
}

static ms_status run_round(schedule *s, ms_task *task, bool iterates, double effort, bool *paid)
{
    double before = best_length(s->archive);
    ms_round round = {iterates, s->repeats[iterates], s->repeats[0] + s->repeats[1], effort};
    MS_TRY(ms_round_run(s->problem, task, round, s->archive));
    s->repeats[iterates]++;
    *paid = best_length(s->archive) < before - MIN_GAIN;
    return MODSEL_OK;
}

static ms_status propose(schedule *s, ms_task *task, double effort)
{
    bool paid;
    for (int step = (int)fmax(0, floor(log(2 * effort) / log(EFFORT_STEP))); step >= 0; step--)
        MS_TRY(run_round(s, task, false, effort / pow(EFFORT_STEP, step), &paid));
    /* The first fit gives a better working response, and a better choice of variables. */
    bool changes = !ms_likelihood_is_quadratic(&s->problem->data.likelihood) ||
                   s->problem->variable_count > MS_SAMPLE_MAX_VARIABLES;
    return changes ? run_round(s, task, false, effort, &paid) : MODSEL_OK;
}

static ms_status improve(schedule *s, ms_task *task, double effort)
{
    size_t rounds = (size_t)ceil(ROUNDS * sqrt(effort));
    size_t patience = (size_t)ceil(PATIENCE * sqrt(effort));
    for (size_t round = 0, idle = 0; round < rounds && idle < patience; round++) {
        bool paid;
        MS_TRY(run_round(s, task, true, IMPROVING_EFFORT * effort / (double)rounds, &paid));
        idle = paid ? 0 : idle + 1;
    }
    return MODSEL_OK;
}

static ms_status search(schedule *s, ms_task *task, double effort)
{
    const ms_draft constant = ms_draft_parameter(NAN);
    MS_TRY(ms_refit_drafts(s->problem, task, &constant, 1, s->archive));
    if (s->problem->variable_count == 0)
        return MODSEL_OK;
    MS_TRY(propose(s, task, effort));
    MS_TRY(improve(s, task, effort));
    return ms_archive_drop_fits_to_noise(s->problem, task, s->archive);
}

ms_status ms_schedule_run(const ms_discovery *problem, ms_task *task, double effort,
                          ms_archive *archive, ms_schedule_outcome *outcome)
{
    schedule s = {.problem = problem, .archive = archive};
    ms_status status = search(&s, task, effort);
    *outcome = (ms_schedule_outcome){s.repeats[0] + s.repeats[1],
                                     status == MODSEL_CANCELLED && task->depth == 0};
    if (outcome->interrupted)
        ms_task_resume(task);
    ms_archive_prune(archive, archive->count, 0);
    return outcome->interrupted ? MODSEL_OK : status;
}
