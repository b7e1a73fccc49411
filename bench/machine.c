/* What one core of this machine can do at best, as JSON. */
#include "expr/kernels/kernels.h"
#include "numeric/matrix.h"

#include <math.h>
#include <stdio.h>

enum { TRIES = 5, SIDE = 1000, IN_CACHE = 512, ROUNDS = 20000, PAST_CACHE = 40 * 1000 * 1000 };

static void multiply(double *values)
{
    ms_matrix a = {values, SIDE, SIDE, SIDE}, product = {values + SIDE * SIDE, SIDE, SIDE, SIDE};
    ms_matrix_multiply(1, a, MS_PLAIN, a, MS_PLAIN, 0, product);
}

static void read_memory(double *values)
{
    values[0] = ms_dot(PAST_CACHE / 2, values, values + PAST_CACHE / 2) > 0;
}

static void exponentiate(double *values)
{
    for (int round = 0; round < ROUNDS; round++)
        ms_kernels_map(MS_OP_EXP, IN_CACHE, values, values + IN_CACHE);
}

static double least_seconds(void (*work)(double *), double *values)
{
    double least = INFINITY;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        double start = ms_seconds();
        work(values);
        least = fmin(least, ms_seconds() - start);
    }
    return least;
}

int main(void)
{
    MS_SCRATCH(scratch);
    double *values = ms_arena_alloc(&scratch, PAST_CACHE, sizeof *values);
    if (!values)
        return 1;
    for (size_t i = 0; i < PAST_CACHE; i++)
        values[i] = 1 / (double)(i % 97 + 1);
    printf("{\"flops\": %g, ", 2.0 * SIDE * SIDE * SIDE / least_seconds(multiply, values));
    printf("\"bytes\": %g, ",
           sizeof *values * (double)PAST_CACHE / least_seconds(read_memory, values));
    printf("\"exponentials\": %g}\n",
           (double)ROUNDS * IN_CACHE / least_seconds(exponentiate, values));
    return 0;
}
