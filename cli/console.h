/* Standard error and signals: notes, errors, the progress bar and Ctrl-C. */
#pragma once

#include <modsel/modsel.h>
#include <stdbool.h>

typedef struct cli_console {
    bool silent; /* not even errors */
    bool quiet;  /* no notes or progress */
    bool is_terminal;
    bool shows_bar;
    int interrupts_handled;
    double opened;
    const char *stage;
    double stage_started;
    double done;
    double advanced; /* when `done` last changed */
} cli_console;

/* Takes over Ctrl-C, and the context's notes and progress. */
void cli_console_open(cli_console *console, modsel_context *context);

/* Erases the progress bar. */
void cli_console_clear(cli_console *console);

/* Prints an error, and returns `exit_status`. */
int cli_fail(cli_console *console, int exit_status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* True once for each press of Ctrl-C. */
bool cli_take_interrupt(cli_console *console);

bool cli_was_interrupted(void);
