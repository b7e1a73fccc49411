/* The interface of the selection criteria. Each is a descriptor that criteria.c lists. */
#pragma once

#include "learner/learner.h"
#include "resample/splits.h"

typedef enum ms_scale {
    MS_SCALE_DEVIANCE, /* model weights are proportional to exp(-delta/2) */
    MS_SCALE_NATS,     /* model weights are proportional to exp(-delta) */
    MS_SCALE_LOSS,     /* a held-out loss, with Hansen's model confidence set */
    MS_SCALE_OTHER     /* a ranking only, with no weights */
} ms_scale;

/* What a criterion reads. With none of these it reads only the fit's summary statistics, so a
 * search or a path can score a model without a learner. */
enum {
    MS_NEEDS_LEARNER = 1 << 0,  /* the learner and a fit made in detail */
    MS_NEEDS_SPLIT = 1 << 1,    /* the request's split */
    MS_NEEDS_VARIANCE = 1 << 2, /* the scoring's reference_variance */
    MS_NEEDS_PARTS = 1 << 3     /* the scoring's parts */
};

/* What a criterion is. Searches, tuning and reports ask for these, never for a criterion itself. */
typedef enum ms_trait {
    MS_CROSS_VALIDATES = 1 << 0,     /* it refits on the folds of the request's split */
    MS_LEAVES_ONE_OUT = 1 << 1,      /* it predicts each row, or group, from the others */
    MS_SIMULATES_RESPONSES = 1 << 2, /* it refits to responses drawn from the fit */
    MS_SUMS_RESIDUALS = 1 << 3,      /* it sums squares on the left side's scale, not a mean loss */
    MS_AVERAGES_LEVERAGES = 1 << 4,  /* it approximates leave-one-out for a linear smoother */
    MS_PENALISES_SEARCH = 1 << 5,    /* it charges for the choice of columns, concavely in rank */
    MS_READS_STRUCTURE = 1 << 6,     /* it charges for the model's tree */
    MS_CODE_LENGTH = 1 << 7,         /* a two-part code, whose length is shown in --unit */
    MS_MARGINAL_LIKELIHOOD = 1 << 8, /* -ln p(y), which gives posterior probabilities */
    MS_APPROXIMATES_EVIDENCE = 1 << 9, /* its differences can be read as Bayes factors */
    MS_VC_BOUND = 1 << 10,             /* it reads the fit's VC dimension */
    MS_MONTE_CARLO = 1 << 11           /* it may be sampled, and then has a standard error */
} ms_trait;

enum { MS_SCORE_PARTS = 3 };

typedef struct ms_score {
    double value;                 /* NaN where unavailable */
    double se;                    /* NaN where it has none */
    const char *unavailable;      /* the reason and what to do; else NULL */
    double parts[MS_SCORE_PARTS]; /* as the criterion names them */
    /* Scores with different bases are not comparable, and are never ranked together. An example is
     * evidence under an improper default prior (1) and under proper priors (0). */
    int basis;
    size_t unit_count; /* see ms_assessment */
    const double *unit_losses;
} ms_score;

/* A parameter's posterior, from draws. */
typedef struct ms_posterior_summary {
    const char *name;
    double mean;
    double sd;
    double lower;
    double upper;
} ms_posterior_summary;

/* The inputs and shared state for computing the criteria of one fit. */
typedef struct ms_scoring {
    const ms_learner *learner;
    const ms_request *request;
    const ms_fit *fit;
    const ms_parts *parts;     /* NULL inside folds and simulations */
    double reference_variance; /* s2 of cp and risk; NaN where the run has none */
    bool left_out_ranks;       /* loo or press ranks, so they must tune again without each row */
    bool mixed_transforms;     /* the run's residuals are not all on one scale */

    ms_arena *arena;   /* for the scores, and for what the criteria add below */
    ms_arena *scratch; /* lasts until the fit's last criterion is done */
    ms_warnings warnings;
    size_t posterior_count;
    const ms_posterior_summary *posterior;

    /* Cached in `scratch` by the first criterion that needs them. */
    struct ms_leave_one_out *leave_one_out;
    struct ms_draws *draws;
    const ms_parametric *parametric;
} ms_scoring;

typedef struct ms_criterion {
    const char *name;
    const char *title; /* for sentences: "AICc", "description length" */
    ms_scale scale;
    unsigned needs;
    unsigned traits;
    bool follows_metric;     /* it is measured by --metric, so higher may be better */
    const char *never_ranks; /* the reason; NULL if it may rank */
    bool needs_likelihood;   /* unavailable without an nll, or where df >= n */
    bool needs_one_scale; /* a Gaussian rss: unavailable for other families and mixed transforms */
    const char *part_names[MS_SCORE_PARTS]; /* JSON shows them as NAME_parts */
    size_t parts_shown; /* the columns that its parts get in a report where it does not rank */
    const struct ms_criterion *search_by; /* a cheaper one that searches use instead; or NULL */
    /* Is called only for a usable fit, with a score that is all NaN. */
    ms_status (*compute)(ms_task *task, ms_scoring *scoring, ms_score *score);
} ms_criterion;

/* Whether it has any of these traits. */
static inline bool ms_criterion_has(const ms_criterion *criterion, unsigned traits)
{
    return criterion->traits & traits;
}

/* Whether it scores held-out rows, and so whole groups. The others take rows as independent. */
static inline bool ms_criterion_holds_out(const ms_criterion *criterion)
{
    return criterion->scale == MS_SCALE_LOSS || ms_criterion_has(criterion, MS_LEAVES_ONE_OUT);
}

/* These return NULL past the last index, or for an unknown name. */
const ms_criterion *ms_criterion_at(size_t index);
const ms_criterion *ms_criterion_find(const char *name);

/* Returns why the criterion is not available for the family, or NULL. */
const char *ms_criterion_refuses_family(const ms_criterion *criterion, const ms_family *family);

/* Computes the score, or marks it unavailable where the criterion's requirements are not met. */
ms_status ms_criterion_score(const ms_criterion *criterion, ms_task *task, ms_scoring *scoring,
                             ms_score *score);

/* A score whose numbers are all NaN. */
ms_score ms_score_blank(void);

/* Sets the score to 2 nll + `penalty`, with those as its parts. */
ms_status ms_score_penalised(const ms_fit *fit, double penalty, ms_score *score);

/* Marks the score unavailable, with this reason. Returns MODSEL_OK unless memory runs out. */
ms_status ms_score_refuse(ms_task *task, const ms_scoring *scoring, ms_score *score,
                          const char *format, ...) MS_PRINTF(4);

/* The log of the weight that goes with a score, up to a constant; NaN on a scale with none. */
double ms_criterion_log_weight(const ms_criterion *criterion, double value);

/* The log of the prior weight of a model with `size` of the `available` terms, under --model-prior,
 * up to a constant. It applies only to `evidence`. */
double ms_criterion_log_prior(const ms_criterion *criterion, const ms_options *options, size_t size,
                              size_t available);
