// The model that one output's response is read from, and how sure it is.
//
// A model on measured lags is biased by the sensor's noise, and a learner's covariance allows for
// drift and not for a wrong model. So this is a model with state, fitted anew to the samples held.
#pragma once

#include "daemon/core/response/uncertainty.h"
#include "daemon/core/select/ensemble.h"

struct estimate {
    size_t output;           // among the session's
    struct predictor *model; // owned; NULL if the samples give none
    struct predictor *rival; // owned; another that the samples do not rule out, or NULL
    struct record record;    // the rows that it rests on: those since the plant last changed
    struct uncertainty uncertainty;
    struct input_findings findings[MOST_STUDIED_INPUTS];
    bool feedback; // an input follows an output
    bool filtered; // as in the policy
};

struct estimate_request {
    const struct ensemble *ensemble;
    size_t output;
    struct record record; // of the session's channels
    bool linear;          // for a curved plant's average response
    // Without that suspicion, rows that other weights suit better show only the model's own limits.
    bool may_have_changed;
};

// False if memory runs out. The rest lives in the arena. Call estimate_free whatever the outcome.
bool estimate_from_samples(struct estimate *estimate, const struct estimate_request *request,
                           struct arena *arena);
// The selected model as it is, with no uncertainty.
bool estimate_from_selected(struct estimate *estimate, const struct ensemble *ensemble,
                            size_t output);
void estimate_free(struct estimate *estimate);
