// The uncertainty of a fitted model, as directions in which it could be wrong.
//
// A fit holds its order and its whole-number delays fixed, though they are estimates too. So a
// direction moves each weight, and then the share of each input that passes through each of a few
// extra lags: a row of delay, or a first-order filter. Any quantity's variance comes of its changes
// along the directions, which are of three kinds:
//   Fisher's information, which is right if the noise model is;
//   the score of each stretch of the record (a sandwich estimate) and the correction's own error,
//   which show a wrong model;
//   a rival model, if there is one.
#pragma once

#include "daemon/core/optimize/objective.h"

enum { EXTRA_LAGS = 3 };

// Zeroed, nothing is known of it.
struct uncertainty {
    size_t size;                      // of a direction
    size_t fisher, stretches, rivals; // how many of each kind
    double *directions;               // of the first two kinds
    double *correction;               // the move to the best fit, extra lags included
    double poles[EXTRA_LAGS];         // an extra lag is x(t) = pole x(t-1) + (1 - pole) u(t-1)
};

static inline size_t uncertainty_count(const struct uncertainty *uncertainty)
{
    return uncertainty->fisher + uncertainty->stretches + uncertainty->rivals;
}

// For a model with an observer, near the objective's minimum, of a plant that moves in about so
// many rows. False if the arena ran out of memory or the model is not finite.
bool uncertainty_measure(struct uncertainty *uncertainty, struct objective *objective,
                         double time_scale, struct arena *arena);

// A quantity's standard deviation, from its change along each direction; NaN with none.
double uncertainty_sigma(const struct uncertainty *uncertainty, const double *changes,
                         size_t stride);

// A curve, and its change along each direction.
struct confidence_band {
    const struct uncertainty *uncertainty;
    size_t length;
    double *values;
    double *changes; // a row of `length` for each direction
};

static inline double band_sigma(const struct confidence_band *band, size_t index)
{
    return uncertainty_sigma(band->uncertainty, band->changes + index, band->length);
}
