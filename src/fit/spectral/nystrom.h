/* The low-rank form of a kernel (Williams & Seeger 2001). The fitted function is confined to the
 * span of the kernel at some landmarks, so the work is linear in the rows. */
#pragma once

#include "fit/spectral/spectrum.h"

/* Draws `count` of the rows without replacement. The draw depends on their number alone. */
ms_status ms_rows_sample(ms_task *task, ms_rows rows, size_t count, ms_arena *arena,
                         ms_rows *sample);

/* Uses up to `rank` of the problem's training rows as landmarks. */
ms_status ms_spectrum_of_landmarks(ms_task *task, const ms_problem *problem, ms_rbf_form form,
                                   size_t rank, ms_arena *arena, ms_spectrum *spectrum);
