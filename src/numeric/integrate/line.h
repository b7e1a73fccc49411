/* Adaptive quadrature along one coordinate, of a function known by its logarithm. */
#pragma once

#include "numeric/integrate/density.h"

typedef struct ms_line_grid {
    size_t knot_count;   /* 2 or more */
    const double *knots; /* the initial grid: strictly ascending, between the limits */
    /* The function is not evaluated beyond these; its logarithm is continued as a straight line. */
    double min_coordinate;
    double max_coordinate;
} ms_line_grid;

typedef struct ms_line_node {
    double x;
    ms_integral at; /* the function's value, which may itself be an integral */
} ms_line_node;

typedef struct ms_line_rule {
    ms_status (*evaluate)(ms_task *task, const void *state, size_t count, ms_line_node *nodes);
    const void *state;
    double tolerance; /* relative */
    size_t max_knots; /* the knots of a function with many modes are doubled up to this many */
    size_t max_panels;
} ms_line_rule;

ms_status ms_line_integrate(ms_task *task, const ms_line_grid *line, const ms_line_rule *rule,
                            ms_integral *integral);
