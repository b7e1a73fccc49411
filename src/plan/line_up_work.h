/* Counts the work of a member of the line-up, in multiply-adds. The counts depend on the shape of
 * the problem alone, so every machine tries the same models. They are good to a small factor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct ms_workload {
    double rows;
    double fits;    /* to all the rows; the training rows of k folds add up to k - 1 of them */
    double terms;   /* without the intercept */
    double numbers; /* the terms that are not factors */
    double columns; /* of the design, for all the linear predictors */
    double entries; /* that a solver reads in each row, which are few for a large factor */
    bool iterates;  /* it is not plain least squares */
} ms_workload;

/* `size` is the kernel's rank, the size of each spline's basis, or the most terms in a model. */
double ms_work_of_regression(const ms_workload *load, size_t size);
double ms_work_of_subsets(const ms_workload *load, size_t size);
double ms_work_of_stepwise(const ms_workload *load, size_t size);
double ms_work_of_gam(const ms_workload *load, size_t size);
double ms_work_of_kernel(const ms_workload *load, size_t size);
