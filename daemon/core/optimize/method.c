#include "daemon/core/optimize/method.h"

#include <string.h>

void optimizer_aim(struct optimizer *optimizer, double length)
{
    for (size_t i = 0; i < optimizer->size; i++)
        optimizer->trial[i] = optimizer->weights[i] + length * optimizer->direction[i];
}

void optimizer_accept(struct optimizer *optimizer, double cost)
{
    memcpy(optimizer->weights, optimizer->trial, optimizer->size * sizeof(double));
    optimizer->cost = cost;
}

bool optimizer_refresh(struct optimizer *optimizer)
{
    if (!optimizer->up_to_date)
        optimizer->cost =
            objective_evaluate(optimizer->objective, optimizer->weights, optimizer->gradient, NULL);
    optimizer->up_to_date = true;
    return isfinite(optimizer->cost);
}
