// `lags: auto`: the lags that the next challenger tries.
//
// A linear search proposes them. It is blind to a lag that acts only through a curve, so a lag that
// the correlation tests ask for is tried too, and stays if its challenger wins.
#pragma once

#include "daemon/core/session/history.h"
#include "daemon/core/session/spec.h"
#include "daemon/core/validate/verdict.h"

struct revision {
    const struct spec *spec;
    size_t most_regressors;
    double (*proven)[2]; // for each channel, the first and last lag won by the tests, or NaN
    size_t channel, lag; // that the tests ask for
    bool asked, trying;
    uint64_t wait, not_before; // in rows of history
};

void revision_init(struct revision *revision, const struct spec *spec, size_t most_parameters,
                   struct arena *arena);
void revision_reset(struct revision *revision);

// True if the judgement is reason for a challenger now.
bool revision_hear(struct revision *revision, const struct judgement *judgement, uint64_t row);
struct lags revision_propose(struct revision *revision, const struct lags *in_use,
                             const struct record *lesson, const struct kernel *kernel);
// The last proposal has won.
void revision_confirm(struct revision *revision);

void revision_archive(struct revision *revision, const struct archive *archive);
