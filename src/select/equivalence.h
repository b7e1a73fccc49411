/* Judges whether the difference between two models' held-out losses matters. */
#pragma once

#include "select/ranking.h"

/* How much worse one model predicts than another, on the same held-out rows. */
typedef struct ms_loss_gap {
    double value; /* NaN where the two have no paired losses */
    double se;
    /* The gap that a doubling of the better model's squared error would make, to first order. */
    double scale;
} ms_loss_gap;

/* Both rows must be ranked by a held-out loss. */
ms_status ms_loss_gap_of(ms_task *task, const ms_ranking *ranking, const ms_ranking_row *row,
                         const ms_ranking_row *best, ms_loss_gap *gap);
