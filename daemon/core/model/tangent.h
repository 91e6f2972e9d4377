// How a free run depends on some of its inputs, carried forward beside state_coast.
//
// Each column stands for one unknown, which sets one input over some of the rows.
#pragma once

#include "daemon/core/model/state.h"

struct tangent {
    size_t stride;   // from one row of columns to the next
    double *state;   // a row for each of the state's values; those of residuals and the load stay 0
    double *outputs; // a row for each of the model's own
    double *by_raw;
};

enum { TANGENT_FIXED = -1 };

// Check the arena for failure.
void tangent_init(struct tangent *tangent, const struct predictor *predictor, size_t columns,
                  struct arena *arena);
void tangent_clear(struct tangent *tangent, const struct predictor *predictor);

// After state_coast. `sources` has the column of each of the input taps, or TANGENT_FIXED.
void tangent_step(struct tangent *tangent, struct predictor *predictor, const ptrdiff_t *sources);
