// Everything about a model that training does not decide, and the ways in which tuning varies it.
#pragma once

#include "daemon/core/fit/fitter.h"

struct hyperparameters {
    struct lags lags;
    enum family family;
    size_t size;  // nodes, or the most terms; 0 keeps the task's shape
    double ridge; // see scaling_choose
    double regularization, spread;
    double outer_penalty; // see objective_regularize
};

// Whether a polynomial has only some of its terms.
static inline bool is_sparse_polynomial(const struct model_shape *shape)
{
    return shape->family == FAMILY_POLYNOMIAL && (shape->terms.automatic || shape->terms.count);
}

// Which of them the task leaves open.
struct tunable {
    bool size, regularization, nodes;
};

struct tunable hyperparameters_tunable(const struct fit_task *task, enum family family);
// Where tuning starts, and what is used without it.
struct hyperparameters hyperparameters_default(const struct fitter *fitter, enum family family);
// Changes one tunable value by a step, or sometimes nothing.
void hyperparameters_perturb(const struct fit_task *task, struct hyperparameters *hyper,
                             struct random *random);
bool hyperparameters_equal(const struct hyperparameters *a, const struct hyperparameters *b);

struct model_shape hyperparameters_shape(const struct fitter *fitter,
                                         const struct hyperparameters *hyper);
// Of the initial model, which for a polynomial has every term.
size_t hyperparameters_count_weights(const struct fitter *fitter,
                                     const struct hyperparameters *hyper);
// Whether the lags are usable and the model is within the limits.
bool hyperparameters_are_allowed(const struct fitter *fitter, const struct hyperparameters *hyper);
