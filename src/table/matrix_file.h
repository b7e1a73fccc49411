/* Reading a square matrix from plain rows of numbers. */
#pragma once

#include "numeric/matrix.h"

/* Numbers are separated by blanks, commas or semicolons, and `#` starts a comment line. A comma is
 * the decimal mark in a line that has a semicolon, or if --decimal says so. */
ms_status ms_square_matrix_read(ms_task *task, const char *path, size_t max_rows, ms_arena *arena,
                                ms_matrix *matrix);
