/* Parsing the command line. Options that the library knows go straight to its context. */
#pragma once

#include "console.h"

typedef enum cli_command {
    CLI_RANK,
    CLI_FIT,
    CLI_PREDICT,
    CLI_SPLIT,
    CLI_STUDY,
    CLI_NO_COMMAND
} cli_command;

typedef struct cli_list {
    const char **items;
    size_t count;
} cli_list;

/* Text points into argv, and is NULL where it was not given. */
typedef struct cli_arguments {
    cli_command command;
    bool wants_help;
    bool wants_version;
    cli_list operands;
    cli_list models; /* the operands after the files */
    cli_list model_files;
    const char *format;
    const char *data;
    const char *saved;
    const char *test;
    const char *covariance;
    const char *checkpoint;
    const char *report;
    const char *plots;
    const char *path;
    const char *save;
} cli_arguments;

/* Returns an exit status, having printed any error. Free the arguments even after a failure. */
int cli_parse(int argc, char **argv, modsel_context *context, cli_console *console,
              cli_arguments *arguments);
void cli_arguments_free(cli_arguments *arguments);

const char *cli_command_name(cli_command command);

/* The program's own options and then the library's; NULL past the last. */
const modsel_option *cli_option_at(size_t index);

/* Whether the option acts on the command, and so is in its help. */
bool cli_command_uses(cli_command command, const modsel_option *option);
