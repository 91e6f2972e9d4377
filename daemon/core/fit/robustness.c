#include "daemon/core/fit/robustness.h"

#include <string.h>

#include "daemon/core/model/columns.h"

// Both are shares of a channel's standard deviation.
static const double NOISE = 0.1, HALF_PENALTY_CURVATURE = 0.1;
static const double AMPLIFICATION = 1.4, WORST_FACTOR = 3;

void robustness_prepare(struct robustness_probe *probe, const struct record *record,
                        const struct lags *lags, struct random *random, struct arena *arena)
{
    size_t doubles = record->count * record->stride;
    double *less = arena_doubles(arena, doubles), *more = arena_doubles(arena, doubles);
    double *amplified = arena_doubles(arena, doubles);
    probe->amplified = (struct record){amplified, record->count, record->stride};
    const double *rows[] = {less, record->rows, more};
    for (size_t i = 0; i < 3; i++) {
        probe->records[i] = (struct record){rows[i], record->count, record->stride};
        probe->runs[i] = arena_doubles(arena, record->count * lags->outputs);
    }
    if (arena->failed)
        return;
    memcpy(less, record->rows, doubles * sizeof *less);
    memcpy(more, record->rows, doubles * sizeof *more);
    memcpy(amplified, record->rows, doubles * sizeof *amplified);
    for (size_t input = 0; input < lags->inputs; input++) {
        struct level level = record_level(record, input);
        for (size_t at = input; at < doubles; at += record->stride) {
            double noise = NOISE * level.spread * random_normal(random);
            less[at] -= noise;
            more[at] += noise;
            amplified[at] = level.mean + AMPLIFICATION * (amplified[at] - level.mean);
        }
    }
    for (size_t o = 0; o < lags->outputs; o++)
        probe->spread[o] = record_level(record, lags->inputs + o).spread;
}

double robustness_penalty(const struct robustness_probe *probe, const struct objective *objective,
                          const double *weights)
{
    struct objective runner = *objective;
    size_t outputs = objective->predictor->model.outputs;
    size_t length = probe->records[0].count * outputs;
    runner.part = WHOLE_RECORD;
    runner.record = probe->amplified;
    objective_evaluate(&runner, weights, NULL, NULL);
    if (runner.tally.clamped)
        return WORST_FACTOR;
    for (size_t i = 0; i < 3; i++) {
        runner.record = probe->records[i];
        runner.run = memset(probe->runs[i], 0, length * sizeof(double));
        objective_evaluate(&runner, weights, NULL, NULL);
    }
    double squares = 0;
    for (size_t i = 0; i < length; i++) {
        double uncancelled = (probe->runs[0][i] + probe->runs[2][i]) / 2 - probe->runs[1][i];
        double spread = probe->spread[i % outputs];
        squares += spread > 0 ? uncancelled * uncancelled / (spread * spread) : 0;
    }
    double curvature = sqrt(squares / (double)length);
    return isfinite(curvature)
               ? 1 + (WORST_FACTOR - 1) * curvature / (curvature + HALF_PENALTY_CURVATURE)
               : WORST_FACTOR;
}
