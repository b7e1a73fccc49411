/* Each operator's value and derivatives, as expressions in its operands a and b and its value v. */

#define GPLEARN_GUARD 0.001   /* the threshold of gplearn's protected operators */
#define GOMEA_GUARD 1e-6      /* the offset of GP-GOMEA's protected division */
#define POW_MIN 1e-290        /* v/a is inaccurate once v = a^b nears underflow */
#define POW_MAX 1e290         /* or overflow */
#define TANH_SATURATED 0.999  /* beyond this, 1 - |v| has lost three digits */
#define SINC_SERIES_LIMIT 0.1 /* both forms of the derivative are good to 1e-13 here */
#define LOG1P_MAX 1e300       /* SLEEF's log1p() overflows from 1e307 */
#define SQUARE_MAX 1e150      /* a square overflows from about 1e154 */
#define DIGAMMA_SERIES_MIN 16 /* the first omitted term is then below 1e-16 */
#define LN_2 0.69314718055994530942
#define LN_10 2.30258509299404568402
#define TWO_OVER_ROOT_PI 1.12837916709551257390

/* exp(b log a) is five times faster than pow(), and errs as if b were off in its last place. That
 * is harmless where b is fitted, the only case in which the tape uses it. */
static inline vector pow_by_log(vector a, vector b, vector log_a)
{
    vector exponent = b * log_a;
    lane_mask safe = (a >= 0) & (magnitude(exponent) >= 0);
    vector fast = MATH(exp, exponent);
    return ALL(safe) ? fast : blend(safe, fast, POW(a, b));
}

static inline vector pow_by_base(vector a, vector b, vector v)
{
    lane_mask safe = (magnitude(v) > POW_MIN) & (magnitude(v) < POW_MAX) & (a != 0);
    vector fast = b * (v / a);
    return ALL(safe) ? fast : blend(safe, fast, chain_product(b, POW(a, b - 1)));
}

/* A negative base needs an integer exponent, so has no derivative with respect to it. */
static inline vector pow_by_exponent(vector a, vector log_a, vector v)
{
    return blend(a < 0, splat(NAN), chain_product(v, log_a));
}

/* The usual form v(1 - v) loses all its digits as v nears 1. */
static inline vector logistic_derivative(vector a)
{
    vector tail = MATH(exp, -magnitude(a));
    return tail / ((1 + tail) * (1 + tail));
}

static inline vector tanh_derivative(vector a, vector v)
{
    lane_mask safe = magnitude(v) < TANH_SATURATED;
    vector fast = (1 - v) * (1 + v);
    return ALL(safe) ? fast : blend(safe, fast, 4 * logistic_derivative(2 * a));
}

/* Near 0 the difference cancels, so the Taylor series is used. */
static inline vector sinc_derivative(vector a, vector v)
{
    vector z = a * a;
    vector series = a * (-1.0 / 3 + z * (1.0 / 30 + z * (-1.0 / 840 + z / 45360)));
    return blend(magnitude(a) < SINC_SERIES_LIMIT, series, (MATH(cos, a) - v) / a);
}

static inline vector log_one_plus(vector a)
{
    lane_mask safe = ~(a > LOG1P_MAX);
    return ALL(safe) ? MATH(log1p, a) : blend(safe, MATH(log1p, a), MATH(log, a));
}

/* Computes sqrt(1 + b^2) without overflow. */
static inline vector hypotenuse(vector b)
{
    return blend(magnitude(b) > SQUARE_MAX, magnitude(b), SQRT(1 + b * b));
}

static inline vector finite_or_zero(vector x)
{
    return keep_if(magnitude(x) < INFINITY, x);
}

static inline vector gomea_divisor(vector b)
{
    return blend(b < 0, b - GOMEA_GUARD, b + GOMEA_GUARD);
}

/* Reflection, recurrence, then the asymptotic series (Abramowitz & Stegun 6.3.7, 6.3.5, 6.3.18). */
static double digamma(double x)
{
    if (x < 0)
        return digamma(1 - x) - MS_PI / tan(MS_PI * x);
    double shift = 0;
    while (x < DIGAMMA_SERIES_MIN) {
        shift -= 1 / x;
        x += 1;
    }
    double z = 1 / (x * x);
    return shift + log(x) - 0.5 / x -
           z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * (1.0 / 240 - z / 132))));
}

/* Boost gives NaN at the poles and at infinity, where the limit is infinite. */
static double log_abs_gamma(double x)
{
    return x == INFINITY || (x <= 0 && x == floor(x)) ? INFINITY : ms_log_gamma(x);
}

/* This form has no quotient to fail at 0 (Abramowitz & Stegun 9.1.27). */
static double j1_derivative(double x)
{
    return (j0(x) - jn(2, x)) / 2;
}

/* Computes a/(a^2 + b^2) without overflow. */
static double over_squared_norm(double a, double b)
{
    double norm = hypot(a, b);
    return a == 0 ? 0 : a / norm / norm;
}

