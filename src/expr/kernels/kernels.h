/* Vectorised loops over a block of rows, in one set for each instruction set. */
#pragma once

#include "expr/expr.h"

/* Kernels work on whole vectors, so every buffer is padded to a multiple of this many doubles. */
enum { MS_LANES = 8 };

/* Operation codes that a tape uses in addition to those of ms_op. */
enum {
    MS_CODE_POW_BY_LOG = MS_OP_COUNT, /* a^b, given log|a| in c */
    MS_CODE_UNIT_VOIGT,               /* voigt(a, 1 - b, b) */
    MS_CODE_COUNT
};

typedef struct ms_operand {
    uint32_t slot;
    int32_t mask; /* ANDed with the row index: all ones, or 0 to broadcast one vector */
} ms_operand;

typedef struct ms_instruction ms_instruction;
typedef void (*ms_kernel)(const ms_instruction *instruction, double *const *slots, size_t count);

/* A forward kernel computes out = op(a, b). A reverse kernel stores in `out`, or adds to it, the
 * adjoint times the partial derivative of `value`, and takes zero times anything to be zero. */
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
    ms_kernel reverse[2]; /* the reverse kernel for each operand; NULL if that derivative is zero */
} ms_op_kernels;

typedef struct ms_kernels {
    const char *name;
    size_t width;
    ms_op_kernels ops[MS_CODE_COUNT];
    /* Writes y - values, padded to whole vectors with zeros, and returns its sum of squares. */
    double (*residuals)(size_t count, const double *y, const double *values, double *residuals);
    /* These three take columns of `count` rows, a multiple of `width`. */
    double (*dot)(size_t count, const double *x, const double *y);
    /* Adds the columns' products to `gram[j * size + i]` for i <= j. */
    void (*gram)(size_t count, size_t size, const double *const *columns, double *gram);
    /* Updates the triangular QR factor `r[j * size + i]` with these rows, by Householder
     * reflections. The columns are overwritten. */
    void (*qr_update)(size_t count, size_t size, double *const *columns, double *r);
    /* Factors a symmetric matrix plus `diagonal` as U' D U, raising pivots to `min_pivot`. Each row
     * of `matrix` ends with a right-hand side, and one vector past its end may be read. `rows` gets
     * the rows of U, padded to whole vectors, and `inverses` the reciprocals of D. */
    void (*ldl_factor)(size_t size, const double *matrix, const double *diagonal, double min_pivot,
                       double *rows, double *inverses);
} ms_kernels;

extern const ms_kernels ms_kernels_portable, ms_kernels_avx2, ms_kernels_avx512;

/* Returns the sets that this processor supports, fastest first, and NULL past the last. */
const ms_kernels *ms_kernels_at(size_t index);

/* Computes out = op(x) for a unary operator and any `count`. `out` may be `x`. */
void ms_kernels_map(ms_op op, size_t count, const double *x, double *out);

/* Evaluates an operator that has a kernel at one point. A unary operator ignores `b`. */
double ms_kernels_apply(const ms_kernels *kernels, ms_op op, double a, double b);

/* Does the same for a function of three arguments. */
double ms_apply_ternary(ms_op op, double a, double b, double c);

static inline size_t ms_round_up(size_t count, size_t multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}
