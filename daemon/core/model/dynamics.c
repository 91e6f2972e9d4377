#include "daemon/core/model/dynamics.h"

#include <complex.h>
#include <lapack.h>
#include <math.h>
#include <string.h>

#include "daemon/core/model/eigen.h"

enum { NEWTON_STEPS = 100, DRIFT_RESPONSES = 8 };

static const double DRIFT_SHARE = 0.03; // of the step responses

static void differentiate(struct predictor *predictor, double *predicted, double *coefficients)
{
    predictor_evaluate(predictor, predicted);
    for (size_t o = 0; o < predictor->model.outputs; o++)
        predictor_differentiate(predictor, o, NULL, coefficients + o * predictor->model.regressors);
}

// Each output's coefficients, summed over the lags of each channel. A channel is a column, stored
// as LAPACK stores them. The outputs' columns are negated and added to the identity.
static void sum_over_lags(const struct predictor *predictor, const double *coefficients,
                          double *sums)
{
    size_t inputs = predictor->lags.inputs, outputs = predictor->lags.outputs;
    memset(sums, 0, (inputs + outputs) * outputs * sizeof *sums);
    for (size_t o = 0; o < outputs; o++) {
        sums[(inputs + o) * outputs + o] = 1;
        for (size_t i = 0; i < predictor->measured; i++) {
            size_t channel = predictor->taps[i].channel;
            sums[channel * outputs + o] +=
                (channel < inputs ? 1 : -1) * coefficients[o * predictor->model.regressors + i];
        }
    }
}

static bool solve(double *matrix, size_t size, double *right, size_t columns)
{
    lapack_int order = (lapack_int)size, count = (lapack_int)columns, pivots[CHANNEL_LIMIT];
    lapack_int status = 0;
    if (columns > 0)
        LAPACK_dgesv(&order, &count, matrix, &order, pivots, right, &order, &status);
    return status == 0;
}

// The state is the past outputs. Each lag 1 comes from the model, and each later lag from the one
// before it.
static bool find_poles(struct dynamics *dynamics, const struct predictor *predictor,
                       struct arena *arena)
{
    size_t first = 0, inputs = predictor->lags.inputs;
    while (first < predictor->measured && predictor->taps[first].channel < inputs)
        first++;
    size_t count = dynamics->pole_count = predictor->measured - first;
    double *companion = arena_doubles(arena, count * count);
    dynamics->real = arena_doubles(arena, count);
    dynamics->imaginary = arena_doubles(arena, count);
    if (arena->failed || count == 0)
        return !arena->failed;
    for (size_t i = 0; i < count; i++) {
        struct tap tap = predictor->taps[first + i];
        if (tap.lag > 1)
            companion[i * count + i - 1] = 1;
        else
            memcpy(companion + i * count,
                   dynamics->coefficients + (tap.channel - inputs) * predictor->model.regressors +
                       first,
                   count * sizeof *companion);
    }
    if (!eigen_general(companion, count, dynamics->real, dynamics->imaginary, arena))
        return false;
    for (size_t i = 0; i < count; i++)
        dynamics->radius = fmax(dynamics->radius, hypot(dynamics->real[i], dynamics->imaginary[i]));
    return true;
}

bool dynamics_measure(struct dynamics *dynamics, struct predictor *predictor, struct arena *arena)
{
    size_t inputs = predictor->lags.inputs, outputs = predictor->lags.outputs;
    size_t count = outputs * predictor->model.regressors;
    *dynamics = (struct dynamics){.predicted = arena_doubles(arena, outputs),
                                  .coefficients = arena_doubles(arena, count),
                                  .gains = arena_doubles(arena, outputs * inputs)};
    double *sums = arena_doubles(arena, (inputs + outputs) * outputs);
    if (arena->failed)
        return false;
    differentiate(predictor, dynamics->predicted, dynamics->coefficients);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(dynamics->coefficients[i]))
            return false;
    sum_over_lags(predictor, dynamics->coefficients, sums);
    bool steady = solve(sums + inputs * outputs, outputs, sums, inputs);
    for (size_t i = 0; i < outputs * inputs; i++)
        dynamics->gains[i] = steady ? sums[i % inputs * outputs + i / inputs] : NAN;
    return find_poles(dynamics, predictor, arena);
}

