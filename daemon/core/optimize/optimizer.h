// Batch optimisers. Each sees only an objective and a flat vector, so each fits every family.
#pragma once

#include "daemon/core/optimize/method.h"

enum fit_method { FIT_LM, FIT_SCG, FIT_RPROP, FIT_BACKPROP, FIT_ANNEALING, FIT_ONLINE };

// Works on `weights` in place. False if the arena ran out of memory.
bool optimizer_init(struct optimizer *optimizer, enum fit_method method,
                    struct objective *objective, double *weights,
                    const struct learner_settings *learner, struct random *random,
                    struct arena *arena);
