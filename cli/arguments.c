#include "arguments.h"

#include "cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
static const char FORMATS[] = "table|json|csv|markdown|latex";

static const modsel_option OWN_OPTIONS[] = {
    {"models", "[TOOL:]FILE", "models", "a file of models, one a line; repeatable"},
    {"format", FORMATS, "output", "of standard output (table)"},
    {"report", "FILE.html", "output", "write a report with plots"},
    {"plots", "DIR", "output", "write the report's plots as SVG files"},
    {"path", "FILE.csv", "output", "write the coefficient paths of tuned families"},
    {"save", "FILE", "output", "write the chosen model, for `modsel predict`"},
    {"quiet", NULL, "output", "no notes or progress"},
    {"data", "FILE", "study", "a fixed design or, without --truth, data to bootstrap"},
};
enum { OWN_COUNT = sizeof OWN_OPTIONS / sizeof *OWN_OPTIONS };

const char *cli_command_name(cli_command command)
{
    static const char *const NAMES[] = {"rank", "fit", "predict", "split", "study", "COMMAND"};
    return NAMES[command];
}

const modsel_option *cli_option_at(size_t index)
{
    return index < OWN_COUNT ? &OWN_OPTIONS[index] : modsel_option_at(index - OWN_COUNT);
}

/* Whether `word` is one of `words`, which bars separate. */
static bool among(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

bool cli_command_uses(cli_command command, const modsel_option *option)
{
    const char *name = option->name;
    if (strcmp(name, "command") == 0)
        return false;
    if (strcmp(name, "unseen") == 0)
        return command == CLI_PREDICT;
    switch (command) {
    case CLI_PREDICT:
        return among("separator|decimal|encoding|skip-rows|max-rows|columns|date-order|na-values|"
                     "filter|level|format|quiet|threads",
                     name);
    case CLI_STUDY:
        return !among(
            "save|path|final|checkpoint|holdout|train-column|test|nested|group|fold-column", name);
    case CLI_SPLIT:
        return among("data|resampling", option->group)
                   ? !among("metric|aggregate|nested", name)
                   : among("family|success|weights|format|quiet|seed", name);
    default:
        return strcmp(option->group, "study") != 0;
    }
}

/* `split` accepts the options of `rank`, except for files that it would not write. The library
 * rejects the resampling options that a study cannot use, and says why. */
static bool command_takes(cli_command command, const modsel_option *option)
{
    if (command == CLI_SPLIT)
        return cli_command_uses(CLI_RANK, option) && !among("report|plots|path|save", option->name);
    return cli_command_uses(command, option) ||
           (command == CLI_STUDY && strcmp(option->group, "resampling") == 0);
}

typedef struct parser {
    modsel_context *context;
    cli_console *console;
    cli_arguments *arguments;
    FILE *command_line; /* as the report shows it */
} parser;

/* Appends a word as a POSIX shell would need it typed. */
static void append_quoted(parser *self, const char *word)
{
    bool plain = *word != '\0';
    for (const char *next = word; *next; next++)
        plain = plain && (strchr(LETTERS, *next) || strchr("0123456789_-+=.,/:@%", *next));
    fputs(plain ? " " : " '", self->command_line);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\'", self->command_line);
        fputc(*word, self->command_line);
    }
    fputs(plain ? "" : "'", self->command_line);
}

static const modsel_option *find_option(const char *name, bool by_prefix)
{
    const modsel_option *option;
    for (size_t i = 0; (option = cli_option_at(i)); i++)
        if (by_prefix ? !strncmp(option->name, name, strlen(name)) : !strcmp(option->name, name))
            break;
    return option;
}

static int fail_unknown_option(parser *self, const char *name)
{
    const modsel_option *longer = strlen(name) > 2 ? find_option(name, true) : NULL;
    if (longer)
        return cli_fail(self->console, CLI_USAGE, "unknown option --%s; did you mean --%s?", name,
                        longer->name);
    modsel_context_set(self->context, name, NULL);
    return cli_fail(self->console, CLI_USAGE, "%s", modsel_context_error(self->context));
}