// The factor of pole^t in an input's impulse response.
static double residue(const struct dynamics *dynamics, const struct predictor *predictor,
                      size_t pole, size_t input)
{
    double real = dynamics->real[pole];
    double complex result = 0;
    for (size_t i = 0; i < predictor->input_taps; i++)
        if (predictor->taps[i].channel == input)
            result += dynamics->coefficients[i] *
                      pow(real, predictor->lags.of[input].first - (double)predictor->taps[i].lag);
    for (size_t other = 0; other < dynamics->pole_count; other++)
        if (other != pole)
            result /= 1 - (dynamics->real[other] + I * dynamics->imaginary[other]) / real;
    return creal(result);
}

void dynamics_drop_drift(struct dynamics *dynamics, const struct predictor *predictor,
                         const double *steps, double samples)
{
    size_t inputs = predictor->lags.inputs, pole = 0;
    double span = DRIFT_RESPONSES * samples, own = 0, rest = 0, gains[CHANNEL_LIMIT];
    while (pole < dynamics->pole_count &&
           !(dynamics->imaginary[pole] == 0 && fabs(1 - dynamics->real[pole]) * span < 1))
        pole++;
    if (pole == dynamics->pole_count || predictor->lags.outputs > 1 || !(samples > 0))
        return;
    for (size_t i = 0; i < inputs; i++) {
        double factor = residue(dynamics, predictor, pole, i);
        gains[i] = dynamics->gains[i] - factor / (1 - dynamics->real[pole]);
        own += fabs(factor * span * steps[i]);
        rest += fabs(gains[i] * steps[i]);
    }
    if (!(own < DRIFT_SHARE * rest))
        return;
    memcpy(dynamics->gains, gains, inputs * sizeof *gains);
    dynamics->real[pole] = dynamics->real[--dynamics->pole_count];
    dynamics->imaginary[pole] = dynamics->imaginary[dynamics->pole_count];
    dynamics->radius = 0;
    for (size_t i = 0; i < dynamics->pole_count; i++)
        dynamics->radius = fmax(dynamics->radius, hypot(dynamics->real[i], dynamics->imaginary[i]));
}

void dynamics_own_point(const struct predictor *predictor, const double *point, double *own)
{
    size_t inputs = predictor->lags.inputs;
    for (size_t c = 0; c < inputs + predictor->lags.outputs; c++) {
        double value = point[c < inputs ? c : c + predictor->first_output];
        own[c] = isnan(value) ? predictor_center(predictor, c) : value;
    }
}

void dynamics_hold(struct predictor *predictor, const double *point)
{
    for (size_t i = 0; i < predictor->model.regressors; i++)
        predictor->raw[i] = i < predictor->measured ? point[predictor->taps[i].channel] : 0;
}

bool dynamics_find_rest(struct predictor *predictor, double *point, const bool *fixed,
                        struct arena *arena)
{
    size_t inputs = predictor->lags.inputs, outputs = predictor->lags.outputs;
    double *change = arena_doubles(arena, outputs), *y = point + inputs;
    double *coefficients = arena_doubles(arena, outputs * predictor->model.regressors);
    double *sums = arena_doubles(arena, (inputs + outputs) * outputs);
    for (size_t step = 0; step < NEWTON_STEPS && !arena->failed; step++) {
        dynamics_hold(predictor, point);
        differentiate(predictor, change, coefficients);
        sum_over_lags(predictor, coefficients, sums);
        double *matrix = sums + inputs * outputs;
        bool at_rest = true;
        for (size_t o = 0; o < outputs; o++) {
            change[o] = fixed[o] ? 0 : change[o] - y[o];
            at_rest &= fabs(change[o]) <= 1e-6 * predictor->scaling.gain[o] + 1e-12 * fabs(y[o]);
            for (size_t column = 0; fixed[o] && column < outputs; column++)
                matrix[column * outputs + o] = column == o;
        }
        if (at_rest)
            return true;
        if (!solve(matrix, outputs, change, 1))
            return false;
        // Half steps keep Newton's method from leaping over a bend.
        for (size_t o = 0; o < outputs; o++)
            y[o] += change[o] / 2;
    }
    return false;
}
