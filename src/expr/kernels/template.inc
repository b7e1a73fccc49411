/* Generates one set of kernels. The including file defines KERNELS, KERNELS_NAME, WIDTH and the
 * operations MATH, POW, SQRT, FLOOR, ROUND, MULTIPLY_ADD, NARROW (sum to two lanes) and ALL. */
#include "expr/kernels/vector.inc"

#include "expr/kernels/algebra.inc"
#include "expr/kernels/operators.inc"

/* The compiler drops the loads that `result` does not use. */
#define ONE_VECTOR(i, a_value, b_value, result)                                                    \
    {                                                                                              \
        vector a = (a_value), b = (b_value), c = load(cs + ((i)&c_mask));                          \
        vector v = load(values + (i)), adjoint = load(adjoints + (i)), old = load(out + (i));      \
        (void)a, (void)b, (void)c, (void)v, (void)adjoint, (void)old;                              \
        store(out + (i), result);                                                                  \
    }

#define FOR_EACH_VECTOR(result)                                                                    \
    for (size_t i = 0; i < count; i += WIDTH)                                                      \
    ONE_VECTOR(i, load(as + (i & a_mask)), load(bs + (i & b_mask)), result)

#define UNROLLED(a_value, b_value, result)                                                         \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i += WIDTH)                              \
        ONE_VECTOR(i, a_value, b_value, result)

/* Sums and products are unrolled, since the loop would cost as much as the arithmetic. */
#define FOR_EACH_VECTOR_UNROLLED(result)                                                           \
    {                                                                                              \
        vector broadcast_a = load(as), broadcast_b = load(bs);                                     \
        if (a_mask && b_mask)                                                                      \
            UNROLLED(load(as + i), load(bs + i), result)                                           \
        else if (a_mask)                                                                           \
            UNROLLED(load(as + i), broadcast_b, result)                                            \
        else if (b_mask)                                                                           \
            UNROLLED(broadcast_a, load(bs + i), result)                                            \
        else                                                                                       \
            UNROLLED(broadcast_a, broadcast_b, result)                                             \
    }

#define KERNEL(name, loops)                                                                        \
    static void name(const ms_instruction *step, double *const *slots, size_t count)               \
    {                                                                                              \
        const double *as = slots[step->a.slot], *bs = slots[step->b.slot];                         \
        const double *cs = slots[step->c.slot];                                                    \
        const double *values = slots[step->value], *adjoints = slots[step->adjoint];               \
        size_t a_mask = (size_t)step->a.mask, b_mask = (size_t)step->b.mask;                       \
        size_t c_mask = (size_t)step->c.mask;                                                      \
        double *out = slots[step->out];                                                            \
        loops                                                                                      \
    }

#define FORWARD_IN(loop, name, result) KERNEL(name, loop(result))
#define BACKWARD_IN(loop, name, contribution)                                                      \
    KERNEL(name, if (step->adds) loop(old + (contribution)) else loop(contribution))
#define FORWARD(name, result) FORWARD_IN(FOR_EACH_VECTOR, name, result)
#define BACKWARD(name, derivative)                                                                 \
    BACKWARD_IN(FOR_EACH_VECTOR, name, chain_product(adjoint, derivative))

#define DEFINE_STEP(op, result) FORWARD(value_##op, result)
#define DEFINE_UNARY(op, result, by_a) FORWARD(value_##op, result) BACKWARD(by_a_##op, by_a)
#define DEFINE_BINARY(op, result, by_a, by_b)                                                      \
    FORWARD(value_##op, result) BACKWARD(by_a_##op, by_a) BACKWARD(by_b_##op, by_b)
#define DEFINE_ARITHMETIC(op, result, to_a, to_b)                                                  \
    FORWARD_IN(FOR_EACH_VECTOR_UNROLLED, value_##op, result)                                       \
    BACKWARD_IN(FOR_EACH_VECTOR_UNROLLED, by_a_##op, to_a)                                         \
    BACKWARD_IN(FOR_EACH_VECTOR_UNROLLED, by_b_##op, to_b)

// clang-format off
STEP_OPERATORS(DEFINE_STEP)
UNARY_OPERATORS(DEFINE_UNARY)
BINARY_OPERATORS(DEFINE_BINARY)
ARITHMETIC_OPERATORS(DEFINE_ARITHMETIC)
FORWARD(value_COND, keep_if(a > 0, b) + nan_or_zero(a))
BACKWARD(by_b_COND, keep_if(a > 0, splat(1)))
DEFINE_BINARY(UNIT_VOIGT, each_lane_of_two(unit_voigt, a, b),
              each_lane_of_two(unit_voigt_by_x, a, b), each_lane_of_two(unit_voigt_by_gamma, a, b))
FORWARD(value_POW_BY_LOG, pow_by_log(a, b, c))
BACKWARD(by_b_POW_BY_LOG, pow_by_exponent(a, c, v))

#define LIST_STEP(op, ...) [MS_OP_##op] = {value_##op, {NULL, NULL}},
#define LIST_UNARY(op, ...) [MS_OP_##op] = {value_##op, {by_a_##op, NULL}},
#define LIST_BINARY(op, ...) [MS_OP_##op] = {value_##op, {by_a_##op, by_b_##op}},

/* powabs, ifelse and voigt have no kernels, because the tape compiles them to other steps. */
const ms_kernels KERNELS = {
    .name = KERNELS_NAME,
    .width = WIDTH,
    .ops = {
        STEP_OPERATORS(LIST_STEP)
        UNARY_OPERATORS(LIST_UNARY)
        BINARY_OPERATORS(LIST_BINARY)
        ARITHMETIC_OPERATORS(LIST_BINARY)
        [MS_OP_COND] = {value_COND, {NULL, by_b_COND}},
        [MS_OP_PAIR] = {value_ADD, {by_a_ADD, by_b_ADD}}, /* for a subtree evaluated alone */
        [MS_CODE_UNIT_VOIGT] = {value_UNIT_VOIGT, {by_a_UNIT_VOIGT, by_b_UNIT_VOIGT}},
        [MS_CODE_POW_BY_LOG] = {value_POW_BY_LOG, {by_a_POW, by_b_POW_BY_LOG}},
    },
    .residuals = compute_residuals,
    .dot = dot,
    .gram = gram,
    .qr_update = qr_update,
    .ldl_factor = ldl_factor,
};
// clang-format on
