// How one output's past values, as the model holds them, depend on its weights.
//
// A model with state predicts from its own earlier predictions, so its gradient is recursive:
//   psi(t) = df/dweights + sum over k of df/dx(t-k) W(k) + W(load)
// and a measurement that corrects the state by gain * innovation takes gain * psi from W.
#pragma once

#include "daemon/core/model/state.h"

struct sensitivity {
    size_t output, first_regressor, order, stride;
    double *rows; // W: one for each past output, then the load's
    double *by_raw, *direct;
};

// Check the arena for failure.
void sensitivity_init(struct sensitivity *sensitivity, const struct predictor *predictor,
                      size_t output, struct arena *arena);
void sensitivity_clear(struct sensitivity *sensitivity);

// At the point last evaluated, in the scaled units of predictor_differentiate.
void sensitivity_gradient(struct sensitivity *sensitivity, struct predictor *predictor,
                          double *psi);
// Call it before state_advance. `gain` is the filter's if the row is measured, and else NULL.
void sensitivity_advance(struct sensitivity *sensitivity, const struct predictor *predictor,
                         const double *psi, const double *gain);
