/* Each operator's value and derivatives, as expressions in its operands a and b and its value v. */

#define GPLEARN_GUARD 0.001
#define GOMEA_GUARD 1e-6
#define LN_2 0.69314718055994530942
#define LN_10 2.30258509299404568402
#define TWO_OVER_ROOT_PI 1.12837916709551257390

/* exp(b log a) is five times faster than pow(), and errs as if b were off in its last place. That
 * is harmless where b is fitted, the only case in which the tape uses it. */
static inline vector pow_by_log(vector a, vector b, vector log_a)
{
    vector exponent = b * log_a;
    lanes plain = (a >= 0) & (magnitude(exponent) >= 0);
    vector quick = MATH(exp, exponent);
    return ALL(plain) ? quick : choose(plain, quick, POW(a, b));
}

static inline vector pow_slope(vector a, vector b, vector v)
{
    lanes plain = (magnitude(v) > 1e-290) & (magnitude(v) < 1e290) & (a != 0);
    vector quick = b * (v / a);
    return ALL(plain) ? quick : choose(plain, quick, chain(b, POW(a, b - 1)));
}

/* A negative base has a power at whole exponents only, hence no derivative by the exponent. */
static inline vector pow_growth(vector a, vector log_a, vector v)
{
    return choose(a < 0, splat(NAN), chain(v, log_a));
}

/* Not v(1 - v), which loses all its digits as v nears 1. */
static inline vector logistic_slope(vector a)
{
    vector tail = MATH(exp, -magnitude(a));
    return tail / ((1 + tail) * (1 + tail));
}

static inline vector tanh_slope(vector a, vector v)
{
    lanes plain = magnitude(v) < 0.999;
    vector quick = (1 - v) * (1 + v);
    return ALL(plain) ? quick : choose(plain, quick, 4 * logistic_slope(2 * a));
}

/* Near 0 the difference cancels, so the Taylor series takes over; each is good to 1e-13 there. */
static inline vector sinc_slope(vector a, vector v)
{
    vector z = a * a;
    vector series = a * (-1.0 / 3 + z * (1.0 / 30 + z * (-1.0 / 840 + z / 45360)));
    return choose(magnitude(a) < 0.1, series, (MATH(cos, a) - v) / a);
}

/* SLEEF's log1p() overflows from 1e307. */
static inline vector log_one_plus(vector a)
{
    lanes plain = ~(a > 1e300);
    return ALL(plain) ? MATH(log1p, a) : choose(plain, MATH(log1p, a), MATH(log, a));
}

/* sqrt(1 + b^2) without overflow. */
static inline vector hypotenuse(vector b)
{
    return choose(magnitude(b) > 1e150, magnitude(b), SQRT(1 + b * b));
}

static inline vector finite_or_zero(vector x)
{
    return only(magnitude(x) < INFINITY, x);
}

static inline vector gomea_divisor(vector b)
{
    return choose(b < 0, b - GOMEA_GUARD, b + GOMEA_GUARD);
}

/* Reflection, recurrence, then the asymptotic series (Abramowitz & Stegun 6.3.7, 6.3.5, 6.3.18). */
static double digamma(double x)
{
    if (x < 0)
        return digamma(1 - x) - MS_PI / tan(MS_PI * x);
    double shift = 0;
    while (x < 16) {
        shift -= 1 / x;
        x += 1;
    }
    double z = 1 / (x * x);
    return shift + log(x) - 0.5 / x -
           z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * (1.0 / 240 - z / 132))));
}

