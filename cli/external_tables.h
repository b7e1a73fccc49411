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

/* Reads a CSV file whose header names some of the `class_count` levels of the table's `column`, and
 * whose `count` other lines hold their probabilities. A class that it does not name gets 0. */
bool cli_read_probabilities(FILE *file, const modsel_table *table, size_t column,
                            size_t class_count, size_t count, double *probabilities, char *cause,
                            size_t cause_size);
