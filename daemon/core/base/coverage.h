// Holding an interval to 95% coverage, whatever the errors' distribution.
#pragma once

#include <sys/param.h>

static const double LEAST_COVERAGE_FACTOR = 0.01; // and the inverse of the most

// A factor on a variance rises with each error outside the interval, 19 times as much as it falls
// with each inside. `variance` includes the factor.
static inline void coverage_calibrate(double *factor, double error, double variance, double rate)
{
    double missed = error * error > 1.96 * 1.96 * variance;
    double next = *factor * (1 + (missed - 0.05) * rate);
    *factor = MAX(LEAST_COVERAGE_FACTOR, MIN(1 / LEAST_COVERAGE_FACTOR, next));
}
