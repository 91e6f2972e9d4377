#include "daemon/core/validate/figures.h"

#include <math.h>
#include <string.h>

#include "daemon/core/model/columns.h"
#include "daemon/core/model/scaling.h"
#include "daemon/core/model/state.h"

// Shares of the range: the least jump, and the most spread, which for two levels is up to a half.
static const double WRAP_SHARE = 0.85, WRAP_SPREAD = 0.45;

enum { SETTLING_ROWS = 32 };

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

double figures_wrap(const struct record *window, const struct lags *lags, size_t output,
                    const struct figures *figures)
{
    const double *y = window->rows + lags->inputs + output;
    double largest = 0, steps = 0;
    // One such jump is as large as the spread, so most windows need no look.
    if (!(figures->rmse * figures->rmse * (double)figures->count >
          figures->spread * figures->spread))
        return 0;
    struct extent extent = record_extent(window, lags->inputs + output);
    double width = extent.high - extent.low;
    for (size_t t = 2; t + 1 < window->count; t++) {
        const double *now = y + t * window->stride;
        double step = fabs(*now - now[-(ptrdiff_t)window->stride]);
        // A spike is over within a row, on one side of this one or the other.
        bool lasts = fabs(now[window->stride] - now[-2 * (ptrdiff_t)window->stride]) > width / 2 &&
                     fabs(now[window->stride] - *now) < width / 2 &&
                     fabs(now[-2 * (ptrdiff_t)window->stride] - *now) > width / 2;
        if (step > WRAP_SHARE * width && lasts && fabs(now[lags->outputs]) > width / 2)
            largest = width;
        else if (!isnan(step))
            steps += step;
    }
    // Levels that are held, unlike an angle, do not creep across the range in between.
    return figures->spread < WRAP_SPREAD * largest && steps < 0.2 * largest * (double)window->count
               ? largest
               : 0;
}

struct predictor *figures_linear_model(const struct record *window, struct lags lags,
                                       const struct kernel *kernel)
{
    for (size_t channel = lags.inputs + lags.outputs; channel < lags_channels(&lags); channel++)
        lags.of[channel].count = 0;
    struct predictor *linear =
        predictor_create(&lags, &(struct model_shape){.family = FAMILY_LINEAR}, kernel);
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

bool figures_ahead(struct figures *by_output, struct predictor *predictor,
                   const struct record *window, size_t steps, size_t starts, struct arena *arena)
{
    size_t outputs = predictor->lags.outputs,
           lead = predictor->span + (predictor->observer.order ? SETTLING_ROWS : 0);
    double *values = arena_doubles(arena, state_size(predictor)), predicted[CHANNEL_LIMIT];
    struct sums *sums = arena_take(arena, outputs, sizeof *sums);
    struct state state;
    state_init(&state, predictor, arena);
    if (arena->failed)
        return false;
    // An odd interval does not lock on to the usual test signals.
    size_t interval = (window->count / starts) | 1;
    for (size_t t = 0; t + steps <= window->count; t++) {
        const double *row = record_row(window, t), *end = record_row(window, t + steps - 1);
        if (t > lead && t % interval == 0 &&
            state_gather(predictor, state.values, row, window->stride)) {
            memcpy(values, state.values, state_size(predictor) * sizeof *values);
            const double *ahead = row;
            for (; ahead <= end && !row_is_gap(ahead, window->stride); ahead += window->stride)
                state_coast(predictor, values, ahead, window->stride, predicted);
            const double *measured = predictor_outputs(predictor, end);
            for (size_t o = 0; ahead > end && o < outputs; o++)
                add(&sums[o], measured[o], measured[o] - predicted[o],
                    predictor_outputs(predictor, row - window->stride)[o]);
        }
        state_follow(&state, predictor, row, t, window->stride, predicted);
    }
    for (size_t o = 0; o < outputs; o++)
        by_output[o] = conclude(&sums[o]);
    return true;
}
