// The `learner` settings.
#pragma once

#include "proto/value/schema.h"

enum learner_method { LEARNER_RPE, LEARNER_PARALLEL_RPE, LEARNER_BACKPROP };

// Equation 44: lambda(t) = rate * lambda(t - 1) + 1 - rate. A constant has a rate of 1.
struct forgetting {
    double start, rate;
    bool automatic;
};

struct backprop_constant {
    double weights, thresholds;
    bool automatic;
};

struct learner_settings {
    enum learner_method method;
    struct forgetting forgetting;
    double p0; // 0 for auto
    struct backprop_constant rate, momentum;
    bool guards;
    // Not a setting. It multiplies automatic forgetting's walks, which suit a model with no state.
    double mobility;
};

extern const struct field learner_fields[];

struct learner_settings learner_settings_default(void);
struct learner_settings learner_settings_textbook(void);
