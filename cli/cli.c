#include "cli.h"

#include "external.h"
#include "files.h"
#include "help.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef struct job {
    cli_console console;
    cli_arguments arguments;
    modsel_context *context;
    modsel_table *table;
    modsel_candidates *candidates;
    modsel_model *model;
    modsel_result *result;
    int output_error; /* an errno value */
} job;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        modsel_status try_status = (call);                                                         \
        if (try_status != MODSEL_OK)                                                               \
            return try_status;                                                                     \
    } while (0)

static int exit_status_of(job *self, modsel_status status)
{
    if (status == MODSEL_OK)
        return CLI_SUCCESS;
    if (status == MODSEL_CANCELLED)
        return cli_fail(&self->console, CLI_INTERRUPTED, "interrupted");
    return cli_fail(&self->console, status == MODSEL_ERROR_USAGE ? CLI_USAGE : CLI_FAILURE, "%s",
                    modsel_context_error(self->context));
}

static modsel_status load_candidates(job *self)
{
    const cli_arguments *arguments = &self->arguments;
    TRY(modsel_candidates_new(self->context, &self->candidates));
    modsel_candidates_allow_external(self->candidates, cli_run_external);
    for (size_t i = 0; i < arguments->models.count; i++)
        TRY(modsel_candidates_add(self->context, self->candidates, arguments->models.items[i]));
    for (size_t i = 0; i < arguments->model_files.count; i++)
        TRY(modsel_candidates_add_file(self->context, self->candidates,
                                       arguments->model_files.items[i]));
    return MODSEL_OK;
}

/* Models are parsed first, so that a typing error is reported before a long read. */
static modsel_status compute(job *self)
{
    const cli_arguments *arguments = &self->arguments;
    modsel_context *context = self->context;
    TRY(arguments->saved ? modsel_model_load(context, arguments->saved, &self->model)
                         : load_candidates(self));
    if (arguments->data)
        TRY(modsel_table_read(context, arguments->data, &self->table));
    if (cli_take_interrupt(&self->console))
        return MODSEL_CANCELLED;
    bool has_models = arguments->models.count + arguments->model_files.count > 0;
    switch (arguments->command) {
    case CLI_FIT:
        return modsel_fit(context, self->table, self->candidates, &self->result);
    case CLI_PREDICT:
        return modsel_predict(context, self->model, self->table, &self->result);
    case CLI_SPLIT:
        return modsel_split(context, self->table, has_models ? self->candidates : NULL,
                            &self->result);
    case CLI_STUDY:
        return modsel_study(context, self->table, self->candidates, &self->result);
    default:
        return modsel_rank(context, self->table, self->candidates, &self->result);
    }
}

static int write_output(void *user, const char *bytes, size_t size)
{
    job *self = user;
    cli_console_clear(&self->console);
    if (fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0)
        self->output_error = errno;
    return self->output_error;
}

/* A reader that closes the pipe early, such as `head`, is not a failure. */
static int output_status(job *self)
{
    if (self->output_error == 0 || self->output_error == EPIPE)
        return CLI_SUCCESS;
    char cause[128] = "unknown error";
    strerror_r(self->output_error, cause, sizeof cause);
    return cli_fail(&self->console, CLI_FAILURE, "cannot write standard output: %s", cause);
}

static modsel_status save_model(job *self)
{
    TRY(modsel_result_model(self->context, self->result, &self->model));
    return self->console.silent
               ? MODSEL_OK
               : modsel_model_save(self->context, self->model, self->arguments.save);
}

static int worst_status(int a, int b)
{
    return a > b ? a : b;
}

/* Each output is tried even when another fails, since the work behind them may have been long. */
static int write_outputs(job *self)
{
    const cli_arguments *arguments = &self->arguments;
    const char *files[][2] = {
        {"html", arguments->report}, {"plots", arguments->plots}, {"path", arguments->path}};
    int exit_status = CLI_SUCCESS;
    if (!self->console.silent) {
        modsel_status status =
            modsel_result_write(self->context, self->result, arguments->format, write_output, self);
        exit_status = self->output_error ? output_status(self) : exit_status_of(self, status);
    }
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (!files[i][1] || self->console.silent || exit_status == CLI_INTERRUPTED)
            continue;
        modsel_status status =
            modsel_result_save(self->context, self->result, files[i][0], files[i][1]);
        exit_status = worst_status(exit_status, exit_status_of(self, status));
    }
    if (exit_status == CLI_INTERRUPTED)
        return exit_status;
    bool ranks = arguments->command == CLI_RANK || arguments->command == CLI_FIT;
    if (ranks && !modsel_result_selected(self->result))
        return cli_fail(&self->console, CLI_FAILURE,
                        "no model could be ranked; the output says why");
    return arguments->save ? worst_status(exit_status, exit_status_of(self, save_model(self)))
                           : exit_status;
}

static int print_information(job *self)
{
    if (self->console.silent)
        return CLI_SUCCESS;
    if (self->arguments.wants_help)
        cli_print_help(self->arguments.command);
    else
        cli_print_version();
    self->output_error = fflush(stdout) == 0 ? 0 : errno;
    return output_status(self);
}

static int run(job *self, int argc, char **argv)
{
    int exit_status = cli_parse(argc, argv, self->context, &self->console, &self->arguments);
    if (exit_status != CLI_SUCCESS)
        return exit_status;
    if (self->arguments.wants_help || self->arguments.wants_version)
        return print_information(self);
    exit_status = cli_check_files(&self->console, self->context, &self->arguments);
    if (exit_status == CLI_SUCCESS)
        exit_status = exit_status_of(self, compute(self));
    return exit_status == CLI_SUCCESS ? write_outputs(self) : exit_status;
}

int cli_run(int argc, char **argv, const cli_host *host)
{
    job self = {.console.silent = host && host->silent, .context = modsel_context_new()};
    if (!self.context)
        return cli_fail(&self.console, CLI_FAILURE, "out of memory");
    if (host && host->executor)
        modsel_context_set_executor(self.context, host->executor, host->executor_user);
    cli_console_open(&self.console, self.context);
    int exit_status = run(&self, argc, argv);
    cli_console_clear(&self.console);

    modsel_result_free(self.result);
    modsel_model_free(self.model);
    modsel_candidates_free(self.candidates);
    modsel_table_free(self.table);
    modsel_context_free(self.context);
    cli_arguments_free(&self.arguments);
    return cli_was_interrupted() ? CLI_INTERRUPTED : exit_status;
}
