/* A categorical response. Each class has a linear predictor, and the response is the place of the
 * row's class, from 0. The matrices here have a row for each row and a column for each class. */
#pragma once

#include "base/random.h"
#include "numeric/matrix.h"

enum { MS_MAX_CLASSES = 100 };

/* Sets `occurs[k]`, of MS_MAX_CLASSES, to whether some row is of class k. Returns how many are. */
size_t ms_classes_occurring(size_t count, const double *y, bool *occurs);

/* Overwrites linear predictors with probabilities. One that is -infinity gives probability 0. */
void ms_softmax(ms_matrix eta);

/* Does the same, and returns the weighted deviance of the classes `y`. That comes from the linear
 * predictors, so it keeps the tails that the probabilities round away. `weights` may be NULL. */
double ms_softmax_deviance(ms_matrix eta, const double *y, const double *weights);

/* Returns the place of the row's likeliest class (the first, in a tie), or NaN if it has none. */
double ms_likeliest_class(ms_matrix probabilities, size_t row);

/* Returns all that a metric needs to know of a row's prediction, as one number: the probability of
 * the observed class `y`, at least one epsilon, and negated if another class is predicted. */
double ms_class_outcome(ms_matrix probabilities, size_t row, double y);

/* Returns the place of a class drawn with the row's probabilities. */
double ms_class_draw(ms_matrix probabilities, size_t row, ms_random *random);
