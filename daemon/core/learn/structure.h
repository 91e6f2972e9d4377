// Choosing lags from a record, quickly enough to do it while samples stream.
//
// A linear model starts with a wide window of lags on every channel. The end of a window that
// matters least is dropped, again and again, and the best trade of error against size is kept.
#pragma once

#include "daemon/core/kernel/kernel.h"
#include "daemon/core/model/lags.h"
#include "daemon/core/model/record.h"

// Changes `lags` only if others, with at most `most_regressors`, are clearly better on the rows for
// which `use` is true. Every channel keeps at least one lag.
void structure_search(struct lags *lags, const struct record *record,
                      bool (*use)(const double *row, size_t stride), size_t most_regressors,
                      const struct kernel *kernel);

// Widens a channel's window to hold a lag.
void structure_include(struct lag_range *range, size_t lag);
