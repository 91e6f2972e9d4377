// Choosing one output's model with state: its order, delays, noises and size.
#pragma once

#include "daemon/core/structure/likelihood.h"

struct state_task {
    struct record record; // of the inputs and this output
    const struct series *series;
    struct lag_limits limits;
    const bool *immediate; // by input: whether it may act at lag 0
    struct model_shape shape;
    bool may_be_linear;
    size_t most_parameters;
    const struct predictor *incumbent; // a start to try as well, or NULL
    uint64_t seed;
    size_t horizon;      // as in a likelihood
    struct meter *meter; // the search narrows once its budget is spent
};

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
