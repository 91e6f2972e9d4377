// How a finished model does on a record, when it is stepped as a frozen session would step it.
#pragma once

#include "daemon/core/fit/settings.h"
#include "daemon/core/model/composite.h"
#include "daemon/core/model/record.h"

struct fit_errors {
    // By output; NaN for one with no row to score.
    double rmse[CHANNEL_LIMIT], fit[CHANNEL_LIMIT];
    size_t rows[CHANNEL_LIMIT];
    bool stable; // a free run stayed within ten times the record's range
};

// Scores a free run or one-step predictions, from row `first` on. A free run sees the outputs only
// before that row, and while its lags are not filled. False if memory ran out.
bool fit_measure(const struct composite *model, const struct record *record, size_t first,
                 enum fit_goal goal, struct fit_errors *errors);

// Runs freely through the record's inputs several times over, since a growing mode can match a
// drift for as long as the record lasts. False if memory ran out.
bool fit_check_stable(const struct composite *model, const struct record *record, bool *stable);

// Compares a refit with a session's own model, on history that the refit has not seen. `ratio` gets
// its error over theirs, or NaN if there is too little to tell. False if memory ran out.
bool fit_compare(const struct composite *refit, const struct composite *current,
                 const struct record *record, enum fit_goal goal, double *ratio);
