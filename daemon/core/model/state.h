// A model in motion: what it carries from one row to the next.
//
// Inputs are read from the rows. All else that the model looks at is in its state: past outputs,
// past residuals, filtered channels and the load. A row is state_predict, then state_advance, which
// takes a measurement if there is one. A forecast is the same steps with none.
#pragma once

#include "daemon/core/model/predictor.h"

struct state {
    double *values;        // the regressors that are not inputs, then the load; NaN if unknown
    struct kalman kalman;  // only with an observer
    uint64_t measured_run; // rows in a row with every output measured
};

static inline size_t state_size(const struct predictor *predictor)
{
    return predictor->model.regressors - predictor->input_taps + 1;
}

static inline double state_load(const struct predictor *predictor, const double *values)
{
    return values[state_size(predictor) - 1];
}

// Check the arena for failure.
void state_init(struct state *state, const struct predictor *predictor, struct arena *arena);
// Forgets the past, as at the start of a separate run.
void state_restart(struct state *state, const struct predictor *predictor);

// Fills the predictor's `raw` for a row, which `span` rows must precede. False if a value is
// unknown.
bool state_gather(struct predictor *predictor, const double *values, const double *row,
                  size_t stride);
// That, and the prediction, which is NaN if it returns false. The row may be NULL.
bool state_predict(struct predictor *predictor, const double *values, const double *row,
                   size_t stride, double *predicted);

// Both arrays are by the model's own outputs, with NaN for an unknown. If `impute`, the prediction
// stands in for a missing measurement; else the rows that need it get no prediction.
void state_advance(struct state *state, const struct predictor *predictor, const double *predicted,
                   const double *measured, bool impute);
// One row of a forecast. An unknown input counts as an average one.
void state_coast(struct predictor *predictor, double *values, const double *row, size_t stride,
                 double *predicted);
// Predicts and advances over one row of a record of the session's channels, which `earlier` rows
// precede.
void state_follow(struct state *state, struct predictor *predictor, const double *row,
                  size_t earlier, size_t stride, double *predicted);

void state_archive(struct state *state, const struct predictor *predictor,
                   const struct archive *archive);
