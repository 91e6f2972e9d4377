// Choosing lags from a record, quickly enough to do it while samples stream.
//
// A linear model starts with a wide window of lags on every channel. The end of a window that
// matters least is dropped, again and again, and the best trade of error against size is kept.
#pragma once

#include "daemon/core/kernel/kernel.h"
#include "daemon/core/model/lags.h"
#include "daemon/core/model/record.h"

// Chooses at most `most_regressors` by the instructive rows, or leaves `lags` if those are too few.
// Each input's window opens at its first lag in `delays`. Every channel keeps at
// least one lag.
void structure_search(struct lags *lags, const struct lags *delays, const struct record *record,
                      size_t most_regressors, const struct kernel *kernel);
