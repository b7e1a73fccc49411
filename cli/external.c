/* The command gets a private folder with the two tables, no standard input, and a process group of
 * its own, so that all that it starts can be stopped with it. */
#include "external.h"

#include "external_tables.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

enum {
    PATH_SIZE = PATH_MAX + 32,
    ERROR_TAIL = 1200, /* bytes of standard error output that a message keeps */
    CAUSE_SIZE = 400,
    MAX_OPEN_FOLDERS = 16,     /* descriptors that nftw() may use; deeper trees are only slower */
    GRACE_MILLISECONDS = 1000, /* between asking a command to stop and killing it */
    MAX_SLEEP_MILLISECONDS = 16
};

static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
enum { STOP_SIGNAL_COUNT = sizeof STOP_SIGNALS / sizeof *STOP_SIGNALS };

/* The library never runs two learners at once, so one of these is enough. */
static atomic_int caught_signal;

typedef struct invocation {
    const char *command;
    char folder[PATH_MAX];
    char train[PATH_SIZE];
    char test[PATH_SIZE];
    char output[PATH_SIZE];
    char errors[PATH_SIZE];
    char cause[CAUSE_SIZE];
} invocation;

static void catch_signal(int number)
{
    caught_signal = number;
}

static void defer_signals(struct sigaction *previous)
{
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    caught_signal = 0;
    for (int i = 0; i < STOP_SIGNAL_COUNT; i++) {
        sigaction(STOP_SIGNALS[i], NULL, &previous[i]);
        if (previous[i].sa_handler != SIG_IGN)
            sigaction(STOP_SIGNALS[i], &action, NULL);
    }
}

static void restore_signals(const struct sigaction *previous)
{
    for (int i = 0; i < STOP_SIGNAL_COUNT; i++)
        sigaction(STOP_SIGNALS[i], &previous[i], NULL);
    if (caught_signal)
        raise(caught_signal);
}

__attribute__((format(printf, 2, 3))) static bool fail(invocation *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->cause, sizeof run->cause, format, arguments);
    va_end(arguments);
    return false;
}

static bool fail_system(invocation *run, const char *action, const char *object, int error)
{
    char reason[128] = "";
    strerror_r(error, reason, sizeof reason);
    return fail(run, "cannot %s %.200s: %s", action, object, reason);
}

static bool make_folder(invocation *run)
{
    const char *parent = getenv("TMPDIR"); /* NOLINT(concurrency-mt-unsafe): nothing sets any */
    parent = parent && parent[0] ? parent : "/tmp";
    char resolved[PATH_MAX]; /* absolute, since the command may change its directory */
    if (!realpath(parent, resolved))
        return fail_system(run, "use the temporary folder", parent, errno);
    snprintf(run->folder, sizeof run->folder, "%.*s/modsel-XXXXXX", PATH_MAX - 16, resolved);
    if (!mkdtemp(run->folder))
        return fail_system(run, "make a folder in", parent, errno);
    snprintf(run->train, PATH_SIZE, "%s/train.csv", run->folder);
    snprintf(run->test, PATH_SIZE, "%s/test.csv", run->folder);
    snprintf(run->output, PATH_SIZE, "%s/output", run->folder);
    snprintf(run->errors, PATH_SIZE, "%s/errors", run->folder);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static bool write_table(invocation *run, const char *path, const modsel_table *table)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return fail_system(run, "write", path, errno);
    cli_write_csv(table, file);
    bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) || fail_system(run, "write", path, errno);
}

