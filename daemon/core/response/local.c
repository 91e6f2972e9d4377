#include "daemon/core/response/local.h"

#include <string.h>

#include "daemon/core/response/transfer.h"

// Changes are measured this far along each direction, where they are still linear.
static const double NUDGE = 1e-3;

static size_t own_output(const struct local_model *local, const struct predictor *predictor)
{
    return local->estimate->output - predictor->first_output;
}

// The correction, and then the directions that move the model itself.
static size_t count_moves(const struct uncertainty *uncertainty)
{
    return uncertainty->fisher ? 1 + uncertainty->fisher + uncertainty->stretches : 0;
}

static const double *move_at(const struct uncertainty *uncertainty, size_t move)
{
    return move ? uncertainty->directions + (move - 1) * uncertainty->size
                : uncertainty->correction;
}

// Of a model of one output, in the equation y = f(inputs, y).
static double denominator_at_rest(const struct predictor *predictor, const double *coefficients)
{
    double sum = 1;
    for (size_t i = predictor->input_taps; i < predictor->measured; i++)
        sum -= coefficients[i];
    return sum;
}

// Leaves `point` as it was unless the model rests within a width of the output's range.
static bool find_rest(const struct local_model *local, struct predictor *predictor,
                      const struct local_place *place, double *point, struct arena *arena)
{
    size_t inputs = predictor->lags.inputs, channel = inputs + local->estimate->output;
    double rest[CHANNEL_LIMIT], low = place->low[channel], high = place->high[channel];
    dynamics_own_point(predictor, place->values, point);
    memcpy(rest, point, sizeof rest);
    bool found =
        dynamics_find_rest(predictor, rest, place->given + inputs + predictor->first_output, arena);
    double y = rest[inputs + own_output(local, predictor)];
    found &= !(fabs(y - (low + high) / 2) > 1.5 * (high - low));
    if (found)
        memcpy(point, rest, sizeof rest);
    dynamics_hold(predictor, point);
    return found && !place->given[channel];
}

// A move of the weights also moves the place of rest, by one of Newton's steps.
static void measure_moves(struct local_model *local, double *weights)
{
    struct predictor *predictor = local->estimate->model;
    const struct uncertainty *uncertainty = &local->estimate->uncertainty;
    const struct model *model = &predictor->model;
    double *y = local->point + predictor->lags.inputs, rest = *y, predicted;
    memcpy(weights, predictor->weights, model->parameters * sizeof *weights);
    for (size_t move = 0; move < count_moves(uncertainty); move++) {
        model->kernel->add_scaled(predictor->weights, NUDGE, move_at(uncertainty, move),
                                  model->parameters);
        dynamics_hold(predictor, local->point);
        predictor_evaluate(predictor, &predicted);
        if (local->at_rest)
            *y += (predicted - *local->dynamics.predicted) /
                  denominator_at_rest(predictor, local->dynamics.coefficients);
        dynamics_hold(predictor, local->point);
        predictor_evaluate(predictor, &predicted);
        double *change = local->changes + move * model->regressors;
        predictor_differentiate(predictor, 0, NULL, change);
        for (size_t i = 0; i < model->regressors; i++)
            change[i] = (change[i] - local->dynamics.coefficients[i]) / NUDGE;
        memcpy(predictor->weights, weights, model->parameters * sizeof *weights);
        *y = rest;
    }
}

bool local_init(struct local_model *local, const struct estimate *estimate,
                const struct local_place *place, struct arena *arena)
{
    const struct model *model = &estimate->model->model;
    double *weights = arena_doubles(arena, model->parameters);
    *local = (struct local_model){
        estimate,
        .changes = arena_doubles(arena, count_moves(&estimate->uncertainty) * model->regressors)};
    local->at_rest = find_rest(local, estimate->model, place, local->point, arena);
    if (!dynamics_measure(&local->dynamics, estimate->model, arena))
        return false;
    measure_moves(local, weights);
    if (estimate->rival)
        find_rest(local, estimate->rival, place, local->rival_point, arena);
    return !estimate->rival || dynamics_measure(&local->rival, estimate->rival, arena);
}

// The row before the changes holds the correction's.
static struct confidence_band new_band(const struct local_model *local, size_t length,
                                       struct arena *arena)
{
    const struct uncertainty *uncertainty = &local->estimate->uncertainty;
    double *rows = arena_doubles(arena, (2 + uncertainty_count(uncertainty)) * length);
    return (struct confidence_band){uncertainty, length, rows, rows ? rows + 2 * length : NULL};
}

static double *change_at(const struct confidence_band *band, size_t move)
{
    return band->values + (1 + move) * band->length;
}

static const double *extra_lags_at(const struct local_model *local, size_t move, size_t input)
{
    const struct estimate *estimate = local->estimate;
    return move_at(&estimate->uncertainty, move) + estimate->model->model.parameters +
           input * EXTRA_LAGS;
}

static void correct(const struct confidence_band *band)
{
    for (size_t i = 0; i < band->length; i++)
        band->values[i] += change_at(band, 0)[i];
}

