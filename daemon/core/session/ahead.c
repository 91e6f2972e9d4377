#include "daemon/core/session/ahead.h"

#include <string.h>

bool ahead_init(struct ahead *ahead, size_t steps, const struct predictor *predictor, size_t stride)
{
    size_t parameters = predictor->model.parameters;
    *ahead = (struct ahead){.steps = steps, .parameters = parameters};
    if (steps == 0)
        return true;
    ahead->weights = arena_doubles(&ahead->arena, steps * parameters);
    ahead->run = arena_doubles(&ahead->arena, (predictor->span + steps) * stride);
    if (ahead->arena.failed) {
        arena_free(&ahead->arena);
        return false;
    }
    for (size_t i = 0; i < steps; i++)
        memcpy(ahead->weights + i * parameters, predictor->weights, parameters * sizeof(double));
    return true;
}

void ahead_predict(struct ahead *ahead, struct predictor *predictor, const struct history *history,
                   double *predicted)
{
    double *present = predictor->weights;
    size_t length = predictor->span + ahead->steps, stride = history->stride;
    memcpy(ahead->weights + ahead->oldest * ahead->parameters, present,
           ahead->parameters * sizeof *present);
    ahead->oldest = (ahead->oldest + 1) % ahead->steps;
    if (history_count(history) < length)
        return;
    memcpy(ahead->run, history_back(history, length - 1), length * stride * sizeof(double));
    predictor->weights = ahead->weights + ahead->oldest * ahead->parameters;
    predictor_run(predictor, ahead->run + predictor->span * stride, ahead->steps, stride);
    predictor->weights = present;
    memcpy(predicted, ahead->run + (length - 1) * stride + predictor->lags.inputs,
           predictor->lags.outputs * sizeof *predicted);
}

void ahead_archive(struct ahead *ahead, const struct archive *archive)
{
    if (ahead->steps == 0)
        return;
    ARCHIVE_ARRAY(archive, ahead, weights, ahead->steps * ahead->parameters);
    archive_bounded(archive, "oldest", &ahead->oldest, ahead->steps - 1);
}
