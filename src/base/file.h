/* Writing files so that a full disk or a kill never leaves half of one. */
#pragma once

#include "base/text.h"

/* Streams what `write` appends into a file beside `path`, which takes its place once whole. */
ms_status ms_file_replace(ms_task *task, const char *path, ms_text_writer write, const void *state);

/* "cannot VERB PATH: the cause", from an errno value. */
ms_status ms_fail_file(ms_task *task, const char *verb, const char *path, int error);
