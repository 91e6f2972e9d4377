// Choosing one output's model with state: its order, delays, noises and size.
#pragma once

#include "daemon/core/structure/state_task.h"

// The caller frees both. Either may be NULL, and `curved` is unless it beats `linear`.
struct state_found {
    struct predictor *linear, *curved;
    double correction; // the share of each innovation that the best one's filter takes up
    struct lags lags;  // of the best, or else as the limits start
};

// A horizon that suits the record, or 0 if the model that was found with none already looks that
// far.
size_t state_search_horizon(const struct state_task *task, const struct state_found *found);

struct state_found state_search(const struct state_task *task);
