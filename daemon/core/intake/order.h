// Putting stamped samples in order, and telling repeats, late ones, gaps, wraps and restarts apart.
// The stamp, a counter or a time, is each sample's first value. Its usual step is found from the
// stamps themselves, so its unit does not matter.
#pragma once

#include "daemon/core/base/archive.h"
#include "daemon/core/base/arena.h"

enum { ORDER_RECENT = 64, ORDER_STEPS = 9 };

struct order_counts {
    uint64_t duplicates, reordered, late, wraps, restarts, uneven;
};

// Receives the samples in order. `lost` is how many are missing just before this one, and INFINITY
// at a restart.
typedef void order_outlet(void *context, const double *sample, double lost);

struct order {
    size_t width, window;
    bool is_counter;
    order_outlet *outlet;
    void *context;

    double modulus; // at which the counter wraps, or 0 while unknown
    double last;    // the stamp last let through, or NaN
    double highest;
    double step; // 0 while unknown
    double steps[ORDER_STEPS];
    uint64_t step_count, passed;
    double recent[ORDER_RECENT][2]; // the stamp and a digest of the latest samples
    // Samples ahead of a missing one, in order.
    double *held;
    size_t held_count;
    // A sample from the past. If the next one follows it, the rig has restarted.
    double *stray;
    bool has_stray;
    bool coarse; // different samples have shared a time
    struct order_counts counts;
};

// Set the first five members and `modulus`, then call this.
void order_init(struct order *order, struct arena *arena);
void order_take(struct order *order, const double *sample);
// Stops waiting for missing samples.
void order_flush(struct order *order);
// Flushes, and lets the next stamp start anywhere.
void order_restart(struct order *order);
void order_archive(struct order *order, const struct archive *archive);
