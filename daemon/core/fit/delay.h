// A first guess at each input's delay, for the search to start from.
#pragma once

#include "daemon/core/model/lags.h"
#include "daemon/core/model/record.h"
#include "daemon/core/optimize/budget.h"

// Sets each input's first lag to the one, below `reach`, that gives a small linear model the least
// one-step error. False if memory ran out.
bool delay_estimate(const struct record *record, struct lags *lags, size_t reach,
                    struct meter *meter);
