// Simulated annealing. An iteration offers each weight one random move, and takes a rise in the
// cost with the Metropolis probability. The current point is `trial`, and `weights` is the best so
// far.
#include "daemon/core/optimize/method.h"

// The temperature is a relative rise in the cost, so it suits any units.
static const double FIRST_TEMPERATURE = 0.02, COOLING = 0.97, LAST_TEMPERATURE = 1e-7;
static const double FIRST_STEP_SIZE = 0.1, MOST_STEP_SIZE = 2;

static double cost_at(struct optimizer *optimizer, const double *weights)
{
    return objective_evaluate(optimizer->objective, weights, NULL, NULL);
}

static bool step(struct optimizer *optimizer)
{
    if (optimizer->reach == 0) {
        optimizer->reach = FIRST_TEMPERATURE / sqrt((double)optimizer->size);
        for (size_t i = 0; i < optimizer->size; i++)
            optimizer->step_size[i] = FIRST_STEP_SIZE;
        optimizer_aim(optimizer, 0);
    }
    if (!optimizer->up_to_date)
        optimizer->cost = cost_at(optimizer, optimizer->weights);
    optimizer->up_to_date = true;
    double here = cost_at(optimizer, optimizer->trial);
    for (size_t i = 0; i < optimizer->size && isfinite(here); i++) {
        double kept = optimizer->trial[i], *step_size = &optimizer->step_size[i];
        optimizer->trial[i] += random_uniform(&optimizer->random, -*step_size, *step_size);
        double cost = cost_at(optimizer, optimizer->trial);
        double draw = random_uniform(&optimizer->random, 0, 1);
        bool taken = draw < exp(-log(cost / here) / optimizer->reach);
        // Step sizes settle where about 40% of the moves are taken.
        *step_size = fmin(*step_size * (taken ? 1.3 : 0.84), MOST_STEP_SIZE);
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
