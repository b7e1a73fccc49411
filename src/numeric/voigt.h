/* The Voigt profile: the convolution of a normal density and a Cauchy density. */
#pragma once

typedef struct ms_voigt {
    double value;
    double by_x, by_sigma, by_gamma; /* its partial derivatives */
} ms_voigt;

/* The widths must not be negative. One of them may be 0. */
ms_voigt ms_voigt_at(double x, double sigma, double gamma);
