// From hyperparameters to a model that is ready to train.
#pragma once

#include "daemon/core/fit/hyperparameters.h"

// With random weights, and scaled for the subsample. NULL if memory ran out.
struct predictor *initial_model_create(struct fitter *fitter, const struct hyperparameters *hyper);
// Doubles the nodes in `hyper`, and returns a network of that size which starts out as `model`.
// NULL if the size is fixed, the new one is not allowed, or memory ran out.
struct predictor *initial_model_double(struct fitter *fitter, struct hyperparameters *hyper,
                                       struct predictor *model);
