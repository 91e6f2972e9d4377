// Levenberg-Marquardt: Gauss-Newton steps, damped by as much as the last steps showed to be needed.
#include <lapack.h>
#include <string.h>

#include "daemon/core/optimize/method.h"

// Damping is relative to the mean curvature.
static const double FIRST_DAMPING = 1e-3, LEAST_DAMPING = 1e-18, MOST_DAMPING = 1e6;

// Solves (curvature + damping I) direction = -gradient. False if that matrix is not positive.
static bool solve(struct optimizer *optimizer, double damping)
{
    size_t size = optimizer->size;
    memcpy(optimizer->factor, optimizer->curvature, size * size * sizeof(double));
    for (size_t i = 0; i < size; i++) {
        optimizer->factor[i * size + i] += damping;
        optimizer->direction[i] = -optimizer->gradient[i];
    }
    lapack_int order = (lapack_int)size, one = 1, status = 0;
    LAPACK_dposv("L", &order, &one, optimizer->factor, &order, optimizer->direction, &order,
                 &status);
    double rows = (double)size;
    return budget_spend(optimizer->objective->budget, rows * rows * (rows / 5 + 60)) && status == 0;
}

static double try_direction(struct optimizer *optimizer)
{
    optimizer_aim(optimizer, 1);
    optimizer->objective->run = optimizer->run;
    double cost = objective_evaluate(optimizer->objective, optimizer->trial, NULL, NULL);
    optimizer->objective->run = NULL;
    return cost;
}

// A network's valleys are narrow and curved, so a straight step soon climbs the side. The errors
// that it ran into, put through the same linear system, bend it back (geodesic acceleration).
// Leaves the better of the two steps in `trial`, and returns its cost.
static double accelerate(struct optimizer *optimizer, double damping, double straight_cost)
{
    struct objective *objective = optimizer->objective;
    const struct kernel *kernel = optimizer->kernel;
    size_t size = optimizer->size;
    double *excess = optimizer->trial_gradient, *direction = optimizer->direction;
    objective->other_run = optimizer->run;
    objective_evaluate(objective, optimizer->weights, excess, NULL);
    objective->other_run = NULL;
    for (size_t i = 0; i < size; i++)
        excess[i] += (damping + objective->penalty[i]) * direction[i];
    lapack_int order = (lapack_int)size, one = 1, status = 0;
    LAPACK_dpotrs("L", &order, &one, optimizer->factor, &order, excess, &order, &status);
    if (!(kernel->dot(excess, excess, size) < kernel->dot(direction, direction, size)))
        return straight_cost;
    kernel->add_scaled(optimizer->trial, -1, excess, size);
    double cost = objective_evaluate(objective, optimizer->trial, NULL, NULL);
    if (cost < straight_cost)
        return cost;
    optimizer_aim(optimizer, 1);
    return straight_cost;
}

static bool step(struct optimizer *optimizer)
{
    const struct kernel *kernel = optimizer->kernel;
    size_t size = optimizer->size;
    const double *direction = optimizer->direction;
    optimizer->cost = objective_evaluate(optimizer->objective, optimizer->weights,
                                         optimizer->gradient, optimizer->curvature);
    double mean = 0;
    for (size_t i = 0; i < size; i++)
        mean += optimizer->curvature[i * size + i] / (double)size;
    if (!isfinite(optimizer->cost) || !isfinite(mean) || mean == 0)
        return false;
    if (optimizer->reach == 0)
        optimizer->reach = FIRST_DAMPING;
    for (size_t failures = 1; optimizer->reach < MOST_DAMPING; failures++) {
        double damping = optimizer->reach * mean, cost = INFINITY;
        if (solve(optimizer, damping))
            cost = try_direction(optimizer);
        double expected = damping * kernel->dot(direction, direction, size) -
                          kernel->dot(direction, optimizer->gradient, size);
        if (isfinite(cost) && optimizer->cost - cost < 0.8 * expected)
            cost = accelerate(optimizer, damping, cost);
        if (cost < optimizer->cost) {
            // Nielsen's rule: the nearer the fall came to the one expected, the less damping.
            double success = 2 * (optimizer->cost - cost) / expected - 1;
            optimizer->reach *= fmax(0.2, 1 - success * success * success);
            optimizer->reach = fmax(optimizer->reach, LEAST_DAMPING);
            optimizer_accept(optimizer, cost);
            return true;
        }
        optimizer->reach = ldexp(optimizer->reach, (int)failures);
    }
    return false;
}

const struct method method_lm = {step, .pace = 1, .needs_curvature = true};
