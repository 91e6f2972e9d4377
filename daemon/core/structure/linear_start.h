// A first linear model of one output, and its delays, from no guess at all.
//
// Least squares on measured lags is biased by the sensor's noise. Steiglitz and McBride's cure is
// to filter every channel by the last estimate of the plant's own poles, and to solve again.
#pragma once

#include "daemon/core/model/observer.h"
#include "daemon/core/model/series.h"

enum { LINEAR_TERM_LIMIT = 64 };

// y = constant + coefficients * regressors
struct linear_model {
    struct lags lags;
    double coefficients[LINEAR_TERM_LIMIT], constant;
};

// Which disturbance the estimate is right for.
enum linear_noise {
    LINEAR_SENSOR_NOISE,
    LINEAR_WANDERING_LOAD,
    LINEAR_EQUATION_ERROR,
    LINEAR_NOISE_COUNT
};

struct linear_request {
    enum linear_noise noise;
    const struct linear_model *earlier; // whose poles are the first filter, or NULL
    // Unless NULL, each delay that these leave open is sought, from its present one on.
    const struct lag_limits *delay_limits;
    const struct observer *observer; // unless NULL, it gives the noise, in place of the first two
};

// Fills in a model whose lags are set. False if memory runs out or the result is not finite.
bool linear_start(struct linear_model *model, const struct series *series,
                  const struct linear_request *request);

static inline const double *linear_poles(const struct linear_model *model)
{
    return model->coefficients + lags_regressors(&model->lags) -
           model->lags.of[model->lags.inputs].count;
}

// About how many rows the output takes to move by its own spread.
size_t linear_time_scale(const struct series *series);

// Whether y(t) = a[0] y(t-1) + a[1] y(t-2) ... dies away.
bool linear_is_stable(const double *a, size_t order);
// Draws the roots of 1 - a[0] z^-1 - ... in toward zero until they are inside the unit circle.
void linear_stabilize(double *a, size_t order);
// values = values / (1 - a[0] q^-1 - ...), reading `order` values before the start.
void linear_filter(double *values, size_t count, const double *a, size_t order);
