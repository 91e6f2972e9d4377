// What one input does to one output, in an engineer's figures. Time is in rows.
#pragma once

#include "daemon/core/response/local.h"
#include "daemon/core/response/process_model.h"

enum finding {
    FINDING_UNDETERMINED,
    FINDING_SETTLES,
    FINDING_INTEGRATES,
    FINDING_UNSTABLE,
    FINDING_NO_EFFECT,
};

// Either is NaN if unknown.
struct figure {
    double value, sigma;
};

struct effect {
    enum finding finding;
    struct figure gain, rate, dead_time;
    size_t integrators;
    double least_time_constant; // that an integrator could have in truth
    // Both the slowest first. A time constant is negative if it grows.
    size_t lag_count, resonance_count;
    struct figure time_constants[PROCESS_ORDER_LIMIT];
    struct resonance {
        struct figure omega, damping;
    } resonances[PROCESS_ORDER_LIMIT / 2];
    bool inverse;                 // it starts the wrong way
    struct process_model process; // its `changes` are NULL if there is none
    struct band step;
    size_t length; // of the step, that tells its story
};

struct effect effect_unknown(void);

// `rows` is the record's length, and a gain under `negligible` does not matter. False if the arena
// ran out of memory.
bool effect_measure(struct effect *effect, const struct local *local, size_t input, size_t rows,
                    double negligible, struct arena *arena);
