/* Checks of the command's input and output files, made before any work is done. */
#pragma once

#include "arguments.h"

/* Refuses an output that cannot be written, or that would replace an input or another output.
 * Returns an exit status, having printed any error. */
int cli_check_files(cli_console *console, modsel_context *context, const cli_arguments *arguments);
