/* The wrapper of every public call that returns a result. */
#pragma once

#include "api/context.h"
#include "report/result.h"

/* Runs `fill` on a new result of this kind, with the task's options being the result's own copy.
 * `*result` is NULL after a failure. */
modsel_status ms_result_call(modsel_context *context, ms_result_kind kind,
                             ms_status (*fill)(ms_task *task, const void *state, ms_result *result),
                             const void *state, modsel_result **result);
