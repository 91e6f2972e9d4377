// The fit of a model, as in Ljung's compare: 1 if it is exact, and 0 if it is no better than the
// mean.
#pragma once

// `spread` is the standard deviation of the measured values.
static inline double fit_figure(double rmse, double spread)
{
    return 1 - rmse / spread;
}
