// The correlation tests of Billings and Voon, over a window of one output's residuals.
#pragma once

#include "daemon/core/base/arena.h"
#include "daemon/core/kernel/kernel.h"
#include "daemon/core/model/lags.h"
#include "daemon/core/model/record.h"

// In each, an earlier first signal is correlated with a later second. A time series has the last
// two in place of the four that need an input.
enum test { TEST_EE, TEST_UE, TEST_EEU, TEST_U2E, TEST_U2E2, TEST_E2E, TEST_E2E2 };

extern const char *const test_names[];

struct correlation_test {
    enum test test;
    size_t input;      // where the test has one
    long first_lag;    // of values[0]
    long first_judged; // earlier lags are left out of the verdict
    size_t count;
    double *values;
    bool applicable;
    // The judged lag that is furthest out, and its size as a share of the verdict's limit.
    long worst_lag;
    double worst_share;
    double limit; // the verdict's, widened where large values of both signals come together
};

struct correlations {
    size_t residuals; // in the window, without the missing ones
    double band;      // the classic 95% band
    double limit;     // that a right model keeps to at every judged lag, 99 times in 100
    size_t count;
    struct correlation_test *curves;
};

static inline bool test_has_input(enum test test)
{
    return test != TEST_EE && test < TEST_E2E;
}

// Negative lags, which the verdict ignores, are computed only if `two_sided`. The curves live in
// the arena. False if it ran out of memory.
bool correlations_measure(struct correlations *found, const struct record *window,
                          const struct lags *lags, size_t output, bool two_sided,
                          const struct kernel *kernel, struct arena *arena);
