/* The `with` clause, in which a model states its own likelihood. */
#pragma once

#include "language/terms.h"
#include "likelihood/errors.h"

/* What a clause states. A zero field was not stated, and takes the run's default. */
typedef struct ms_with {
    const char *text; /* after the word `with`; NULL if the model has no clause */
    const ms_family *family;
    const ms_link *link;
    const ms_errors *errors;
    MS_LIST(const char *) sigma_names; /* the parameters of `sigma=`, fixed ones included */
    const ms_random_term *random;      /* whose errors are made once the rows are known */
    /* The values of those noise parameters of the family that the clause fixes. */
    double noise[MS_MAX_NOISE];
    bool fixed[MS_MAX_NOISE];
} ms_with;
