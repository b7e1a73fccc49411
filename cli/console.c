#include "console.h"

#include "cli.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, INTERRUPTS_TO_ABORT = 4, MESSAGE_SIZE = 4096 };

/* Seconds before a bar appears, and before a stage's rate is steady enough to extrapolate. */
static const double BAR_DELAY = 0.5;
static const double ESTIMATE_DELAY = 1.5;
static const double MAX_ESTIMATE = 1e8; /* seconds; an estimate of years is meaningless */

static atomic_int interrupt_count;

static void on_signal(int number)
{
    if (number == SIGINT && atomic_fetch_add(&interrupt_count, 1) + 1 >= INTERRUPTS_TO_ABORT)
        _exit(CLI_INTERRUPTED);
}

/* A handler, unlike SIG_IGN, is not inherited by the commands of `external`. */
static void install_handler(int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

bool cli_take_interrupt(cli_console *console)
{
    if (console->interrupts_handled == interrupt_count)
        return false;
    console->interrupts_handled++;
    return true;
}

bool cli_was_interrupted(void)
{
    return interrupt_count > 0;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void draw_bar(cli_console *console, double elapsed)
{
    char bar[BAR_WIDTH + 1] = "";
    char estimate[32] = "";
    double done = console->done < 1 ? console->done : 1;
    console->shows_bar = true;
    if (!(done > 0)) {
        fprintf(stderr, "\r%.40s, %.0f s\033[K", console->stage, elapsed);
        return;
    }
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 0.5 < done * BAR_WIDTH ? '#' : '.';
    /* The estimate dates from the last advance, and is withdrawn if the next is long overdue. */
    double waited = console->stage_started + elapsed - console->advanced,
           measured = elapsed - waited;
    double remaining = waited > measured ? 0 : measured * (1 - done) / done - waited;
    double unit = remaining < 100 ? 1 : remaining < 6000 ? 60 : 3600;
    if (elapsed > ESTIMATE_DELAY && remaining > 0.5 && remaining < MAX_ESTIMATE)
        snprintf(estimate, sizeof estimate, ", about %.0f %s left", remaining / unit,
                 unit == 1    ? "s"
                 : unit == 60 ? "min"
                              : "h");
    fprintf(stderr, "\r%.26s [%s] %d%%%s\033[K", console->stage, bar, (int)(100 * done), estimate);
}

static int on_progress(void *user, const char *stage, double done)
{
    cli_console *console = user;
    if (console->is_terminal && !console->quiet && !console->silent) {
        double now = seconds();
        if (stage != console->stage || done < console->done)
            console->stage_started = now;
        if (stage != console->stage || done != console->done)
            console->advanced = now;
        console->stage = stage;
        console->done = done;
        if (now - console->opened > BAR_DELAY)
            draw_bar(console, now - console->stage_started);
    }
    return cli_take_interrupt(console);
}

void cli_console_clear(cli_console *console)
{
    if (console->shows_bar)
        fputs("\r\033[K", stderr);
    console->shows_bar = false;
}

/* Messages quote users' files, whose control characters must not reach a terminal. */
static void print_message(cli_console *console, const char *label, const char *message)
{
    char safe[MESSAGE_SIZE];
    size_t size = 0;
    for (const unsigned char *next = (const unsigned char *)message;
         *next && size + 1 < sizeof safe; next++) {
        bool high_control = next[0] == 0xC2 && next[1] >= 0x80 && next[1] < 0xA0;
        bool control = (*next < ' ' && *next != '\n' && *next != '\t') || *next == 0x7F;
        next += high_control;
        safe[size++] = control || high_control ? '?' : (char)*next;
    }
    safe[size] = '\0';
    cli_console_clear(console);
    fprintf(stderr, "%s: %s\n", label, safe);
}

static void on_note(void *user, const char *message)
{
    cli_console *console = user;
    if (!console->quiet && !console->silent)
        print_message(console, "note", message);
}

int cli_fail(cli_console *console, int exit_status, const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!console->silent)
        print_message(console, "modsel", message);
    return exit_status;
}

void cli_console_open(cli_console *console, modsel_context *context)
{
    console->is_terminal = isatty(STDERR_FILENO);
    console->opened = seconds();
    install_handler(SIGINT);
    /* A closed pipe or a file-size limit then fails the write, and the program can tidy up. */
    install_handler(SIGPIPE);
    install_handler(SIGXFSZ);
    modsel_context_on_progress(context, on_progress, console);
    modsel_context_on_note(context, on_note, console);
}
