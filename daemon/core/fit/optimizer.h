// Batch optimisers. Each sees only an objective and a flat vector, so each fits every family.
#pragma once

#include "daemon/core/fit/objective.h"
#include "daemon/core/fit/settings.h"
#include "daemon/core/learn/estimator.h"

struct optimizer {
    const struct method *method;
    struct objective *objective;
    const struct kernel *kernel;
    size_t size;
    double *weights; // the best point so far
    double cost;     // at `weights`
    // False after a change to the objective, which outdates what a method knows of it.
    bool informed;
    double reach; // the method's damping, rate or temperature; 0 before its first step
    size_t steps;
    struct random random;
    double *gradient, *trial, *trial_gradient, *direction, *stride;
    double *curvature, *factor, *run; // only for a method that needs them
    struct estimator *estimator;      // only for online passes; the caller frees it
};

struct method {
    // One iteration. False if no further one can help.
    bool (*step)(struct optimizer *optimizer);
    size_t pace; // how many iterations it is given for one of Levenberg-Marquardt's
    bool needs_curvature;
};

extern const struct method method_lm, method_scg, method_rprop, method_backprop, method_annealing,
    method_online;

// Works on `weights` in place. False if the arena ran out of memory.
bool optimizer_init(struct optimizer *optimizer, enum fit_method method,
                    struct objective *objective, double *weights,
                    const struct learner_settings *learner, struct random *random,
                    struct arena *arena);

// trial = weights + length * direction
void optimizer_aim(struct optimizer *optimizer, double length);
// Moves to `trial`.
void optimizer_accept(struct optimizer *optimizer, double cost);
// Computes `cost` and `gradient` unless they are known. False if the cost is infinite.
bool optimizer_inform(struct optimizer *optimizer);
