/* The `with` clause, in which a model states its own likelihood. */
#pragma once

#include "language/terms.h"
#include "likelihood/errors.h"

typedef struct ms_stated_value {
    const char *name;
    double value;
} ms_stated_value;

/* What a clause states. A zero field was not stated, and takes the run's default. */
typedef struct ms_with {
    const char *text; /* after the word `with`; NULL if the model has no clause */
    const ms_family *family;
    const ms_link *link;
    const ms_errors *errors;
    MS_LIST(const char *) sigma_names; /* the parameters of `sigma=`, fixed ones included */
    const ms_random_term *random;      /* whose errors are made once the rows are known */
    MS_LIST(ms_stated_value)
    true_values; /* such as ar1=0.8, which only a study's truth may state */
    /* The values of those noise parameters of the family that the clause fixes. */
    double noise[MS_MAX_NOISE];
    bool fixed[MS_MAX_NOISE];
} ms_with;
