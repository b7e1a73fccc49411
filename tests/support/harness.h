/* What every unit test starts from: cmocka, a task, an arena, and assertions on doubles. */
#pragma once

#include "base/random.h"
#include "likelihood/data.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

typedef struct harness {
    ms_options options; /* the defaults, with one thread */
    ms_runtime runtime;
    ms_task task;
    ms_arena arena;
} harness;

int harness_set_up(void **state);
int harness_tear_down(void **state);

/* A test whose `*state` is a fresh harness. */
#define harness_test(test) cmocka_unit_test_setup_teardown(test, harness_set_up, harness_tear_down)

void harness_set(harness *h, const char *option, const char *value);

/* Zeroed doubles that last as long as the test. */
double *harness_doubles(harness *h, size_t count);

/* A table that borrows `count` columns of numbers. */
ms_table *harness_table(harness *h, size_t rows, size_t count, const char *const *names,
                        const double *const *values);

/* All the table's rows, with the family's canonical link and nothing else set. */
ms_data harness_data(const ms_table *table, size_t response, const ms_family *family);

void check_near(double found, double wanted, double tolerance, const char *text, const char *file,
                int line);
void check_ok(const harness *h, ms_status status, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* cmocka's own assert_float_equal() is single precision. */
#define assert_near(found, wanted, tolerance)                                                      \
    check_near(found, wanted, tolerance, #found, __FILE__, __LINE__)
#define assert_relative(found, wanted, tolerance)                                                  \
    check_near(found, wanted, fabs((double)(wanted)) * (tolerance), #found, __FILE__, __LINE__)
#define assert_ok(h, call) check_ok(h, call, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