/* SLEEF's asinh() and acosh() overflow from 1e154, and it has no erfc() to 1 ulp. */
// clang-format off
#define UNARY_OPERATORS(X) \
    X(NEG, -a, splat(-1)) \
    X(EXP, MATH(exp, a), v) \
    X(LOG, MATH(log, a), 1 / a) \
    X(LOG10, MATH(log10, a), (1 / LN_10) / a) \
    X(LOG2, MATH(log2, a), (1 / LN_2) / a) \
    X(LOG1P, log_one_plus(a), 1 / (1 + a)) \
    X(EXPM1, MATH(expm1, a), MATH(exp, a)) \
    X(SQRT, SQRT(a), 0.5 / v) \
    X(CBRT, MATH(cbrt, a), 1 / (3 * v * v)) \
    X(SQUARE, a * a, 2 * a) \
    X(CUBE, a * a * a, 3 * a * a) \
    X(INV, 1 / a, -v * v) \
    X(ABS, magnitude(a), signum(a)) \
    X(SIN, MATH(sin, a), MATH(cos, a)) \
    X(COS, MATH(cos, a), -MATH(sin, a)) \
    X(TAN, MATH(tan, a), 1 + v * v) \
    X(ASIN, MATH(asin, a), 1 / SQRT((1 - a) * (1 + a))) \
    X(ACOS, MATH(acos, a), -1 / SQRT((1 - a) * (1 + a))) \
    X(ATAN, MATH(atan, a), 1 / (1 + a * a)) \
    X(SINH, MATH(sinh, a), hypotenuse(v)) \
    X(COSH, MATH(cosh, a), MATH(sinh, a)) \
    X(TANH, MATH(tanh, a), tanh_slope(a, v)) \
    X(ASINH, each_lane(asinh, a), 1 / hypotenuse(a)) \
    X(ACOSH, each_lane(acosh, a), 1 / (SQRT(a - 1) * SQRT(a + 1))) \
    X(ATANH, MATH(atanh, a), 1 / ((1 - a) * (1 + a))) \
    X(ERF, MATH(erf, a), TWO_OVER_ROOT_PI * MATH(exp, -a * a)) \
    X(ERFC, each_lane(erfc, a), -TWO_OVER_ROOT_PI * MATH(exp, -a * a)) \
    X(LOGISTIC, 1 / (1 + MATH(exp, -a)), logistic_slope(a)) \
    X(RELU, only(~(a <= 0), a), only(a > 0, splat(1))) \
    X(LOGABS, MATH(log, magnitude(a)), 1 / a) \
    X(SQRTABS, SQRT(magnitude(a)), chain(signum(a), 0.5 / v)) \
    X(GPLEARN_LOG, only(~(magnitude(a) <= GPLEARN_GUARD), MATH(log, magnitude(a))), \
      only(magnitude(a) > GPLEARN_GUARD, 1 / a)) \
    X(GPLEARN_INV, only(~(magnitude(a) <= GPLEARN_GUARD), 1 / a), -v * v) \
    X(GOMEA_LOG, finite_or_zero(MATH(log, magnitude(a))), finite_or_zero(1 / a)) \
    X(GAMMA, each_lane(tgamma, a), v * each_lane(digamma, a)) \
    X(SINC, choose(a == 0, splat(1), MATH(sin, a) / a), sinc_slope(a, v))

/* These give each operand's share of the adjoint, in place of the derivative. */
#define ARITHMETIC_OPERATORS(X) \
    X(ADD, a + b, adjoint, adjoint) \
    X(SUB, a - b, adjoint, -adjoint) \
    X(MUL, a * b, chain(adjoint, b), chain(adjoint, a))

#define BINARY_OPERATORS(X) \
    X(DIV, a / b, 1 / b, -v / b) \
    X(POW, POW(a, b), pow_slope(a, b, v), pow_growth(a, MATH(log, a), v)) \
    X(AQ, a / hypotenuse(b), 1 / hypotenuse(b), -v / (1 / b + b)) \
    X(MIN, choose(a <= b, a, b) + missing(a), only(a <= b, splat(1)), only(a > b, splat(1))) \
    X(MAX, choose(a >= b, a, b) + missing(a), only(a >= b, splat(1)), only(a < b, splat(1))) \
    X(GPLEARN_DIV, choose(magnitude(b) <= GPLEARN_GUARD, splat(1), a / b), \
      only(magnitude(b) > GPLEARN_GUARD, 1 / b), only(magnitude(b) > GPLEARN_GUARD, -v / b)) \
    X(GOMEA_DIV, a / gomea_divisor(b), 1 / gomea_divisor(b), -v / gomea_divisor(b)) \
    X(MOD, a - b * FLOOR(a / b), splat(1), -FLOOR(a / b))

/* Flat but for their jumps. */
#define STEP_OPERATORS(X) \
    X(SIGN, signum(a)) \
    X(ROUND, ROUND(a)) \
    X(FLOOR, FLOOR(a)) \
    X(CEIL, -FLOOR(-a)) \
    X(LESS, truth(a < b, a, b)) \
    X(LESS_EQUAL, truth(a <= b, a, b)) \
    X(GREATER, truth(a > b, a, b)) \
    X(GREATER_EQUAL, truth(a >= b, a, b)) \
    X(EQUAL, truth(a == b, a, b)) \
    X(NOT_EQUAL, truth(a != b, a, b))
// clang-format on
