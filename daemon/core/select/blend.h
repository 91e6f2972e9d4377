// Several candidates' forecasts of one value, made into one.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { BLEND_LIMIT = 48 };

// Start one with a `count` of 0.
struct blend {
    size_t count;
    struct blend_entry {
        double value, share;
        size_t source;      // the caller's name for it
    } entries[BLEND_LIMIT]; // by rising value
};

struct blended {
    double value;   // NaN if there was none
    double dissent; // how far the candidates disagree, as a variance
};

static inline bool blend_heeds(double share)
{
    return share > 1e-6;
}

// Leaves out a value that is not finite or whose share is not heeded.
void blend_add(struct blend *blend, double share, double value, size_t source);
// A trimmed mean, so that a model which has left its ground does not take the forecast with it.
// Each entry's share becomes its weight in that mean.
struct blended blend_finish(struct blend *blend);
