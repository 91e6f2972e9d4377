// How far a record leaves a fitted model open, as directions in which it could be wrong.
//
// A fit holds its order and its whole-number delays fixed, though they are guesses too. So a
// direction moves each weight, and then the share of each input that takes each of a few detours: a
// row of delay, or a lag. Any figure's variance comes of its changes along the directions, which
// are of three kinds:
//   Fisher's information, which is right if the noise model is;
//   the pull of each stretch of the record, and the correction's own error, which show a wrong
//   model; and last a rival model, if there is one.
#pragma once

#include "daemon/core/optimize/objective.h"

enum { DETOURS = 3 };

// Zeroed, nothing is known of it.
struct uncertainty {
    size_t size;                      // of a direction
    size_t fisher, stretches, rivals; // how many of each kind
    double *directions;               // of the first two kinds
    double *correction;               // the move to the best fit, detours included
    double poles[DETOURS];            // a detour is x(t) = pole x(t-1) + (1 - pole) u(t-1)
};

static inline size_t uncertainty_count(const struct uncertainty *uncertainty)
{
    return uncertainty->fisher + uncertainty->stretches + uncertainty->rivals;
}

// For a model with an observer, near the objective's minimum, of a plant that moves in about so
// many rows. False if the arena ran out of memory or the model is not finite.
bool uncertainty_measure(struct uncertainty *uncertainty, struct objective *objective,
                         double time_scale, struct arena *arena);

// A figure's standard deviation, from its change along each direction; NaN with none.
double uncertainty_sigma(const struct uncertainty *uncertainty, const double *changes,
                         size_t stride);

// A curve, and its change along each direction.
struct band {
    const struct uncertainty *uncertainty;
    size_t length;
    double *values;
    double *changes; // a row of `length` for each direction
};

static inline double band_sigma(const struct band *band, size_t index)
{
    return uncertainty_sigma(band->uncertainty, band->changes + index, band->length);
}
