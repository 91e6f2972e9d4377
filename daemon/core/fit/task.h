// What a batch fit is asked for, and what it gives.
#pragma once

#include "daemon/core/fit/settings.h"
#include "daemon/core/learn/settings.h"
#include "daemon/core/model/composite.h"
#include "daemon/core/model/record.h"

struct fit_task {
    struct record record;
    struct fit_settings settings; // an `auto` objective is simulation, where the plant has inputs
    struct learner_settings learner; // for online passes
    struct lag_limits limits;
    struct model_shape shape;
    bool may_be_linear;            // whatever the shape's family
    bool scaled;                   // false gives the family the regressors as they are
    const struct composite *start; // NULL, or the only starting point, which decides the above
    size_t most_parameters;
    const struct kernel *kernel;
    // Called every few milliseconds; false cancels the fit. May be NULL.
    bool (*report)(void *context, const char *stage, double share_done);
    void *context;
};

struct fit_result {
    struct composite model; // the caller frees it
    enum fit_goal objective;
    size_t structures, starts, iterations;
    double regularization;
    // For each output, the RMS error on held-out rows before they too were fitted, or NaN.
    double held_out[CHANNEL_LIMIT];
};
