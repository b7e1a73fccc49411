#include "numeric/sort.h"

#include <stdlib.h>
#include <string.h>

int ms_compare_texts(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static int compare(const void *a, const void *b)
{
    return MS_COMPARE(*(const double *)a, *(const double *)b);
}

void ms_sort_doubles(size_t count, double *values)
{
    qsort(values, count, sizeof *values, compare);
}
