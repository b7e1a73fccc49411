/* The outcome of the checks on a run's winner, and of any recheck: a second ranking of the
 * candidates, under the noise that a failed check points to. */
#pragma once

#include "select/checks/check.h"
#include "select/diagnostics.h"
#include "select/ranking.h"

/* The fall in the winner's BIC that calls for a recheck: "very strong" (Kass & Raftery 1995). */
#define MS_RECHECK_GAIN 10.0

typedef struct ms_recheck {
    const char *clause; /* the setting that every candidate was given; or NULL */
    bool is_forward;    /* the folds were made again by --scheme forward */
    const char *with;   /* those two as they are typed */
    double gain;
    ms_checks checks; /* of the new winner */

    /* The models as typed, whose `selected` and `in_set` follow the recheck. */
    ms_ranking typed;
    const char *typed_winner;
    const ms_diagnostics *typed_diagnostics;
    size_t refused_count; /* of candidates that were ranked as typed, and cannot take the noise */
    const char *first_refused;
} ms_recheck;

typedef struct ms_checking {
    ms_checks checks;          /* of the winner as typed */
    ms_recheck *recheck;       /* or NULL */
    const char *why_unchanged; /* the reason that a failed check led to no recheck; or NULL */
} ms_checking;
