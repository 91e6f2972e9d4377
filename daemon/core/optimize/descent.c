// Optimisers that need only the gradient.
#include <string.h>

#include "daemon/core/optimize/method.h"

static double evaluate_trial(struct optimizer *optimizer)
{
    return objective_evaluate(optimizer->objective, optimizer->trial, optimizer->trial_gradient,
                              NULL);
}

static void accept_with_gradient(struct optimizer *optimizer, double cost)
{
    optimizer_accept(optimizer, cost);
    memcpy(optimizer->gradient, optimizer->trial_gradient, optimizer->size * sizeof(double));
}

static double dot(const struct optimizer *optimizer, const double *a, const double *b)
{
    return optimizer->kernel->dot(a, b, optimizer->size);
}

// Batch backpropagation with momentum. The rate grows while the cost falls; a rise halves it and
// drops the momentum.
static bool gradient_step(struct optimizer *optimizer)
{
    const double momentum = 0.95, first_step = 0.01, least_step = 1e-14;
    if (!optimizer_refresh(optimizer))
        return false;
    double slope = sqrt(dot(optimizer, optimizer->gradient, optimizer->gradient));
    if (optimizer->reach == 0)
        optimizer->reach = first_step / slope;
    for (size_t i = 0; i < optimizer->size; i++)
        optimizer->direction[i] =
            momentum * optimizer->direction[i] - optimizer->reach * optimizer->gradient[i];
    optimizer_aim(optimizer, 1);
    double cost = evaluate_trial(optimizer);
    if (cost < optimizer->cost) {
        accept_with_gradient(optimizer, cost);
        optimizer->reach *= 1.05;
    } else {
        memset(optimizer->direction, 0, optimizer->size * sizeof(double));
        optimizer->reach /= 2;
    }
    return optimizer->reach * slope > least_step;
}

// Resilient backpropagation (iRprop-): each weight has its own step size, which grows while the
// sign of its slope holds. The current point is `trial`, and `direction` holds the last slopes.
static bool rprop_step(struct optimizer *optimizer)
{
    const double first_size = 0.01, least_size = 1e-13, most_size = 1;
    size_t size = optimizer->size;
    if (!optimizer->up_to_date)
        optimizer->cost = objective_evaluate(optimizer->objective, optimizer->weights, NULL, NULL);
    optimizer->up_to_date = true;
    if (optimizer->reach == 0) {
        optimizer->reach = first_size;
        for (size_t i = 0; i < size; i++)
            optimizer->step_size[i] = first_size;
        optimizer_aim(optimizer, 0);
    }
    double cost = evaluate_trial(optimizer), longest = 0;
    if (cost < optimizer->cost)
        optimizer_accept(optimizer, cost);
    bool diverged = !(cost < 100 * optimizer->cost);
    for (size_t i = 0; i < size; i++) {
        double slope = diverged ? 0 : optimizer->trial_gradient[i],
               *step_size = &optimizer->step_size[i];
        double agreement = slope * optimizer->direction[i];
        if (agreement > 0)
            *step_size = fmin(*step_size * 1.2, most_size);
        if (agreement < 0 || diverged)
            *step_size /= 2;
        optimizer->direction[i] = agreement < 0 ? 0 : slope;
        if (diverged)
            optimizer->trial[i] = optimizer->weights[i];
        else if (optimizer->direction[i] != 0)
            optimizer->trial[i] -= copysign(*step_size, slope);
        longest = fmax(longest, *step_size);
    }
    return isfinite(optimizer->cost) && longest > least_size;
}

// Scaled conjugate gradients: a difference of gradients gives the curvature along the direction,
// and a damping term stands in for a line search.
static bool scg_step(struct optimizer *optimizer)
{
    const double probe = 1e-6, first_damping = 1e-6, least_damping = 1e-15, most_damping = 1e40;
    double *direction = optimizer->direction, *gradient = optimizer->gradient;
    if (!optimizer_refresh(optimizer))
        return false;
    if (optimizer->reach == 0 || !(dot(optimizer, direction, gradient) < 0)) {
        optimizer->kernel->scale(direction, -1, gradient, optimizer->size);
        optimizer->reach = fmax(optimizer->reach, first_damping);
    }
    double slope = dot(optimizer, direction, gradient);
    double square = dot(optimizer, direction, direction), nudge = probe / sqrt(square);
    optimizer_aim(optimizer, nudge);
    evaluate_trial(optimizer);
    double bend = fabs(dot(optimizer, direction, optimizer->trial_gradient) - slope) / nudge;
    if (!isfinite(bend))
        return false;
    while (optimizer->reach < most_damping) {
        double length = -slope / (bend + optimizer->reach * square);
        optimizer_aim(optimizer, length);
        double cost = evaluate_trial(optimizer);
        double success = (cost - optimizer->cost) / (length * slope);
        if (success > 0.75)
            optimizer->reach = fmax(optimizer->reach / 4, least_damping);
        if (!(success > 0.25))
            optimizer->reach = fmax(4 * optimizer->reach, bend / square);
        if (!(cost < optimizer->cost))
            continue;
        const double *next = optimizer->trial_gradient;
        double keep = (dot(optimizer, next, next) - dot(optimizer, next, gradient)) / -slope;
        for (size_t i = 0; i < optimizer->size; i++)
            direction[i] = fmax(keep, 0) * direction[i] - next[i];
        accept_with_gradient(optimizer, cost);
        return true;
    }
    return false;
}

const struct method method_backprop = {gradient_step, .pace = 20};
const struct method method_rprop = {rprop_step, .pace = 20};
const struct method method_scg = {scg_step, .pace = 10};
