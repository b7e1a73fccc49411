/* The public functions that report the version. */
#include "expr/evaluate.h"
#include "numeric/blas.h"

#include <stdio.h>

const char *modsel_version(void)
{
    return MODSEL_VERSION;
}

void modsel_about(char *text, size_t size)
{
    snprintf(text, size, "modsel %s\ninstruction set: %s\nBLAS: %s\n", MODSEL_VERSION,
             ms_kernels_name(), ms_blas_description());
}
