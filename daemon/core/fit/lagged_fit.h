// A batch fit's models on measured lags: training several, and choosing one on held-out rows.
#pragma once

#include "daemon/core/fit/trained_model.h"

// The caller frees the chosen model, whose score is that on the fitter's `folds`. It has no
// predictor if none was usable or the fit has halted.
struct trained_model lagged_fit_run(struct fitter *fitter);
