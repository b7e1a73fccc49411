/* The error of Stirling's approximation, S(x) = ln Gamma(x) - (x - 1/2) ln x + x - ln(2 pi)/2.
 * Differences of ln Gamma cancel at large arguments, and those of S do not (Loader 2000). */
#pragma once

double ms_stirling_error(double x);

typedef struct ms_stirling_slopes {
    double first, second;
} ms_stirling_slopes;

ms_stirling_slopes ms_stirling_derivatives(double x);
