#include "files.h"

#include "cli.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 4096 };

static bool same_entry(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(const char *path, int descriptor)
{
    struct stat first, second;
    return stat(path, &first) == 0 && S_ISREG(first.st_mode) && fstat(descriptor, &second) == 0 &&
           same_entry(&first, &second);
}

/* Whether two paths lead to one ordinary file. One that does not exist yet is known by its name. */
static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b)
        return false;
    if (strcmp(b, "-") == 0)
        return is_open_as(a, STDIN_FILENO);
    if (stat(a, &first) != 0)
        return strcmp(a, b) == 0;
    return S_ISREG(first.st_mode) && stat(b, &second) == 0 && same_entry(&first, &second);
}

/* A file of models may be given as DIALECT:FILE. */
static const char *without_dialect(const char *path)
{
    const char *colon = strchr(path, ':');
    return colon ? colon + 1 : path;
}

static bool is_input(const cli_arguments *arguments, const char *path)
{
    for (size_t i = 0; i < arguments->model_files.count; i++) {
        const char *file = arguments->model_files.items[i];
        if (same_file(path, file) || same_file(path, without_dialect(file)))
            return true;
    }
    return same_file(path, arguments->data) || same_file(path, arguments->test) ||
           same_file(path, arguments->covariance);
}

static size_t count_standard_inputs(const cli_arguments *arguments)
{
    const char *files[] = {arguments->data, arguments->test, arguments->saved,
                           arguments->covariance};
    size_t count = 0;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        count += files[i] && strcmp(files[i], "-") == 0;
    for (size_t i = 0; i < arguments->model_files.count; i++)
        count += strcmp(without_dialect(arguments->model_files.items[i]), "-") == 0;
    return count;
}

int cli_check_files(cli_console *console, modsel_context *context, const cli_arguments *arguments)
{
    const struct {
        const char *option;
        const char *path;
    } outputs[] = {{"plots", arguments->plots},
                   {"report", arguments->report},
                   {"path", arguments->path},
                   {"save", arguments->save},
                   {"checkpoint", arguments->checkpoint}};
    if (count_standard_inputs(arguments) > 1)
        return cli_fail(console, CLI_USAGE, "only one file can come from standard input");
    enum { OUTPUT_COUNT = sizeof outputs / sizeof *outputs };
    char targets[OUTPUT_COUNT][PATH_SIZE] = {""};
    const char *places[OUTPUT_COUNT] = {0};
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        const char *path = outputs[i].path;
        if (!path)
            continue;
        if (is_input(arguments, path))
            return cli_fail(console, CLI_USAGE,
                            "--%s would overwrite the input %s; name another file",
                            outputs[i].option, path);
        /* A silent process writes nothing, and may be on a machine without the folder. */
        if (modsel_file_check(context, path, i == 0, targets[i], PATH_SIZE) != MODSEL_OK &&
            !console->silent)
            return cli_fail(console, CLI_FAILURE, "%s", modsel_context_error(context));
        places[i] = *targets[i] ? targets[i] : path;
        /* Outputs to open descriptors follow one another, and replace nothing. */
        for (size_t j = 0; j < i; j++)
            if ((*targets[i] || *targets[j]) && same_file(places[i], places[j]))
                return cli_fail(console, CLI_USAGE, "--%s and --%s would both write %s",
                                outputs[j].option, outputs[i].option, path);
        if (is_open_as(targets[i], STDOUT_FILENO))
            return cli_fail(console, CLI_USAGE,
                            "--%s would replace %s, where standard output goes; name another "
                            "file, or /dev/stdout to write after that output",
                            outputs[i].option, path);
    }
    return CLI_SUCCESS;
}
