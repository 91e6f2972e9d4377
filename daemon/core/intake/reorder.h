// Putting stamped samples in order, and telling repeats, late ones, gaps, wraps and restarts apart.
// The stamp, a counter or a time, is each sample's first value. Its usual step is found from the
// stamps themselves, so its unit does not matter.
#pragma once

#include "daemon/core/base/archive.h"
#include "daemon/core/base/arena.h"

enum { REORDER_RECENT = 64, REORDER_STEPS = 9 };

struct reorder_counts {
    uint64_t duplicates, reordered, late, wraps, restarts, uneven;
};

// Receives the samples in order. `lost` is how many are missing just before this one, and INFINITY
// at a restart.
typedef void reorder_outlet(void *context, const double *sample, double lost);

struct reorder {
    size_t width, window;
    bool is_counter;
    reorder_outlet *outlet;
    void *context;

    double modulus; // at which the counter wraps, or 0 while unknown
    double last;    // the stamp last let through, or NaN
    double highest;
    double step; // 0 while unknown
    double steps[REORDER_STEPS];
    uint64_t step_count, passed;
    double recent[REORDER_RECENT][2]; // the stamp and a digest of the latest samples
    // Samples ahead of a missing one, in order.
    double *held;
    size_t held_count;
    // A sample from the past. If the next one follows it, the rig has restarted.
    double *stray;
    bool has_stray;
    bool coarse; // different samples have shared a time
    struct reorder_counts counts;
};

// Set the first five members and `modulus`, then call this.
void reorder_init(struct reorder *reorder, struct arena *arena);
void reorder_take(struct reorder *reorder, const double *sample);
// Stops waiting for missing samples.
void reorder_flush(struct reorder *reorder);
// Flushes, and lets the next stamp start anywhere.
void reorder_restart(struct reorder *reorder);
void reorder_archive(struct reorder *reorder, const struct archive *archive);