static int set_option(parser *self, const modsel_option *option, const char *value)
{
    cli_arguments *arguments = self->arguments;
    const char *name = option->name;
    const struct {
        const char *name;
        const char **field;
    } kept[] = {{"format", &arguments->format},
                {"data", &arguments->data},
                {"test", &arguments->test},
                {"checkpoint", &arguments->checkpoint},
                {"report", &arguments->report},
                {"plots", &arguments->plots},
                {"path", &arguments->path},
                {"save", &arguments->save},
                {"covariance", &arguments->covariance}};
    if (option->value && (!value || !*value))
        return cli_fail(self->console, CLI_USAGE, "--%s needs a value: --%s %s", name, name,
                        option->value);
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        if (strcmp(kept[i].name, name) == 0)
            *kept[i].field = value;
    if (strcmp(name, "models") == 0)
        arguments->model_files.items[arguments->model_files.count++] = value;
    if (!option->value && value && !among("true|false", value))
        return cli_fail(self->console, CLI_USAGE, "--%s takes true or false, not '%s'", name,
                        value);
    if (strcmp(name, "quiet") == 0)
        self->console->quiet = !value || strcmp(value, "false") != 0;
    if (strcmp(name, "format") == 0 && !among(FORMATS, value))
        return cli_fail(self->console, CLI_USAGE, "--format takes %s, not '%s'", FORMATS, value);
    for (size_t i = 0; i < OWN_COUNT; i++)
        if (option == &OWN_OPTIONS[i])
            return CLI_SUCCESS;
    if (modsel_context_set(self->context, name, value) != MODSEL_OK)
        return cli_fail(self->console, CLI_USAGE, "%s", modsel_context_error(self->context));
    return CLI_SUCCESS;
}

/* Takes the option at `words[0]`, and says how many words it used. */
static int parse_option(parser *self, char **words, int *used)
{
    char name[64] = "response";
    const char *value = strchr(words[0], '=');
    if (strcmp(words[0], "-y") != 0)
        snprintf(name, sizeof name, "%.*s", (int)strcspn(words[0] + 2, "="), words[0] + 2);
    for (char *next = name; (next = strchr(next, '_'));)
        *next = '-';
    const modsel_option *option = find_option(name, false);
    if (!option)
        return fail_unknown_option(self, name);
    cli_command command = self->arguments->command;
    if (!command_takes(command, option))
        return cli_fail(self->console, CLI_USAGE, "%s does not take --%s; see modsel %s --help",
                        cli_command_name(command), name, cli_command_name(command));
    if (value) {
        value++;
    } else if (option->value && words[1] && strncmp(words[1], "--", 2) != 0) {
        value = words[1];
        *used = 2;
    }
    /* The same run gives the same bytes on any number of threads, its report included. */
    for (int i = 0; i < *used && strcmp(name, "threads") != 0; i++)
        append_quoted(self, words[i]);
    return set_option(self, option, value);
}

static int parse_words(parser *self, char **words)
{
    cli_list *operands = &self->arguments->operands;
    bool options_ended = false;
    for (int used, status; *words; words += used) {
        const char *word = *words;
        bool dashed = !options_ended && word[0] == '-' && word[1] != '\0';
        used = 1;
        if (dashed && strcmp(word, "--") == 0) {
            options_ended = true;
            append_quoted(self, word);
        } else if (dashed && (word[1] == '-' || strcmp(word, "-y") == 0)) {
            status = parse_option(self, words, &used);
            if (status != CLI_SUCCESS)
                return status;
        } else if (dashed && word[1 + strspn(word + 1, LETTERS)] == '\0') {
            return cli_fail(self->console, CLI_USAGE,
                            "unknown option %s; if it is a model, put -- before it", word);
        } else {
            operands->items[operands->count++] = word;
            append_quoted(self, word);
        }
    }
    return CLI_SUCCESS;
}

