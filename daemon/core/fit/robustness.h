// A test of robustness: whether a model works only on the very inputs that it was fitted to.
//
// Held-out rows cannot tell when a rig repeats one motion, or never excites high frequencies. So
// the model also runs with a little noise added to the inputs, and with the same noise subtracted.
// A plant's two responses nearly cancel; those of a model that bends where it has no data do not.
// Nor may it run away when the inputs swing further.
#pragma once

#include "daemon/core/optimize/objective.h"

struct robustness_probe {
    struct record records[3]; // noise subtracted, none, and added
    struct record amplified;
    double *runs[3];
    double spread[CHANNEL_LIMIT]; // of each output
};

// Check the arena for failure.
void robustness_prepare(struct robustness_probe *probe, const struct record *record,
                        const struct lags *lags, struct random *random, struct arena *arena);

// What to multiply the model's error by: from 1 for a robust model up to 3.
double robustness_penalty(const struct robustness_probe *probe, const struct objective *objective,
                          const double *weights);
