/* Writing the tables that an external command reads, and parsing the predictions that it prints. */
#pragma once

#include <modsel/modsel.h>
#include <stdbool.h>
#include <stdio.h>

/* Comma-separated, with a header; numbers read back to the bit. */
void cli_write_csv(const modsel_table *table, FILE *file);

/* Exactly `count` finite numbers, one a line; blank lines are skipped. Otherwise writes `cause`. */
bool cli_read_predictions(FILE *file, size_t count, double *predictions, char *cause,
                          size_t cause_size);
