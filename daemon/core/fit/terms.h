// Selecting the few terms of a polynomial that explain a record.
#pragma once

#include "daemon/core/fit/training.h"
#include "daemon/core/model/scaling.h"

// A scaling that mixes no regressors and holds no linear model, so that each term of the
// polynomial is one term in the plant's units too.
void terms_scale(struct predictor *predictor, const struct moments *moments);

// Turns a polynomial with every term into one with at most `most`, and zero weights. Frees `full`.
// NULL if memory ran out.
struct predictor *terms_select(struct fitter *fitter, struct predictor *full, size_t most);
