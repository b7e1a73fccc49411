#include "numeric/sort.h"

#include "base/random.h"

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

/* This is Hoare's (1961) FIND. Random pivots keep the time linear whatever the order. */
double ms_order_statistic(size_t count, double *values, size_t rank)
{
    ms_random random = ms_random_stream(0, "pivots", 0);
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1;
    while (low < high) {
        const size_t offset = ms_random_below(&random, (size_t)(high - low + 1));
        const double pivot = values[(size_t)low + offset];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                const double moved = values[left];
                values[left++] = values[right];
                values[right--] = moved;
            }
        }
        low = right < (ptrdiff_t)rank ? left : low;
        high = left > (ptrdiff_t)rank ? right : high;
    }
    return values[rank];
}
