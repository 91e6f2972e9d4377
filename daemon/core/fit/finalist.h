// The last round of a fit: the contest's winner against the models with state, under one judge.
#pragma once

#include "daemon/core/fit/member.h"
#include "daemon/core/fit/state_fit.h"

// Lower is better, and a model that runs away has infinity for both.
struct merit {
    // On held-out rows, raised for size and fragility as any member's score is, and never below
    // the error on the record that the model was then fitted to.
    double error;
    double score; // the same, but on a short record blended with that error
};

struct finalist {
    struct member member;
    struct merit merit;
    double allowed_error; // for a rival: any more, and it has lost to a linear model
};

static const struct finalist NO_FINALIST = {.merit = {INFINITY, INFINITY},
                                            .allowed_error = INFINITY};

// Takes over a member that has learnt from all rows, with its score on the held-out ones, and
// readies it for use.
struct finalist finalist_from_member(struct fitter *fitter, struct member member);

// The best that a fitter of one output can make of that output's models with state. It skips those
// that have no hope against a rival with this error.
struct finalist finalist_from_state(struct fitter *fitter,
                                    struct predictor *const models[STATE_KINDS],
                                    double rival_error);

static inline bool merit_beats(struct merit rival, const struct finalist *holder)
{
    return rival.score < holder->merit.score && rival.error <= holder->allowed_error;
}
