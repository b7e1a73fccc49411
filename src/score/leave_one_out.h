/* Predicts each row from a fit without it, or without its whole group, for press and loo. */
#pragma once

#include "resample/groups.h"
#include "score/criterion.h"

/* A search costs as much as hundreds of local fits, so fewer are allowed than plain refits. */
enum { MS_MAX_LEFT_OUT_SEARCHES = 1000 };

typedef struct ms_leave_one_out {
    const char *unavailable; /* why there are no predictions; else NULL */
    double *residuals;       /* on the transformed scale */
    double *predictions;     /* on the response's scale */
    bool refitted;           /* whether every row was; if not, the smearing is the full fit's */
} ms_leave_one_out;

/* With `wants_predictions`, a smeared response transform is refitted where the rows are few enough,
 * since its smearing depends on every residual. */
ms_status ms_leave_one_out_get(ms_task *task, ms_scoring *scoring, bool wants_predictions,
                               const ms_leave_one_out **result);

/* The `loo` of these predictions, one for each of the request's rows. */
ms_status ms_loo_of_predictions(ms_task *task, const ms_request *request, const double *predictions,
                                ms_arena *arena, ms_score *score);

/* The `press` of these residuals on the transformed scale, one for each of the request's rows. */
ms_status ms_press_of_residuals(ms_task *task, const ms_scoring *scoring, const double *residuals,
                                ms_score *score);

/* The positions among a request's rows, ascending, that are left out together. `groups` is NULL
 * where single rows are left out. */
ms_rows ms_left_out_positions(const ms_groups *groups, size_t unit);

/* Marks the first position of each row or group that alone has some factor's level. Without it the
 * level is unseen, and is predicted as the mean of the levels, whereas a penalised fit's leverages
 * would predict it as the reference level. */
ms_status ms_find_singleton_levels(ms_task *task, const ms_request *request, const ms_basis *basis,
                                   const ms_groups *groups, bool *is_singleton);
