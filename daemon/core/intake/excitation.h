// Noticing that a rig is idle. An idle rig shows one operating point and its noise, and learning
// from that for long would wear away all that the model knows of the others.
#pragma once

#include "daemon/core/intake/screen.h"

struct channel_motion {
    double mean, variance; // over the last few dozen samples
    double error;          // for an output: its recent squared residual
    double anchor;         // for an output: its mean when it was last seen to move
};

struct excitation {
    struct channel_motion *channels;
    // Samples in a row with nothing moving quickly, and with no output creeping either.
    uint64_t quiet, still;
    uint64_t idle_after; // still samples; not state, since it follows the response time
};

void excitation_reset(struct excitation *excitation, const struct screen *screen);

// Each notes the newest value of some channels, and ends the idleness if they move.
void excitation_note_inputs(struct excitation *excitation, const struct screen *screen,
                            const double *row);
// `wander` is the variance of what no model foresees over the response time.
void excitation_note_output(struct excitation *excitation, const struct screen *screen,
                            size_t output, double measured, double residual, double variance,
                            double wander);

static inline bool excitation_is_idle(const struct excitation *excitation)
{
    return excitation->still >= excitation->idle_after;
}

// A plant that is slow to respond is slow to come to rest.
void excitation_set_response_time(struct excitation *excitation, uint64_t samples);

void excitation_archive(struct excitation *excitation, size_t count, const struct archive *archive);
