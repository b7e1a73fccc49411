/* One parameter's prior, on a coordinate that runs over the whole real line: the logit between two
 * bounds, the logarithm of the distance from one, else the parameter itself. */
#pragma once

#include "language/formula.h"

typedef struct ms_axis {
    ms_prior prior; /* uniform or loguniform where none was given */
    double lower;   /* the bounds, cut to the prior's support */
    double upper;
    bool proper;
    double log_constant; /* normalises a proper prior between the bounds */
    double below;        /* the uncut prior's mass below `lower` */
    double mass;         /* and between the bounds */
    /* The coordinates beyond which the parameter can hardly be told from its bound. */
    double min_coordinate;
    double max_coordinate;
} ms_axis;

/* `flat` is the prior of a parameter that has none: MS_PRIOR_UNIFORM or MS_PRIOR_LOGUNIFORM. False
 * where the bounds leave next to nothing of the prior. */
bool ms_axis_make(const ms_declaration *declaration, ms_prior_kind flat, ms_axis *axis);

typedef struct ms_axis_point {
    double value;
    double log_density; /* of the prior, in the coordinate */
} ms_axis_point;

ms_axis_point ms_axis_at(const ms_axis *axis, double coordinate);

/* Writes the values at a point of several axes, and returns the log of their joint prior. */
double ms_axes_values(const ms_axis *axes, size_t count, const double *point, double *values);

/* The inverse transform, clamped between `min_coordinate` and `max_coordinate`. */
double ms_axis_coordinate(const ms_axis *axis, double value);

/* The quantile of a proper prior, as a coordinate. */
double ms_axis_quantile(const ms_axis *axis, double probability);

/* What a Newton step needs of the prior. */
typedef struct ms_prior_derivatives {
    double jacobian;  /* d value/d coordinate */
    double slope;     /* of the log density */
    double curvature; /* a non-negative approximation to minus its second derivative */
} ms_prior_derivatives;

ms_prior_derivatives ms_axis_derivatives(const ms_axis *axis, double coordinate);
