#include "daemon/core/optimize/optimizer.h"

static const struct method *const methods[] = {
    [FIT_LM] = &method_lm,
    [FIT_SCG] = &method_scg,
    [FIT_RPROP] = &method_rprop,
    [FIT_BACKPROP] = &method_backprop,
    [FIT_ANNEALING] = &method_annealing,
    [FIT_ONLINE] = &method_online,
};

bool optimizer_init(struct optimizer *optimizer, enum fit_method method,
                    struct objective *objective, double *weights,
                    const struct learner_settings *learner, struct random *random,
                    struct arena *arena)
{
    size_t size = objective->predictor->model.parameters;
    size_t matrix = methods[method]->needs_curvature ? size * size : 0;
    *optimizer = (struct optimizer){
        .method = methods[method],
        .objective = objective,
        .kernel = objective->predictor->model.kernel,
        .size = size,
        .random = {random_bits(random)},
        .gradient = arena_doubles(arena, size),
        .trial = arena_doubles(arena, size),
        .trial_gradient = arena_doubles(arena, size),
        .direction = arena_doubles(arena, size),
        .step_size = arena_doubles(arena, size),
        .curvature = arena_doubles(arena, matrix),
        .factor = arena_doubles(arena, matrix),
        .run = arena_doubles(
            arena, matrix ? objective->record.count * objective->predictor->model.outputs : 0)};
    optimizer->weights = weights;
    if (method == FIT_ONLINE) {
        optimizer->estimator = estimator_create(predictor_copy(objective->predictor), learner);
        arena->failed |= !optimizer->estimator;
    }
    return !arena->failed;
}
