// Repeated online passes: an iteration takes the session's own learner over the record once more.
#include <string.h>

#include "daemon/core/optimize/method.h"

static bool step(struct optimizer *optimizer)
{
    struct objective *objective = optimizer->objective;
    const struct record *record = &objective->record;
    struct estimator *estimator = optimizer->estimator;
    size_t span = estimator->predictor->span;
    double row_work = WORK_PER_NS * estimator_step_ns(&estimator->settings, optimizer->size,
                                                      estimator->predictor->model.outputs);
    for (size_t t = span; t < record->count && !estimator->broken; t++) {
        if ((t >= objective->part.first && t < objective->part.end) == objective->part.outside)
            continue;
        estimator_step(estimator, record_row(record, t), record->stride, true);
        if (!budget_spend(objective->budget, row_work))
            return false;
    }
    if (estimator->broken)
        return false;
    memcpy(optimizer->trial, estimator->predictor->weights, optimizer->size * sizeof(double));
    optimizer_accept(optimizer, objective_evaluate(objective, optimizer->trial, NULL, NULL));
    return true;
}

const struct method method_online = {step, .pace = 1};
