// The last step of a fit: one criterion for the model on measured lags and for those with state.
#pragma once

#include "daemon/core/fit/state_fit.h"
#include "daemon/core/fit/trained_model.h"

// Lower is better, and a model that runs away has infinity for both.
struct rating {
    // On held-out rows, penalised for size and lack of robustness as any trained model's score is,
    // and never below the error on the record that the model was then fitted to.
    double error;
    double score; // the same, but on a short record blended with that error
};

struct rated_model {
    struct trained_model trained;
    struct rating rating;
    double allowed_error; // for a rival: any more, and it has lost to a linear model
};

static const struct rated_model NO_RATED_MODEL = {.rating = {INFINITY, INFINITY},
                                                  .allowed_error = INFINITY};

// Takes over a model that was trained on all rows, with its score on the held-out ones, and
// readies it for use.
struct rated_model rate_trained_model(struct fitter *fitter, struct trained_model trained);

// The best that a fitter of one output can make of that output's models with state. It skips those
// that are far worse than a rival with this error.
struct rated_model rate_state_models(struct fitter *fitter,
                                     struct predictor *const models[STATE_KINDS],
                                     double rival_error);

static inline bool rating_beats(struct rating rival, const struct rated_model *holder)
{
    return rival.score < holder->rating.score && rival.error <= holder->allowed_error;
}
