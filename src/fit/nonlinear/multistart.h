/* The state of a multi-start search, and its basic step: sample a start, descend, and record. */
#pragma once

#include "fit/nonlinear/state.h"

/* Levels of ms_feature's significance. Noise seldom reaches the first, and hardly ever the
 * second. */
#define MS_CLEAR_SIGNIFICANCE 3.0
#define MS_MISFIT_SIGNIFICANCE 10.0

enum { MS_KEPT_OPTIMA = 3 };

typedef struct ms_multistart {
    ms_solver *solver;
    ms_fitter *fitter;
    const double *hint; /* the user's start, with NaN where there is none; or NULL */
    bool thorough;      /* it scans the residuals, and seeks to confirm its optimum */
    bool modulated;     /* some term's sinusoids have more than a frequency and a phase */
    ms_random random;
    ms_point optima[MS_KEPT_OPTIMA]; /* distinct, the best first */
    ms_point point;
    double *fixed; /* the values that a batch holds fixed; NaN for those that it samples */
    double *draw;
    double *fitted;
    bool *marked;
    size_t fresh; /* the number of starts that reused no value of an optimum */
    size_t failed_draws;

    /* These describe the best optimum. */
    size_t agreeing; /* fresh starts that reached it */
    size_t hits;     /* starts that reached it with at least a whole term drawn anew */
    double lead;     /* its gain in log-likelihood over the previous best */
    double misfit;   /* the highest significance of a feature in its residuals; NaN before a scan */
} ms_multistart;

/* Samples the NaN entries of `fixed` `draws` times, descends from the best sample and records the
 * optimum. An `independent` start counts as a hit if it reaches the best optimum. */
ms_status ms_multistart_try(ms_multistart *m, size_t draws, bool independent, bool *improved,
                            bool *agrees);

/* The penalty, as deviance, on frequencies above the Nyquist limit. There are so many that one
 * often beats the true frequency by chance. */
double ms_alias_penalty(const ms_multistart *m, const ms_fitter *fitter, const ms_point *point);

/* Whether the bound on the work has been reached. */
bool ms_multistart_budget_exhausted(const ms_multistart *m);

/* Scans the best optimum's residuals for periodicity and for peaks, and starts descents there. Sets
 * `improved` if one finds a better optimum, and otherwise leaves it unchanged. */
ms_status ms_start_on_residuals(ms_multistart *m, bool *improved);
