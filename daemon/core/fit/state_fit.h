// A batch fit's models with state. Each is of one output, and is fitted by maximum likelihood.
#pragma once

#include "daemon/core/fit/fitter.h"

enum { STATE_LINEAR, STATE_CURVED, STATE_KINDS };

// Searches each output, and tells the fitter what that shows of the inputs' delays. Returns
// STATE_KINDS models for each output, in the fitter's arena; the caller frees those that are not
// NULL. A task's own start is the only one, if it has an observer.
struct predictor **state_fit_search(struct fitter *fitter);

// The rest take a fitter of one output.

// Trains a model with an observer on the rows outside a fold, with about this much work.
void state_fit_train(struct fitter *fitter, struct predictor *model, int fold, double work);
// Gives the model an observer, if it can have one and that makes the record likelier.
void state_fit_observe(struct fitter *fitter, struct predictor *model);
