/* The loops over a block of rows, in one set for each kind of processor. */
#pragma once

#include "expr/expr.h"

/* Kernels work on whole vectors, so every buffer has room for a multiple of this many doubles. */
enum { MS_LANES = 8 };

/* What a tape needs beyond the operators of a tree. */
enum {
    MS_CODE_POW_BY_LOG = MS_OP_COUNT, /* a^b, with log|a| at hand in c */
    MS_CODE_COUNT
};

typedef struct ms_operand {
    uint32_t slot;
    int32_t mask; /* on the row: all ones, or 0 for one vector that stands for every row */
} ms_operand;

typedef struct ms_instruction ms_instruction;
typedef void (*ms_kernel)(const ms_instruction *instruction, double *const *slots, size_t count);

/* Forward: out = op(a, b). Backward: out = adjoint * (the derivative of `value` by a or by b), or
 * += where `adds`. There, zero times anything is zero. */
struct ms_instruction {
    ms_kernel kernel;
    ms_operand a, b, c;
    uint32_t value;
    uint32_t adjoint;
    uint32_t out;
    bool adds;
};

typedef struct ms_op_kernels {
    ms_kernel value;
    ms_kernel by[2]; /* NULL where the derivative by that operand is zero wherever it exists */
} ms_op_kernels;

typedef struct ms_kernels {
    const char *name;
    size_t width;
    ms_op_kernels ops[MS_CODE_COUNT];
    /* Writes y - values, filled up to whole vectors with zeros, and returns its sum of squares. */
    double (*misses)(size_t count, const double *y, const double *values, double *residuals);
    /* These three take columns of `count` rows, a multiple of `width`. */
    double (*dot)(size_t count, const double *x, const double *y);
    /* Adds the columns' products to `gram[j * size + i]` for i <= j. */
    void (*gram)(size_t count, size_t size, const double *const *columns, double *gram);
    /* Householder reflections that fold the rows into the upper triangle `r[j * size + i]`.
     * Destroys the columns. */
    void (*fold)(size_t count, size_t size, double *const *columns, double *r);
    /* Factors a symmetric matrix plus `diagonal` as U' D U, raising pivots to `least`. Each row of
     * `matrix` has one more entry, which is carried along, and a vector past its end may be read.
     * `rows` gets those of U, each filled up to whole vectors; `inverses` gets those of D. */
    void (*eliminate)(size_t size, const double *matrix, const double *diagonal, double least,
                      double *rows, double *inverses);
} ms_kernels;

extern const ms_kernels ms_kernels_portable, ms_kernels_avx2, ms_kernels_avx512;

/* The sets that this processor runs, the fastest first; NULL past the last. */
const ms_kernels *ms_kernels_at(size_t index);

/* out = op(x) for a function of one operand, by the fastest kernels, on any count of values. `out`
 * may be `x`. */
void ms_kernels_map(ms_op op, size_t count, const double *x, double *out);

/* One value of an operator that has a kernel. A function of one operand ignores `b`. */
double ms_kernels_apply(const ms_kernels *kernels, ms_op op, double a, double b);

static inline size_t ms_round_up(size_t count, size_t multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}
