#include "daemon/core/select/step_size.h"

#include <string.h>
#include <sys/param.h>

enum { FIRST_LOOK = 32, MOST_PARAMETERS = 600 };

static const double SETTLED = 0.03; // of the peak, over the second half of the run

// Two runs from the present state, with the inputs low. In the second, one input steps up.
struct paired_runs {
    const struct estimator *estimator;
    struct predictor *predictor;
    size_t output, longest, stride;
    double output_width;
    struct simulation {
        double *rows, *values, *psi;
        struct sensitivity sensitivity;
    } runs[2];
    double *difference;
};

static void restart(struct paired_runs *pair, const struct input_findings *inputs, size_t stepped)
{
    const struct predictor *predictor = pair->predictor;
    for (size_t r = 0; r < 2; r++) {
        struct simulation *run = &pair->runs[r];
        memcpy(run->values, pair->estimator->state.values, state_size(predictor) * sizeof(double));
        sensitivity_clear(&run->sensitivity);
        for (size_t t = 0; t <= 2 * predictor->span; t++)
            for (size_t i = 0; i < predictor->lags.inputs; i++)
                run->rows[t * pair->stride + i] =
                    r && i == stepped && t >= predictor->span ? inputs[i].high : inputs[i].low;
    }
    if (!predictor->lags.inputs)
        pair->runs[1].values[pair->runs[1].sensitivity.first_regressor] +=
            predictor->scaling.gain[pair->output];
}

static double advance(struct paired_runs *pair, size_t step, bool with_gradients)
{
    struct predictor *predictor = pair->predictor;
    double predicted[2][CHANNEL_LIMIT];
    for (size_t r = 0; r < 2; r++) {
        struct simulation *run = &pair->runs[r];
        const double *row =
            run->rows + (predictor->span + MIN(step, predictor->span)) * pair->stride;
        state_coast(predictor, run->values, row, pair->stride, predicted[r]);
        if (with_gradients) {
            sensitivity_gradient(&run->sensitivity, predictor, run->psi);
            sensitivity_advance(&run->sensitivity, predictor, run->psi, NULL);
        }
    }
    return predicted[1][pair->output] - predicted[0][pair->output];
}

// Steps until `difference` is within `tolerance` of its last value for good.
static size_t settling_time(const double *difference, size_t length, double tolerance)
{
    size_t time = length - 1;
    while (time > 0 && fabs(difference[time - 1] - difference[length - 1]) <= tolerance)
        time--;
    return time;
}

// Returns the run's length. One that integrates or runs away ends when it has crossed the range.
static size_t follow(struct paired_runs *pair, double *peak)
{
    size_t length = 0, look = FIRST_LOOK + 2 * pair->predictor->span;
    *peak = 0;
    while (length < pair->longest && *peak <= 2 * pair->output_width) {
        double difference = pair->difference[length] = advance(pair, length, false);
        if (!isfinite(difference))
            return 0;
        *peak = fmax(*peak, fabs(difference));
        if (++length < look)
            continue;
        if (settling_time(pair->difference, length, SETTLED * *peak) < length / 2)
            break;
        look += look / 2;
    }
    return length;
}

static double find_sigma(struct paired_runs *pair, size_t time, size_t length)
{
    const struct model *model = &pair->predictor->model;
    size_t last = MIN(length - 1, 3 * time);
    double variance = 0, *psi = pair->runs[1].psi;
    for (size_t step = 0; step <= last; step++) {
        advance(pair, step, true);
        if (step != time && step != last)
            continue;
        model->kernel->add_scaled(psi, -1, pair->runs[0].psi, model->parameters);
        variance = fmax(variance, estimator_uncertainty(pair->estimator, pair->output, psi));
    }
    return sqrt(variance);
}

static size_t measure(struct paired_runs *pair, struct step_size *sizes,
                      const struct input_findings *inputs)
{
    const struct predictor *predictor = pair->predictor;
    size_t response_time = 0;
    double largest = 0;
    for (size_t i = 0; i < MAX(1, predictor->lags.inputs); i++) {
        double peak;
        restart(pair, inputs, i);
        size_t length = follow(pair, &peak);
        if (length == 0)
            return 0;
        size_t time = settling_time(pair->difference, length, exp(-1) * peak);
        response_time = peak >= largest ? time + 1 : response_time;
        largest = fmax(largest, peak);
        if (!predictor->lags.inputs)
            break;
        restart(pair, inputs, i);
        sizes[i].peak = peak;
        sizes[i].sigma =
            predictor->model.parameters <= MOST_PARAMETERS ? find_sigma(pair, time, length) : 0;
    }
    return response_time;
}

size_t response_measure(struct step_size *sizes, const struct estimator *estimator, size_t output,
                        const struct input_findings *inputs, size_t longest, double output_width)
{
    struct arena arena = {0};
    struct predictor *predictor = estimator->predictor;
    struct paired_runs pair = {estimator,
                               predictor,
                               output,
                               longest,
                               predictor->lags.inputs,
                               output_width,
                               .difference = arena_doubles(&arena, longest)};
    for (struct simulation *run = pair.runs; run < pair.runs + 2; run++) {
        run->rows = arena_doubles(&arena, (2 * predictor->span + 1) * pair.stride);
        run->values = arena_doubles(&arena, state_size(predictor));
        run->psi = arena_doubles(&arena, kernel_padded(predictor->model.parameters));
        sensitivity_init(&run->sensitivity, predictor, output, &arena);
    }
    size_t time = arena.failed ? 0 : measure(&pair, sizes, inputs);
    arena_free(&arena);
    return time;
}
