#include "daemon/core/validate/figures.h"

#include <math.h>
#include <string.h>

#include "daemon/core/model/scaling.h"

struct sums {
    size_t count, pairs;
    double origin; // the first output, so that a large offset costs no precision
    double output, output_squares, error_squares, step_squares;
};

static inline void add(struct sums *sums, double measured, double error, double last)
{
    if (isnan(measured) || isnan(error))
        return;
    if (sums->count++ == 0)
        sums->origin = measured;
    double value = measured - sums->origin;
    sums->output += value;
    sums->output_squares += value * value;
    sums->error_squares += error * error;
    if (!isnan(last)) {
        sums->pairs++;
        sums->step_squares += (measured - last) * (measured - last);
    }
}

static struct figures conclude(const struct sums *sums)
{
    double count = (double)sums->count, mean = sums->output / count;
    double spread = sqrt(fabs(sums->output_squares / count - mean * mean));
    return (struct figures){.count = sums->count,
                            .rmse = sqrt(sums->error_squares / count),
                            .last_value_rmse = sqrt(sums->step_squares / (double)sums->pairs),
                            .spread = spread,
                            .rms = hypot(sums->origin + mean, spread)};
}

struct figures figures_measure(const struct record *window, const struct lags *lags, size_t output)
{
    struct sums sums = {0};
    double last = NAN;
    for (size_t t = 0; t < window->count; t++) {
        const double *measured = record_row(window, t) + lags->inputs + output;
        add(&sums, *measured, measured[lags->outputs], last);
        last = *measured;
    }
    return conclude(&sums);
}

struct predictor *figures_linear_model(const struct record *window, const struct predictor *model)
{
    struct lags lags = model->lags;
    for (size_t channel = lags.inputs + lags.outputs; channel < lags_channels(&lags); channel++)
        lags.of[channel].count = 0;
    struct predictor *linear = predictor_create(
        &lags, &(struct model_shape){.family = FAMILY_LINEAR}, model->model.kernel);
    struct arena arena = {0};
    struct moments moments;
    if (linear && !(moments_measure(&moments, linear, window, NULL, &arena) &&
                    scaling_choose(linear, &moments, 1, &arena))) {
        predictor_free(linear);
        linear = NULL;
    }
    arena_free(&arena);
    return linear;
}

// A row with no residual at all holds a stand-in for a spike, or follows one.
static bool is_sound(const struct record *window, const struct lags *lags, size_t first,
                     size_t count)
{
    for (size_t t = first; t < first + count; t++) {
        const double *measured = record_row(window, t) + lags->inputs;
        size_t o = 0;
        while (o < lags->outputs && !isnan(measured[o]) && isnan(measured[lags->outputs + o]))
            o++;
        if (o == lags->outputs)
            return false;
    }
    return true;
}

bool figures_ahead(struct figures *by_output, struct predictor *predictor,
                   const struct record *window, size_t steps, size_t starts, struct arena *arena)
{
    const struct lags *lags = &predictor->lags;
    size_t lead = predictor->span ? predictor->span : 1, length = lead + steps;
    double *run = arena_doubles(arena, length * window->stride);
    struct sums *sums = arena_take(arena, lags->outputs, sizeof *sums);
    if (arena->failed)
        return false;
    // An odd interval does not lock on to the usual test signals.
    size_t interval = (window->count / starts) | 1;
    for (size_t t = 0; t + length <= window->count; t += interval) {
        if (!is_sound(window, lags, t + lead, steps))
            continue;
        memcpy(run, record_row(window, t), length * window->stride * sizeof *run);
        predictor_run(predictor, run + lead * window->stride, steps, window->stride);
        const double *measured = record_row(window, t + length - 1) + lags->inputs;
        const double *predicted = run + (length - 1) * window->stride + lags->inputs;
        const double *last = record_row(window, t + lead - 1) + lags->inputs;
        for (size_t o = 0; o < lags->outputs; o++)
            add(&sums[o], measured[o], measured[o] - predicted[o], last[o]);
    }
    for (size_t o = 0; o < lags->outputs; o++)
        by_output[o] = conclude(&sums[o]);
    return true;
}
