/* An axis is one parameter's prior, on an unconstrained coordinate: the logit between two bounds,
 * the logarithm of the distance from a single bound, or else the parameter itself. */
#pragma once

#include "language/formula.h"

typedef struct ms_axis {
    ms_prior prior; /* uniform or loguniform where none was given */
    double lower;   /* the bounds, intersected with the prior's support */
    double upper;
    bool proper;
    double log_constant; /* normalises a proper prior between the bounds */
    double below;        /* the untruncated prior's mass below `lower` */
    double mass;         /* and its mass between the bounds */
    /* Beyond these coordinates the parameter is indistinguishable from its bound. */
    double min_coordinate;
    double max_coordinate;
} ms_axis;

/* `flat` is the default prior, MS_PRIOR_UNIFORM or MS_PRIOR_LOGUNIFORM. Returns false where the
 * prior has negligible mass between the bounds. */
bool ms_axis_make(const ms_declaration *declaration, ms_prior_kind flat, ms_axis *axis);

typedef struct ms_axis_point {
    double value;
    double log_density; /* of the prior, including the Jacobian of the transform */
} ms_axis_point;

ms_axis_point ms_axis_at(const ms_axis *axis, double coordinate);

/* Writes the values at a point of several axes, and returns the log of their joint prior. */
double ms_axes_values(const ms_axis *axes, size_t count, const double *point, double *values);

/* The coordinate of a value, clamped between `min_coordinate` and `max_coordinate`. */
double ms_axis_coordinate(const ms_axis *axis, double value);

/* The quantile of a proper prior, as a coordinate. */
double ms_axis_quantile(const ms_axis *axis, double probability);

/* The derivatives with respect to the coordinate that a Newton step needs. */
typedef struct ms_prior_derivatives {
    double jacobian;  /* d value/d coordinate */
    double gradient;  /* of the log density */
    double curvature; /* a non-negative approximation to minus its second derivative */
} ms_prior_derivatives;

ms_prior_derivatives ms_axis_derivatives(const ms_axis *axis, double coordinate);
