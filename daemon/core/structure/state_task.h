// What the search for one output's model with state works from.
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
    size_t horizon;        // as in a likelihood
    struct budget *budget; // the search narrows once its budget is spent
};