static int spawn(const invocation *run, char **environment, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int error = posix_spawn_file_actions_init(&files);
    if (error)
        return error;
    error = posix_spawnattr_init(&attributes);
    if (!error) {
        const int create = O_WRONLY | O_CREAT;
        char *arguments[] = {"sh", "-c", "--", (char *)run->command, NULL};
        if (posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
            posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, run->output, create, 0600) ||
            posix_spawn_file_actions_addopen(&files, STDERR_FILENO, run->errors, create, 0600) ||
            posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP))
            error = ENOMEM;
        else
            error = posix_spawn(child, "/bin/sh", &files, &attributes, arguments, environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static bool start(invocation *run, const char *response, pid_t *child)
{
    const char *const names[] = {"MODSEL_TRAIN=", "MODSEL_TEST=", "MODSEL_RESPONSE="};
    const char *const values[] = {run->train, run->test, response};
    enum { OWN = sizeof names / sizeof *names };
    size_t inherited = 0, count = 0;
    while (environ[inherited])
        inherited++;
    char **environment = calloc(inherited + OWN + 1, sizeof *environment);
    if (!environment)
        return fail_system(run, "run", "the command", ENOMEM);
    for (; count < OWN; count++) {
        size_t size = strlen(names[count]) + strlen(values[count]) + 1;
        environment[count] = malloc(size);
        if (!environment[count])
            break;
        snprintf(environment[count], size, "%s%s", names[count], values[count]);
    }
    int error = count < OWN ? ENOMEM : 0;
    for (size_t i = 0; i < inherited && !error; i++) {
        bool replaced = false;
        for (size_t own = 0; own < OWN; own++)
            replaced = replaced || strncmp(environ[i], names[own], strlen(names[own])) == 0;
        if (!replaced)
            environment[count++] = environ[i];
    }
    error = error ? error : spawn(run, environment, child);
    for (size_t own = 0; own < OWN; own++)
        free(environment[own]);
    free(environment);
    return !error || fail_system(run, "run", "the command", error);
}

/* A signal may be handled on any thread, so this polls for one between sleeps. */
static bool wait_for_child(invocation *run, pid_t child)
{
    siginfo_t end = {0};
    long delay = 1, waited_since_signal = -1;
    while (!end.si_pid) {
        /* The child stays unreaped, so its number cannot pass to another group meanwhile. */
        if (waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 && errno != EINTR)
            return fail_system(run, "wait for", "the command", errno);
        if (caught_signal && waited_since_signal < 0)
            kill(-child, caught_signal);
        if (caught_signal)
            waited_since_signal += delay + 1;
        if (caught_signal && (end.si_pid || waited_since_signal > GRACE_MILLISECONDS))
            kill(-child, SIGKILL);
        if (!end.si_pid)
            nanosleep(&(struct timespec){0, delay * 1000000}, NULL);
        delay += delay < MAX_SLEEP_MILLISECONDS;
    }
    waitpid(child, NULL, 0);
    if (end.si_code != CLD_EXITED)
        return fail(run, "the command was ended by signal %d", end.si_status);
    return end.si_status == 0 || fail(run, "the command exited with status %d", end.si_status);
}

static bool read_output(invocation *run, const modsel_table *train, const char *response,
                        size_t count, double *predictions)
{
    size_t column = modsel_table_find(train, response), classes = 0;
    while (modsel_table_level(train, column, classes))
        classes++;
    FILE *file = fopen(run->output, "r");
    if (!file)
        return fail_system(run, "read", run->output, errno);
    bool read = classes > 2
                    ? cli_read_probabilities(file, train, column, classes, count, predictions,
                                             run->cause, sizeof run->cause)
                    : cli_read_predictions(file, count, predictions, run->cause, sizeof run->cause);
    fclose(file);
    return read;
}

/* Quotes the end of standard error, which is where a traceback names the cause. */
static void format_failure(const invocation *run, char *message, size_t message_size)
{
    char tail[ERROR_TAIL + 1];
    size_t size = 0;
    bool is_cut = false;
    FILE *file = run->errors[0] ? fopen(run->errors, "r") : NULL;
    if (file) {
        is_cut = fseek(file, -ERROR_TAIL, SEEK_END) == 0;
        size = fread(tail, 1, ERROR_TAIL, file);
        fclose(file);
    }
    while (size > 0 && (unsigned char)tail[size - 1] <= ' ')
        size--;
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)tail[i] < ' ' && tail[i] != '\n')
            tail[i] = ' ';
    tail[size] = '\0';
    snprintf(message, message_size, "%s%s%s%s", run->cause, size ? ": " : "", is_cut ? "..." : "",
             tail);
}

int cli_run_external(void *user, const modsel_table *train, const char *response,
                     const modsel_table *test, double *predictions, char *message,
                     size_t message_size)
{
    invocation run = {.command = user};
    struct sigaction previous[STOP_SIGNAL_COUNT];
    defer_signals(previous);
    pid_t child = 0;
    bool has_folder = make_folder(&run);
    bool done = has_folder && write_table(&run, run.train, train) &&
                write_table(&run, run.test, test) && start(&run, response, &child) &&
                wait_for_child(&run, child) &&
                read_output(&run, train, response, modsel_table_rows(test), predictions);
    if (!done)
        format_failure(&run, message, message_size);
    if (has_folder) /* Symbolic links that the command left are removed, not followed. */
                    /* NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe without FTW_CHDIR */
        nftw(run.folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    restore_signals(previous);
    return !done;
}
