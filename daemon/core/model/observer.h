// How measurements correct a model's state: a Kalman filter over its clean past outputs.
//
//   x(t) = f(inputs, x(t-1) ... x(t-n)) + d(t) + process noise      y(t) = x(t) + sensor noise
//   d(t+1) = load_memory d(t) + load noise
//
// d is an unmeasured load. The gains come from a fixed linear approximation of f, so they depend
// only on which rows had a measurement, and not on the weights or the data.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "daemon/core/base/archive.h"
#include "daemon/core/base/arena.h"

enum { OBSERVER_ORDER_LIMIT = 16 };

// A plain value. With an order of 0 there is no observer: each measurement is believed wholly.
struct observer {
    size_t order;
    double coefficients[OBSERVER_ORDER_LIMIT]; // d f / d x(t-1) and so on
    double sensor, process, load;              // variances of the three noises
    double load_memory;
    double forcing; // the variance of the inputs' share of f, for rows where they are unknown
};

// One row of how an error in the plant's equation shows in the innovations, which it returns.
// `deviations` has the state's errors, and moves on. `gain` is NULL for a row with no measurement.
static inline double observer_pass_error(const struct observer *observer, const double *gain,
                                         double *deviations, double error)
{
    size_t order = observer->order;
    error += deviations[order];
    for (size_t i = 0; i < order; i++)
        error += observer->coefficients[i] * deviations[i];
    deviations[order] =
        observer->load_memory * deviations[order] - (gain ? gain[order] * error : 0);
    for (size_t i = order; i-- > 0;)
        deviations[i] = (i ? deviations[i - 1] : error) - (gain ? gain[i] * error : 0);
    return error;
}

// The filter in motion. Its states are x(t) ... x(t-n+1), then d.
struct kalman {
    double *covariance; // before this row's measurement
    double *gain;
    double variance;  // of this row's innovation
    uint64_t settled; // rows in a row in which that has not changed
};

void kalman_init(struct kalman *kalman, const struct observer *observer, struct arena *arena);
// After a first measurement, which shows the level and nothing of the motion.
void kalman_start(struct kalman *kalman, const struct observer *observer);
// For a row whose inputs are unknown, before its measurement.
void kalman_lose_inputs(struct kalman *kalman, const struct observer *observer);
// Whether it is still far from knowing how the plant is moving.
bool kalman_is_vague(const struct kalman *kalman, const struct observer *observer);
// On to the next row.
void kalman_advance(struct kalman *kalman, const struct observer *observer, bool measured);
void kalman_copy(struct kalman *target, const struct kalman *source, size_t order);
void kalman_archive(struct kalman *kalman, size_t order, const struct archive *archive);
