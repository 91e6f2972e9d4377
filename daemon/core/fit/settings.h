// The `fit` settings: how a batch fit searches, and how often a live session is refitted.
#pragma once

#include "daemon/core/optimize/optimizer.h"
#include "proto/value/schema.h"

enum fit_goal { GOAL_AUTO, GOAL_SIMULATION, GOAL_ONE_STEP };

// Stands for `auto` in the members below that allow it.
enum { FIT_AUTO = -1 };

// A plain value that owns no memory.
struct fit_settings {
    enum fit_method method;
    enum fit_goal objective;
    double effort, holdout;
    double restarts, iterations, regularization, spread; // or FIT_AUTO
    size_t seed, every;
};

// schema_defaults leaves out the members that can be `auto`: start from fit_settings_default.
extern const struct field fit_fields[];
extern const char *const fit_method_names[], *const fit_goal_names[];

struct fit_settings fit_settings_default(void);

static inline bool fit_settings_prescribe_training(const struct fit_settings *settings)
{
    return settings->method != FIT_LM || settings->restarts != FIT_AUTO ||
           settings->iterations != FIT_AUTO;
}
