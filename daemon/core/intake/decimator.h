// Keeping one sample in `factor`, after a low-pass filter against aliasing.
// Every channel gets the same linear-phase filter, so the dynamics between them are kept.
#pragma once

#include "daemon/core/base/archive.h"
#include "daemon/core/base/arena.h"
#include "daemon/core/kernel/kernel.h"

enum { DECIMATOR_DELAY = 8 }; // output periods

struct decimated_channel {
    double low, high; // of the values so far
    double missing;   // in a row, up to now
    double spoilt;    // samples until the last long run of missing ones has left the filter
};

struct decimator {
    const struct kernel *kernel;
    size_t channels, factor, length;
    double *taps;
    double *rings; // for each channel, its latest `length` values twice over
    struct decimated_channel *states;
    double *output;
    size_t place; // in the rings
    size_t due;   // samples until the next output
};

size_t decimator_bytes(size_t channels, size_t factor);
void decimator_init(struct decimator *decimator, size_t channels, size_t factor,
                    const struct kernel *kernel, struct arena *arena);
// Empties the filter, which then gives nothing until it is full again.
void decimator_restart(struct decimator *decimator);
// NULL stands for a lost sample. Returns a filtered sample when one is due, and otherwise NULL.
const double *decimator_take(struct decimator *decimator, const double *values);
// About what one of the next DECIMATOR_DELAY outputs will be, from the samples that are in the
// filter.
double decimator_pending(const struct decimator *decimator, size_t channel, size_t index);

void decimator_archive(struct decimator *decimator, const struct archive *archive);
