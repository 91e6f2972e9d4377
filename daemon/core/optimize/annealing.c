// Simulated annealing. An iteration offers each weight one random move, and takes a rise in the
// cost with the Metropolis probability. The search wanders in `trial`.
#include "daemon/core/optimize/method.h"

// The temperature is a relative rise in the cost, so it suits any units.
static const double FIRST_TEMPERATURE = 0.02, COOLING = 0.97, LAST_TEMPERATURE = 1e-7;
static const double FIRST_STRIDE = 0.1, MOST_STRIDE = 2;

static double cost_at(struct optimizer *optimizer, const double *weights)
{
    return objective_evaluate(optimizer->objective, weights, NULL, NULL);
}

static bool step(struct optimizer *optimizer)
{
    if (optimizer->reach == 0) {
        optimizer->reach = FIRST_TEMPERATURE / sqrt((double)optimizer->size);
        for (size_t i = 0; i < optimizer->size; i++)
            optimizer->stride[i] = FIRST_STRIDE;
        optimizer_aim(optimizer, 0);
    }
    if (!optimizer->informed)
        optimizer->cost = cost_at(optimizer, optimizer->weights);
    optimizer->informed = true;
    double here = cost_at(optimizer, optimizer->trial);
    for (size_t i = 0; i < optimizer->size && isfinite(here); i++) {
        double kept = optimizer->trial[i], *stride = &optimizer->stride[i];
        optimizer->trial[i] += random_uniform(&optimizer->random, -*stride, *stride);
        double cost = cost_at(optimizer, optimizer->trial);
        double luck = random_uniform(&optimizer->random, 0, 1);
        bool taken = luck < exp(-log(cost / here) / optimizer->reach);
        // Strides settle where about 40% of the moves are taken.
        *stride = fmin(*stride * (taken ? 1.3 : 0.84), MOST_STRIDE);
        if (taken)
            here = cost;
        else
            optimizer->trial[i] = kept;
        if (here < optimizer->cost)
            optimizer_accept(optimizer, here);
    }
    optimizer->reach = fmax(optimizer->reach * COOLING, LAST_TEMPERATURE);
    return isfinite(here);
}

const struct method method_annealing = {step, .pace = 10};
