// Noticing that a rig is idle. An idle rig shows one operating point and its noise, and learning
// from that for long would wear away all that the model knows of the others.
#pragma once

#include "daemon/core/session/screen.h"

// Holds only doubles, so that it is stored as an array.
struct channel_motion {
    double mean, variance; // over the last few dozen samples
    double misfit;         // for an output: its recent mean residual, in standard deviations
};

struct excitation {
    struct channel_motion *channels;
    uint64_t quiet; // samples in a row
};

void excitation_reset(struct excitation *excitation, const struct screen *screen);

// Each notes the newest value of some channels, and ends the idleness if they move.
void excitation_note_inputs(struct excitation *excitation, const struct screen *screen,
                            const double *row);
// True if the residuals say that the model is wrong here, idle or not.
bool excitation_note_output(struct excitation *excitation, const struct screen *screen,
                            size_t output, double measured, double residual, double variance);

bool excitation_is_idle(const struct excitation *excitation);