static int assign_operands(cli_console *console, cli_arguments *arguments)
{
    cli_command command = arguments->command;
    cli_list operands = arguments->operands;
    size_t file_count = command == CLI_STUDY ? 0 : command == CLI_PREDICT ? 2 : 1;
    if (command == CLI_PREDICT && operands.count != 2)
        return cli_fail(console, CLI_USAGE,
                        "predict takes a saved model and a table: modsel predict SAVED DATA");
    if (operands.count < file_count)
        return cli_fail(console, CLI_USAGE, "%s needs a data file; see modsel %s --help",
                        cli_command_name(command), cli_command_name(command));
    arguments->saved = command == CLI_PREDICT ? operands.items[0] : NULL;
    arguments->data = file_count ? operands.items[file_count - 1] : arguments->data;
    arguments->models = (cli_list){operands.items + file_count, operands.count - file_count};

    size_t model_count = arguments->models.count + arguments->model_files.count;
    if (command == CLI_FIT && model_count != 1)
        return cli_fail(console, CLI_USAGE,
                        "fit takes one model, in quotes, as in: modsel fit DATA 'y = a*x^b'%s",
                        model_count ? "; to compare several, use rank" : "");
    if (command == CLI_STUDY && model_count == 0)
        return cli_fail(console, CLI_USAGE, "study needs a model; see modsel study --help");
    return CLI_SUCCESS;
}

/* Finds the command, and --help or --version anywhere. */
static void find_command(char **words, cli_arguments *arguments)
{
    arguments->wants_help = words[0] && strcmp(words[0], "help") == 0;
    const char *command = words[0] ? words[arguments->wants_help] : NULL;
    arguments->command = CLI_RANK;
    while (arguments->command != CLI_NO_COMMAND &&
           (!command || strcmp(command, cli_command_name(arguments->command)) != 0))
        arguments->command++;
    for (; *words && strcmp(*words, "--") != 0; words++) {
        arguments->wants_help = arguments->wants_help || among("--help|-h", *words);
        arguments->wants_version = arguments->wants_version || among("--version", *words);
    }
}

int cli_parse(int argc, char **argv, modsel_context *context, cli_console *console,
              cli_arguments *arguments)
{
    *arguments = (cli_arguments){.format = "table"};
    find_command(argv + (argc > 0), arguments);
    if (arguments->wants_help || arguments->wants_version)
        return CLI_SUCCESS;
    if (arguments->command == CLI_NO_COMMAND)
        return cli_fail(console, CLI_USAGE,
                        "start with rank, fit, predict, split or study%s%s%s; see modsel --help",
                        argc > 1 ? ", not '" : "", argc > 1 ? argv[1] : "", argc > 1 ? "'" : "");

    char *command_line = NULL;
    size_t size;
    arguments->operands.items = calloc((size_t)argc, sizeof(char *));
    arguments->model_files.items = calloc((size_t)argc, sizeof(char *));
    parser self = {context, console, arguments, NULL};
    if (!arguments->operands.items || !arguments->model_files.items ||
        !(self.command_line = open_memstream(&command_line, &size)))
        return cli_fail(console, CLI_FAILURE, "out of memory");
    fprintf(self.command_line, "modsel %s", argv[1]);
    int status = parse_words(&self, argv + 2);
    bool recorded = fclose(self.command_line) == 0 &&
                    modsel_context_set(context, "command", command_line) == MODSEL_OK;
    free(command_line);
    if (status != CLI_SUCCESS)
        return status;
    return recorded ? assign_operands(console, arguments)
                    : cli_fail(console, CLI_FAILURE, "out of memory");
}

void cli_arguments_free(cli_arguments *arguments)
{
    free((void *)arguments->operands.items);
    free((void *)arguments->model_files.items);
}
