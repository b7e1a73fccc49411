/* The process-wide state of OpenBLAS. */
#pragma once

#include "base/task.h"

/* Holds BLAS to one thread, so that sums keep their order, until the last of the calls under way
 * leaves. Lowers the task's threads to those that OpenBLAS has buffers for, and fails where this
 * build of it is unsafe with them. */
ms_status ms_blas_enter(ms_task *task);

/* `threads` is the task's count as ms_blas_enter() left it. */
void ms_blas_leave(int threads);

const char *ms_blas_description(void);
