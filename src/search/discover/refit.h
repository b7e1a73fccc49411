/* Fits proposed formulas under the run's likelihood, and enters them in the archive. */
#pragma once

#include "search/discover/archive.h"

/* Whether the tree is new, or its values already fit better than it ever has. */
ms_status ms_draft_is_new(const ms_discovery *problem, ms_task *task, const ms_archive *archive,
                          const ms_draft *draft, bool *is_new);

/* Simplifies, fits and adds each of the drafts. */
ms_status ms_refit_drafts(const ms_discovery *problem, ms_task *task, const ms_draft *drafts,
                          size_t count, ms_archive *archive);

/* Tries simple values for the constants of the archive's `count` most promising formulas. The
 * archive must be in order. */
ms_status ms_snap_leaders(const ms_discovery *problem, ms_task *task, size_t count,
                          ms_archive *archive);