struct confidence_band local_step(const struct local_model *local, size_t input, size_t length,
                                  struct arena *arena)
{
    const struct predictor *model = local->estimate->model, *rival = local->estimate->rival;
    struct confidence_band band = new_band(local, length, arena);
    size_t moves = count_moves(band.uncertainty);
    double *all = arena_doubles(arena, length * (rival ? rival : model)->lags.outputs);
    double *lagged = arena_doubles(arena, EXTRA_LAGS * length); // what each extra lag changes
    if (arena->failed)
        return band;
    double *step = band.values;
    transfer_step(model, local->dynamics.coefficients, input, length, all);
    memcpy(step, all + own_output(local, model) * length, length * sizeof *step);
    for (size_t k = 0; k < EXTRA_LAGS; k++) {
        double pole = band.uncertainty->poles[k], x = 0;
        for (size_t t = 0; t < length; t++) {
            lagged[k * length + t] = x - step[t];
            x = pole * x + (1 - pole) * step[t];
        }
    }
    for (size_t move = 0; move < moves; move++) {
        double *change = change_at(&band, move);
        transfer_step_change(model, local->dynamics.coefficients,
                             local->changes + move * model->model.regressors, input, step, length,
                             change);
        for (size_t k = 0; k < EXTRA_LAGS; k++)
            model->model.kernel->add_scaled(change, extra_lags_at(local, move, input)[k],
                                            lagged + k * length, length);
    }
    correct(&band);
    if (rival) {
        transfer_step(rival, local->rival.coefficients, input, length, all);
        for (size_t t = 0; t < length; t++)
            change_at(&band, moves)[t] = all[own_output(local, rival) * length + t] - step[t];
    }
    return band;
}

void local_frequency(const struct local_model *local, size_t input, const double *omegas,
                     size_t count, double delay, struct confidence_band *log_magnitude,
                     struct confidence_band *phase, struct arena *arena)
{
    const struct predictor *model = local->estimate->model, *rival = local->estimate->rival;
    *log_magnitude = new_band(local, count, arena);
    *phase = new_band(local, count, arena);
    size_t moves = count_moves(phase->uncertainty);
    struct phasors own, other;
    phasors_init(&own, model, arena);
    phasors_init(&other, rival ? rival : model, arena);
    double last = -M_PI / 2; // so that a negative gain starts at -180 degrees
    for (size_t k = 0; k < count && !arena->failed; k++) {
        phasors_tune(&own, omegas[k]);
        double complex plain =
            phasors_respond(&own, local->dynamics.coefficients, input, own_output(local, model));
        double complex value = plain;
        for (size_t move = 0; move < moves; move++) {
            const double *changes = local->changes + move * model->model.regressors;
            double complex change =
                phasors_change(&own, local->dynamics.coefficients, changes, input, plain);
            for (size_t d = 0; d < EXTRA_LAGS; d++)
                change += extra_lags_at(local, move, input)[d] * plain * (own.shift - 1) /
                          (1 - phase->uncertainty->poles[d] * own.shift);
            value += move ? 0 : change;
            change_at(log_magnitude, move)[k] = creal(change / value);
            change_at(phase, move)[k] = cimag(change / value);
        }
        if (rival) {
            phasors_tune(&other, omegas[k]);
            double complex ratio = phasors_respond(&other, local->rival.coefficients, input,
                                                   own_output(local, rival)) /
                                   value;
            change_at(log_magnitude, moves)[k] = cabs(ratio) - 1;
            change_at(phase, moves)[k] = carg(ratio);
        }
        last += remainder(carg(value) + delay * omegas[k] - last, 2 * M_PI);
        log_magnitude->values[k] = log(cabs(value));
        phase->values[k] = last - delay * omegas[k];
    }
}

// Moves `point` to rest at this level of an input. Returns the output, or NaN.
static double rest_at(const struct local_model *local, struct predictor *predictor, double *point,
                      size_t input, double level, struct arena *arena)
{
    static const bool all_free[CHANNEL_LIMIT];
    double trial[CHANNEL_LIMIT];
    memcpy(trial, point, sizeof trial);
    trial[input] = level;
    if (!dynamics_find_rest(predictor, trial, all_free, arena))
        return NAN;
    memcpy(point, trial, sizeof trial);
    return point[predictor->lags.inputs + own_output(local, predictor)];
}

static void measure_steady(const struct local_model *local, const struct confidence_band *band,
                           size_t index, double *gradient)
{
    struct predictor *model = local->estimate->model;
    double by_raw[REGRESSOR_LIMIT];
    predictor_differentiate(model, 0, gradient, by_raw);
    double scale = model->scaling.gain[0] / denominator_at_rest(model, by_raw);
    for (size_t move = 0; move < count_moves(band->uncertainty); move++)
        change_at(band, move)[index] =
            scale * model->model.kernel->dot(gradient, move_at(band->uncertainty, move),
                                             model->model.parameters);
    if (scale < 0) // it would run away from there
        band->values[index] = NAN;
}

// It works outward from the point, so as to stay on that branch of the curve.
struct confidence_band local_steady(const struct local_model *local, size_t input,
                                    const double *levels, size_t count, struct arena *arena)
{
    struct predictor *model = local->estimate->model, *rival = local->estimate->rival;
    struct confidence_band band = new_band(local, count, arena);
    double *gradient = arena_doubles(arena, model->model.parameters);
    size_t above = 0, moves = count_moves(band.uncertainty);
    while (above < count && levels[above] < local->point[input])
        above++;
    double point[CHANNEL_LIMIT], rival_point[CHANNEL_LIMIT];
    for (size_t done = 0; done < count && !arena->failed; done++) {
        size_t k = done < above ? above - 1 - done : done;
        if (done == 0 || done == above) {
            memcpy(point, local->point, sizeof point);
            memcpy(rival_point, local->rival_point, sizeof point);
        }
        band.values[k] = rest_at(local, model, point, input, levels[k], arena);
        if (moves && !isnan(band.values[k]))
            measure_steady(local, &band, k, gradient);
        if (rival)
            change_at(&band, moves)[k] =
                rest_at(local, rival, rival_point, input, levels[k], arena) - band.values[k];
    }
    if (!arena->failed)
        correct(&band);
    return band;
}