/* The Voigt profile whose widths sum to 1, of which `gamma` is the Lorentzian one. */
static double unit_voigt(double x, double gamma)
{
    return ms_voigt_at(x, 1 - gamma, gamma).value;
}

static double unit_voigt_by_x(double x, double gamma)
{
    return ms_voigt_at(x, 1 - gamma, gamma).by_x;
}

static double unit_voigt_by_gamma(double x, double gamma)
{
    ms_voigt at = ms_voigt_at(x, 1 - gamma, gamma);
    return at.by_gamma - at.by_sigma;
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
    X(TANH, MATH(tanh, a), tanh_derivative(a, v)) \
    X(ASINH, each_lane(asinh, a), 1 / hypotenuse(a)) \
    X(ACOSH, each_lane(acosh, a), 1 / (SQRT(a - 1) * SQRT(a + 1))) \
    X(ATANH, MATH(atanh, a), 1 / ((1 - a) * (1 + a))) \
    X(ERF, MATH(erf, a), TWO_OVER_ROOT_PI * MATH(exp, -a * a)) \
    X(ERFC, each_lane(erfc, a), -TWO_OVER_ROOT_PI * MATH(exp, -a * a)) \
    X(LOGISTIC, 1 / (1 + MATH(exp, -a)), logistic_derivative(a)) \
    X(RELU, keep_if(~(a <= 0), a), keep_if(a > 0, splat(1))) \
    X(LGAMMA, each_lane(log_abs_gamma, a), each_lane(digamma, a)) \
    X(LAMBERTW, each_lane(ms_lambert_w, a), MATH(exp, -v) / (1 + v)) \
    X(J0, each_lane(j0, a), -each_lane(j1, a)) \
    X(J1, each_lane(j1, a), each_lane(j1_derivative, a)) \
    X(LOGABS, MATH(log, magnitude(a)), 1 / a) \
    X(SQRTABS, SQRT(magnitude(a)), chain_product(signum(a), 0.5 / v)) \
    X(GPLEARN_LOG, keep_if(~(magnitude(a) <= GPLEARN_GUARD), MATH(log, magnitude(a))), \
      keep_if(magnitude(a) > GPLEARN_GUARD, 1 / a)) \
    X(GPLEARN_INV, keep_if(~(magnitude(a) <= GPLEARN_GUARD), 1 / a), -v * v) \
    X(GOMEA_LOG, finite_or_zero(MATH(log, magnitude(a))), finite_or_zero(1 / a)) \
    X(GAMMA, each_lane(tgamma, a), v * each_lane(digamma, a)) \
    X(SINC, blend(a == 0, splat(1), MATH(sin, a) / a), sinc_derivative(a, v))

/* These list each operand's contribution to the adjoint in place of the derivative. */
#define ARITHMETIC_OPERATORS(X) \
    X(ADD, a + b, adjoint, adjoint) \
    X(SUB, a - b, adjoint, -adjoint) \
    X(MUL, a * b, chain_product(adjoint, b), chain_product(adjoint, a))

#define BINARY_OPERATORS(X) \
    X(DIV, a / b, 1 / b, -v / b) \
    X(POW, POW(a, b), pow_by_base(a, b, v), pow_by_exponent(a, MATH(log, a), v)) \
    X(AQ, a / hypotenuse(b), 1 / hypotenuse(b), -v / (1 / b + b)) \
    X(MIN, blend(a <= b, a, b) + nan_or_zero(a), \
      keep_if(a <= b, splat(1)), keep_if(a > b, splat(1))) \
    X(MAX, blend(a >= b, a, b) + nan_or_zero(a), \
      keep_if(a >= b, splat(1)), keep_if(a < b, splat(1))) \
    X(GPLEARN_DIV, blend(magnitude(b) <= GPLEARN_GUARD, splat(1), a / b), \
      keep_if(magnitude(b) > GPLEARN_GUARD, 1 / b), keep_if(magnitude(b) > GPLEARN_GUARD, -v / b)) \
    X(GOMEA_DIV, a / gomea_divisor(b), 1 / gomea_divisor(b), -v / gomea_divisor(b)) \
    X(ATAN2, each_lane_of_two(atan2, a, b), \
      each_lane_of_two(over_squared_norm, b, a), -each_lane_of_two(over_squared_norm, a, b)) \
    X(MOD, a - b * FLOOR(a / b), splat(1), -FLOOR(a / b))

/* These are piecewise constant, so they have no reverse kernels. */
#define STEP_OPERATORS(X) \
    X(SIGN, signum(a)) \
    X(ROUND, ROUND(a)) \
    X(FLOOR, FLOOR(a)) \
    X(CEIL, -FLOOR(-a)) \
    X(LESS, indicator(a < b, a, b)) \
    X(LESS_EQUAL, indicator(a <= b, a, b)) \
    X(GREATER, indicator(a > b, a, b)) \
    X(GREATER_EQUAL, indicator(a >= b, a, b)) \
    X(EQUAL, indicator(a == b, a, b)) \
    X(NOT_EQUAL, indicator(a != b, a, b))
// clang-format on
