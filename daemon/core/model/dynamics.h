// A predictor's local linear dynamics at the regressors in its `raw`.
#pragma once

#include "daemon/core/model/predictor.h"

struct dynamics {
    double *predicted;    // by output
    double *coefficients; // for each output, d y / d raw
    size_t pole_count;
    double *real, *imaginary;
    double radius; // the largest pole's magnitude
    double *gains; // for each output, its steady change for a unit change of each input; or NaN
};

// All live in the arena. False if it ran out of memory or the model is not finite here.
bool dynamics_measure(struct dynamics *dynamics, struct predictor *predictor, struct arena *arena);

// A model can follow a drifting output by a slow pole that the inputs hardly reach. For a model of
// one output, this takes such a pole out of the poles and the gains. `steps` has a usual size for
// each input, and the plant takes about `samples` to respond.
void dynamics_drop_drift(struct dynamics *dynamics, const struct predictor *predictor,
                         const double *steps, double samples);

// The model's own channels of a point of the session's. One that is NaN goes where the model was
// scaled for.
void dynamics_own_point(const struct predictor *predictor, const double *point, double *own);

// Sets every lag of each channel to its value in `point`, with no past residuals.
void dynamics_hold(struct predictor *predictor, const double *point);

// Moves the outputs in `point` that are not `fixed` to where the model comes to rest, starting from
// their values. False if it finds no such place or the arena ran out of memory.
bool dynamics_find_rest(struct predictor *predictor, double *point, const bool *fixed,
                        struct arena *arena);
