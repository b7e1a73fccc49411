/* The process-wide state of OpenBLAS. */
#pragma once

#include "base/task.h"

/* Holds BLAS to one thread, so that the order of summation is fixed, until the last running call
 * leaves. Lowers the task's thread count to what OpenBLAS has buffers for, and fails where this
 * build of OpenBLAS is not thread-safe. */
ms_status ms_blas_enter(ms_task *task);

/* `threads` is the task's count as ms_blas_enter() left it. */
void ms_blas_leave(int threads);

const char *ms_blas_description(void);
