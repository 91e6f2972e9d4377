// Signals that show a plant's response, within limits of level and rate. Time is in samples.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum test_signal_kind { TEST_SIGNAL_STEPS, TEST_SIGNAL_PRBS, TEST_SIGNAL_MULTISINE };

// What all the channels of one test share. Each gets a signal unrelated to the others'.
struct test_plan {
    enum test_signal_kind kind;
    size_t samples, channels;
    double response_time;
    double latitude; // the factor by which that may be wrong; 1 if it is known
    uint64_t seed;
};

struct test_limits {
    double low, high;
    double rate;  // the largest change from one sample to the next; may be infinite
    double start; // where the channel is now, or NaN
};

// Writes the plan's samples, `stride` apart.
void test_signal_write(const struct test_plan *plan, size_t channel,
                       const struct test_limits *limits, double *values, size_t stride);
