// A whole model in the plant's own units: lags, scaling, a family and its weights.
//
//   r = the lagged values          (x, base) = (r - center) matrix + the matrix's last row
//   y = base + gain * model(x)
//
// The scaling can thus centre and decorrelate the regressors, and carry a linear model for the
// family to improve on.
#pragma once

#include "daemon/core/model/lags.h"
#include "daemon/core/model/model.h"
#include "daemon/core/model/observer.h"

struct tap {
    uint32_t channel, lag;
};

struct scaling {
    bool identity;  // x = r and y = model(x); the rest is then unused
    double *center; // one for each regressor
    double *matrix; // regressors + 1 rows, of regressors + outputs
    double *gain;   // one for each output
};

// One thread uses a predictor at a time.
struct predictor {
    struct arena arena;
    struct lags lags;
    size_t span;
    // The regressors are the inputs' lags, the outputs' lags, the residuals' lags and the filters.
    // These are where the first three end.
    size_t input_taps, measured, first_filter;
    size_t first_output; // among the session's, for a model of one of them
    struct observer observer;
    struct tap *taps;
    struct scaling scaling;
    struct model model;
    double *weights;
    // The last point: r, then x followed by base, then model(x).
    double *raw, *x, *scaled;
    double *seed, *by_x, *by_weights; // scratch
};

// Starts with no scaling and zero weights. Both return NULL if memory runs out.
struct predictor *predictor_create(const struct lags *lags, const struct model_shape *shape,
                                   const struct kernel *kernel);
struct predictor *predictor_copy(const struct predictor *source);
// A copy of all but the weights, with another shape.
struct predictor *predictor_reshape(const struct predictor *source,
                                    const struct model_shape *shape);
void predictor_free(struct predictor *predictor);

// The same model with an input's lags moved to start at `first`.
void predictor_set_delay(struct predictor *predictor, size_t input, size_t first);

// The level that the model was scaled for, of one of its own channels; 0 if it has none.
double predictor_center(const struct predictor *predictor, size_t channel);

// The model's own outputs in a row of the session's.
static inline const double *predictor_outputs(const struct predictor *predictor, const double *row)
{
    return row + predictor->lags.inputs + predictor->first_output;
}

static inline bool predictor_has_output(const struct predictor *predictor, size_t output)
{
    return output - predictor->first_output < predictor->lags.outputs;
}

// Fills `raw` from measured values alone, for a row of the model's own channels that `span` rows
// precede. False if an input or output is missing; a missing residual counts as zero.
bool predictor_gather(struct predictor *predictor, const double *row, size_t stride);
// Fills `x` from `raw`.
void predictor_scale(struct predictor *predictor);
// Fills `x` and `scaled` from `raw`, and gives each output in its own units.
void predictor_evaluate(struct predictor *predictor, double *y);
// At the last point evaluated: d(model output)/d(weights), and, unless `by_raw` is NULL,
// d(y)/d(raw) in the plant's units. `by_weights` may be NULL too.
void predictor_differentiate(struct predictor *predictor, size_t output, double *by_weights,
                             double *by_raw);
// Both of those for a model with a shortcut.
double predictor_shortcut(struct predictor *predictor, double *by_weights);
