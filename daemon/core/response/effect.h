// What one input does to one output, in an engineer's figures. Time is in rows.
#pragma once

#include "daemon/core/response/local.h"
#include "daemon/core/response/process_model.h"

// In rows. Unless the record is longer, a time constant beyond this is taken for an integrator.
enum { SHORTEST_INTEGRATOR = 2000 };

enum finding {
    FINDING_UNDETERMINED,
    FINDING_SETTLES,
    FINDING_INTEGRATES,
    FINDING_UNSTABLE,
    FINDING_NO_EFFECT,
};

// Either is NaN if unknown.
struct quantity {
    double value, sigma;
};

struct effect {
    enum finding finding;
    struct quantity gain, rate, dead_time;
    size_t integrators;
    double least_time_constant; // that an integrator could have in truth
    // Both the slowest first. A time constant is negative if it grows.
    size_t lag_count, resonance_count;
    struct quantity time_constants[PROCESS_ORDER_LIMIT];
    struct resonance {
        struct quantity omega, damping;
    } resonances[PROCESS_ORDER_LIMIT / 2];
    bool inverse;                 // it starts the wrong way
    struct process_model process; // its `changes` are NULL if there is none
    struct confidence_band step;
    size_t length; // of the informative part of the step
};

struct effect effect_unknown(void);

// `rows` is the record's length, and a gain under `negligible` does not matter. Check the arena for
// failure.
void effect_measure(struct effect *effect, const struct local_model *local, size_t input,
                    size_t rows, double negligible, struct arena *arena);
