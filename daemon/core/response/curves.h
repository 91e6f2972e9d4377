// An effect's step, frequency and steady curves, as a reply holds them.
#pragma once

#include "daemon/core/response/effect.h"

struct curves {
    const struct local_model *local;  // that the effect is of
    const struct local_model *curved; // for the steady curve
    const struct effect *effect;
    size_t input;
    double low, high; // of the input; NaN if unknown
    double period;    // of a row, in the reply's unit of time
    double later;     // rows of dead time that the sampled model lacks
    bool two_levels;  // the input has not been between its ends
};

// Adds to the open map each curve that the effect has. Check the arena for failure.
void curves_write(const struct curves *curves, struct arena *arena, struct writer *reply);
