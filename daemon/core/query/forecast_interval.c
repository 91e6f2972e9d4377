// How far a forecast can be trusted: its interval, and whether it is unstable.
#include <math.h>
#include <string.h>

#include "daemon/core/model/dynamics.h"
#include "daemon/core/query/forecast.h"

// The weights' uncertainty is worked out at so many steps, for a model up to this size.
enum { UNCERTAINTY_POINTS = 16, MOST_PARAMETERS = 600 };

static const double RUNAWAY = 3; // widths of the range learnt
static const double UNSTABLE_RADIUS = 1.001;
// Finding n poles costs about as much as n squared steps. A request may spend this many on them.
static const double MOST_POLE_STEPS = 1e6;

static double *copy_state(const struct candidate *candidate, struct arena *arena)
{
    size_t size = state_size(candidate->predictor);
    double *values = arena_doubles(arena, size);
    return values ? memcpy(values, candidate->estimator->state.values, size * sizeof *values)
                  : NULL;
}

// At the point last evaluated.
static bool is_locally_unstable(struct forecast *forecast, struct predictor *predictor)
{
    struct arena arena = {0};
    struct dynamics dynamics;
    bool unstable =
        !dynamics_measure(&dynamics, predictor, &arena) || dynamics.radius > UNSTABLE_RADIUS;
    forecast->arena->failed |= arena.failed;
    arena_free(&arena);
    return unstable;
}

void forecast_judge_start(struct forecast *forecast, size_t output)
{
    const struct candidate *selected = forecast->session->ensemble.selections[output].selected;
    double *values = copy_state(selected, forecast->arena), predicted[CHANNEL_LIMIT];
    if (!values)
        return;
    state_coast(selected->predictor, values, forecast->rows, forecast->stride, predicted);
    forecast->unstable_at_start[output] = is_locally_unstable(forecast, selected->predictor);
}

// Once there is no time left to find poles, a forecast that needs them counts as unstable.
bool forecast_is_unstable(struct forecast *forecast, const struct forecast_outlook *outlook,
                          size_t output)
{
    const struct session *session = forecast->session;
    const struct channel_screen *channel =
        &session->screen.channels[session->spec.layout.inputs + output];
    const double *values = outlook->values + output * forecast->steps;
    struct predictor *selected = session->ensemble.selections[output].selected->predictor;
    bool runaway = false;
    for (size_t t = 0; t < forecast->steps; t++) {
        if (isnan(values[t]))
            return true;
        runaway |= screen_is_outside(channel, values[t], RUNAWAY);
    }
    if (runaway ? !outlook->out_of_range : !forecast->unstable_at_start[output])
        return runaway;
    if (forecast->pole_steps > MOST_POLE_STEPS)
        return true;
    forecast->pole_steps += pow((double)(selected->measured - selected->input_taps), 2);
    return is_locally_unstable(forecast, selected);
}

// An innovation moves the state as a measurement would.
static void disturb(double *values, const struct candidate *selected,
                    const struct sensitivity *sensitivity, double innovation)
{
    const struct predictor *predictor = selected->predictor;
    const struct lags *lags = &predictor->lags;
    size_t residuals = predictor->measured - predictor->input_taps;
    for (size_t o = 0; o < sensitivity->output; o++)
        residuals += lags->of[lags->inputs + lags->outputs + o].count;
    if (predictor->observer.order)
        predictor->model.kernel->add_scaled(values, innovation,
                                            selected->estimator->state.kalman.gain,
                                            predictor->observer.order + 1);
    else if (sensitivity->order)
        values[sensitivity->first_regressor - predictor->input_taps] += innovation;
    if (lags->of[lags->inputs + lags->outputs + sensitivity->output].count)
        values[residuals] += innovation;
}

// What the selected model expects of its error at each step, from the noise. That of every step is
// taken to spread as one deviation on the first step does.
static void expect_noise(const struct forecast *forecast, size_t output,
                         const struct sensitivity *sensitivity, double *variances,
                         struct arena *arena)
{
    const struct candidate *selected = forecast->session->ensemble.selections[output].selected;
    double *plain = copy_state(selected, arena), *disturbed = copy_state(selected, arena);
    double sum = forecast->session->outputs[output].variance, y[2][CHANNEL_LIMIT];
    for (size_t t = 0; t < forecast->steps && !arena->failed; t++) {
        const double *row = forecast->rows + t * forecast->stride;
        state_coast(selected->predictor, disturbed, row, forecast->stride, y[1]);
        state_coast(selected->predictor, plain, row, forecast->stride, y[0]);
        if (t == 0)
            disturb(disturbed, selected, sensitivity, sqrt(sum));
        variances[t] = sum += pow(y[1][sensitivity->output] - y[0][sensitivity->output], 2);
    }
}

// The same from its weights.
static void expect_weight_error(const struct forecast *forecast, size_t output,
                                struct sensitivity *sensitivity, double *variances,
                                struct arena *arena)
{
    const struct candidate *selected = forecast->session->ensemble.selections[output].selected;
    struct predictor *predictor = selected->predictor;
    size_t steps = forecast->steps, every = steps / UNCERTAINTY_POINTS + 1;
    double *values = copy_state(selected, arena), predicted[CHANNEL_LIMIT];
    double *psi = arena_doubles(arena, kernel_padded(predictor->model.parameters));
    for (size_t t = 0, known = 0; t < steps && !arena->failed; t++) {
        state_coast(predictor, values, forecast->rows + t * forecast->stride, forecast->stride,
                    predicted);
        sensitivity_gradient(sensitivity, predictor, psi);
        sensitivity_advance(sensitivity, predictor, psi, NULL);
        if ((steps - 1 - t) % every != 0)
            continue;
        double variance = estimator_uncertainty(selected->estimator, sensitivity->output, psi);
        while (known <= t)
            variances[known++] = variance;
    }
}

// Past forecast errors set the interval as far as they reach. The noise model carries it further,
// and widens it where the model has not been.
void forecast_find_interval(struct forecast *forecast, const struct forecast_outlook *outlook,
                            size_t output)
{
    const struct ensemble *ensemble = &forecast->session->ensemble;
    const struct forecast_errors *past = &ensemble->selections[output].forecast_errors;
    const struct predictor *selected = ensemble->selections[output].selected->predictor;
    size_t steps = forecast->steps, reach = (3U << forecast_errors_last_band(past)) / 2;
    bool tried = !isnan(forecast_errors_variance(past, 1, 0));
    struct arena arena = {0};
    double *noise = arena_doubles(&arena, steps), *weights = arena_doubles(&arena, steps);
    double *variances = outlook->variances + output * steps;
    struct sensitivity sensitivity;
    sensitivity_init(&sensitivity, selected, output - selected->first_output, &arena);
    if (!tried || steps > reach + 1)
        expect_noise(forecast, output, &sensitivity, noise, &arena);
    if ((!tried || outlook->out_of_range || ensemble_has_flaw(ensemble)) &&
        selected->model.parameters <= MOST_PARAMETERS)
        expect_weight_error(forecast, output, &sensitivity, weights, &arena);
    for (size_t t = 0; t < steps && !arena.failed; t++) {
        double variance = tried ? forecast_errors_variance(past, (double)t + 1, variances[t])
                                : noise[t] + variances[t];
        if (tried && t > reach && noise[reach] > 0)
            variance *= noise[t] / noise[reach];
        variances[t] = weights[t] > variance ? weights[t] : variance; // an unknown stays so
    }
    forecast->arena->failed |= arena.failed;
    arena_free(&arena);
}
