// Each input's first lag with any effect, for the grid of models on measured lags to start from.
//
// structure/linear_start.c seeks the dead time that suits a model with state, which is not the same
// lag. With that one in the grid, free runs of real rigs come out up to 60% worse.
#pragma once

#include "daemon/core/model/lags.h"
#include "daemon/core/model/record.h"
#include "daemon/core/optimize/budget.h"

// Sets each input's first lag to the one, below `reach`, that gives a small linear model the least
// one-step error. False if memory ran out.
bool delay_estimate(const struct record *record, struct lags *lags, size_t reach,
                    struct budget *budget);
