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
    size_t measured; // regressors that are not residuals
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
void predictor_free(struct predictor *predictor);

// Fills `raw` for the row at `row`, which `span` rows must precede. False if an input or output
// that it needs is missing; a missing residual counts as zero.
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
// A free run over `count` rows from `row` on: writes each row's outputs from the rows before it,
// and clears its residuals. An output that cannot be computed is NaN.
void predictor_run(struct predictor *predictor, double *row, size_t count, size_t stride);
