// Training one model, through the stages that lead it to a good free run.
#pragma once

#include "daemon/core/fit/hyperparameters.h"

#define TOLERANCE_COARSE 1e-3
#define TOLERANCE_FINE 1e-5

struct training {
    const struct record *record;
    int fold;
    enum fit_method method;
    const struct hyperparameters *hyper;
    bool from_start;   // first train on the one-step error and growing segments
    size_t iterations; // on the final objective, at Levenberg-Marquardt's pace unless `exact`
    bool exact;        // neither slow progress nor `work` ends it
    double tolerance;  // a few iterations that gain less than this share of the cost end it
    double work;
};

// Improves the predictor's weights, and stops early if the held-out error turns upward. Returns
// that error, or with no fold the training error, times the model's robustness penalty; infinity
// for a model that is unusable.
double training_run(struct fitter *fitter, struct predictor *predictor,
                    const struct training *training);

// The rows that a fold holds out.
struct part training_held_out(const struct fitter *fitter, const struct record *record, int fold);
// Sets up an objective for the fit's final one. False if memory ran out.
bool training_objective(struct fitter *fitter, struct predictor *predictor,
                        const struct record *record, struct objective *objective,
                        struct arena *arena);
