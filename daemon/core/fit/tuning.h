// Choosing hyperparameters by cross-validation: a grid of orders, then random changes to the best.
#pragma once

#include "daemon/core/fit/trained_model.h"

enum { TUNING_KEPT = 16 };

// One set of hyperparameters on each of the fitter's folds. On a short record the models are
// already polished.
struct cross_validation {
    double score;
    double held_out[FOLD_LIMIT]; // the logarithms of the models' scores before that
    struct trained_model models[FOLD_LIMIT];
};

struct tuning {
    // How much higher the logarithm of each fold's score is than the others', over `evaluated`
    // sets.
    double fold_bias[FOLD_LIMIT], evaluated;
    size_t count;
    struct cross_validation best[TUNING_KEPT + 1]; // best first
};

// Whether the task leaves anything to choose.
bool tuning_is_needed(const struct fit_task *task);
// Fills a zeroed struct, with about as much work as given.
void tuning_run(struct tuning *tuning, struct fitter *fitter, double work);
void tuning_free(struct tuning *tuning);
