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

bool optimizer_inform(struct optimizer *optimizer)
{
    if (!optimizer->informed)
        optimizer->cost =
            objective_evaluate(optimizer->objective, optimizer->weights, optimizer->gradient, NULL);
    optimizer->informed = true;
    return isfinite(optimizer->cost);
}
