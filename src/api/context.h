/* The context handle of the public header, and the wrapper that every public call runs in. */
#pragma once

#include "language/source.h"

struct modsel_context {
    ms_options options;
    ms_callbacks callbacks;
    const ms_table *test_table;
    ms_arena arena; /* the options' text */
    char message[MS_MESSAGE_SIZE];
};

/* Runs `body` with a fresh task, in the C locale and with BLAS held to one thread, and leaves a
 * failure's message in the context. */
modsel_status ms_context_call(modsel_context *context, ms_status (*body)(ms_task *, void *state),
                              void *state);
