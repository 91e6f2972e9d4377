// Training models on their lags, and deciding among them on held-out rows.
#pragma once

#include "daemon/core/fit/member.h"

// The caller frees the winner, whose score is that on the fitter's `folds`. It has no model if none
// was usable or the fit has halted.
struct member contest_run(struct fitter *fitter);
