/* Reading a small text file whole, such as a file of models. */
#pragma once

#include "table/stream.h"

/* Reads the file as NUL-terminated UTF-8, with no byte-order mark. "-" is standard input. */
ms_status ms_text_file_read(ms_task *task, const char *path, ms_encoding encoding, ms_arena *arena,
                            char **text, size_t *size);
