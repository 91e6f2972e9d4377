// How a finished model does on a record.
#pragma once

#include "daemon/core/fit/settings.h"
#include "daemon/core/model/predictor.h"
#include "daemon/core/model/record.h"

struct fit_errors {
    // By output; NaN for one with no row to score.
    double rmse[CHANNEL_LIMIT], fit[CHANNEL_LIMIT];
    bool stable; // a free run stayed within ten times the record's range
};

// Scores a free run or one-step predictions. False if memory ran out.
bool fit_measure(struct predictor *predictor, const struct record *record, enum fit_goal goal,
                 struct fit_errors *errors);

// Compares a refit with a session's own model, on history that the refit has not seen. `ratio` gets
// its error over theirs, or NaN if there is too little to tell. False if memory ran out.
bool fit_compare(struct predictor *refit, struct predictor *current, const struct record *record,
                 enum fit_goal goal, double *ratio);
