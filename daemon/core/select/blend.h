// Several candidates' forecasts of one value, made into one.
#pragma once

#include <stddef.h>

enum { BLEND_LIMIT = 48 };

// Start one with a `count` of 0.
struct blend {
    size_t count;
    struct blend_entry {
        double value, share;
    } entries[BLEND_LIMIT]; // by rising value
};

struct blended {
    double value;   // NaN if there was none
    double dissent; // how far the candidates disagree, as a variance
};

// Leaves out a value that is not finite or has no share.
void blend_add(struct blend *blend, double share, double value);
// A weighted mean that heeds a value less the further it is from the rest, so that one model which
// has left its ground or run away does not take the forecast with it.
struct blended blend_finish(const struct blend *blend);
