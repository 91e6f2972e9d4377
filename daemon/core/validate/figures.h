// How well a model fits a window of history, beside two baselines: repeating the last value, and
// the least-squares linear model of that same window.
#pragma once

#include "daemon/core/model/predictor.h"
#include "daemon/core/model/record.h"

// Over the rows that have a residual. Unknown figures are NaN.
struct figures {
    size_t count;
    double rmse;
    double last_value_rmse;
    double spread; // the output's standard deviation
    double rms;    // the output's root mean square
};

struct figures figures_measure(const struct record *window, const struct lags *lags, size_t output);

// The size of unforeseen jumps right across the output's range, as when an angle wraps, or 0.
double figures_wrap(const struct record *window, const struct lags *lags, size_t output,
                    const struct figures *figures);

// The linear baseline, with these lags and no noise model. NULL if memory runs out.
struct predictor *figures_linear_model(const struct record *window, struct lags lags,
                                       const struct kernel *kernel);

// The error of each of the model's own outputs `steps` ahead, from up to `starts` points spread
// over the window. False if the arena ran out of memory.
bool figures_ahead(struct figures *by_output, struct predictor *predictor,
                   const struct record *window, size_t steps, size_t starts, struct arena *arena);
