// What the methods of optimisation share: their state, and a few moves on it.
#pragma once

#include "daemon/core/learn/estimator.h"
#include "daemon/core/optimize/objective.h"

struct optimizer {
    const struct method *method;
    struct objective *objective;
    const struct kernel *kernel;
    size_t size;
    double *weights; // the best point so far
    double cost;     // at `weights`
    // False after a change to the objective, which outdates what a method knows of it.
    bool up_to_date;
    double reach; // the method's damping, rate or temperature; 0 before its first step
    size_t steps;
    struct random random;
    double *gradient, *trial, *trial_gradient, *direction, *step_size;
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

// trial = weights + length * direction
void optimizer_aim(struct optimizer *optimizer, double length);
// Moves to `trial`.
void optimizer_accept(struct optimizer *optimizer, double cost);
// Computes `cost` and `gradient` unless they are known. False if the cost is infinite.
bool optimizer_refresh(struct optimizer *optimizer);
