// The k-step prediction of each row: a free run from k rows back, with the inputs that followed and
// the weights of that time, so that it owes nothing to the outputs since.
#pragma once

#include "daemon/core/model/predictor.h"
#include "daemon/core/session/history.h"

// A zeroed one predicts nothing.
struct ahead {
    struct arena arena;
    size_t steps, parameters, oldest;
    double *weights; // a ring of the last `steps` sets
    double *run;
};

// False if memory runs out.
bool ahead_init(struct ahead *ahead, size_t steps, const struct predictor *predictor,
                size_t stride);
// Predicts the newest row's outputs. Call it once for each row, before learning from it.
void ahead_predict(struct ahead *ahead, struct predictor *predictor, const struct history *history,
                   double *predicted);
void ahead_archive(struct ahead *ahead, const struct archive *archive);
