// Sorting numbers, none of which is NaN.
#pragma once

#include <stdlib.h>

static inline int sort_compare(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static inline void sort_ascending(double *values, size_t count)
{
    qsort(values, count, sizeof *values, sort_compare);
}
