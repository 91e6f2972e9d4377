#include "daemon/core/response/transfer.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

// Denormal numbers are slow.
static double flushed(double value)
{
    return fabs(value) < 1e-200 ? 0 : value;
}

static double forcing(const struct predictor *predictor, const double *coefficients, size_t input,
                      size_t t)
{
    double sum = 0;
    for (size_t i = 0; i < predictor->input_taps; i++)
        if (predictor->taps[i].channel == input && predictor->taps[i].lag <= t)
            sum += coefficients[i];
    return sum;
}

void transfer_step(const struct predictor *predictor, const double *coefficients, size_t input,
                   size_t length, double *steps)
{
    struct lag_range lags = predictor->lags.of[input];
    double forcings[CHANNEL_LIMIT];
    memset(forcings, 0, predictor->lags.outputs * sizeof *forcings);
    for (size_t t = 0; t < length; t++)
        for (size_t o = 0; o < predictor->lags.outputs; o++) {
            const double *own = coefficients + o * predictor->model.regressors;
            if (t - lags.first < lags.count)
                forcings[o] = forcing(predictor, own, input, t);
            double y = forcings[o];
            for (size_t i = predictor->measured; i-- > predictor->input_taps;) {
                struct tap tap = predictor->taps[i];
                if (tap.lag <= t)
                    y += own[i] *
                         steps[(tap.channel - predictor->lags.inputs) * length + t - tap.lag];
            }
            steps[o * length + t] = flushed(y);
        }
}

void transfer_step_change(const struct predictor *predictor, const double *coefficients,
                          const double *changes, size_t input, const double *step, size_t length,
                          double *change)
{
    struct lag_range lags = predictor->lags.of[input];
    size_t first = predictor->input_taps, order = predictor->measured - first;
    double forced = 0;
    for (size_t t = 0; t < length; t++) {
        if (t - lags.first < lags.count)
            forced = forcing(predictor, changes, input, t);
        double y = forced;
        for (size_t lag = MIN(order, t); lag > 0; lag--)
            y += changes[first + lag - 1] * step[t - lag] +
                 coefficients[first + lag - 1] * change[t - lag];
        change[t] = flushed(y);
    }
}

void phasors_init(struct phasors *phasors, const struct predictor *predictor, struct arena *arena)
{
    size_t outputs = predictor->lags.outputs;
    *phasors = (struct phasors){
        predictor, .taps = arena_take(arena, predictor->measured, sizeof(double complex)),
        .equations = arena_take(arena, outputs * (outputs + 1), sizeof(double complex))};
}

void phasors_tune(struct phasors *phasors, double omega)
{
    phasors->shift = cexp(-I * omega);
    for (size_t i = 0; i < phasors->predictor->measured; i++)
        phasors->taps[i] = cexp(-I * omega * phasors->predictor->taps[i].lag);
}

// The outputs' equations are solved by Gauss and Jordan's elimination.
double complex phasors_respond(const struct phasors *phasors, const double *coefficients,
                               size_t input, size_t output)
{
    const struct predictor *predictor = phasors->predictor;
    size_t inputs = predictor->lags.inputs, outputs = predictor->lags.outputs, width = outputs + 1;
    double complex *rows = memset(phasors->equations, 0, outputs * width * sizeof *rows);
    for (size_t o = 0; o < outputs; o++) {
        rows[o * width + o] = 1;
        for (size_t i = 0; i < predictor->measured; i++) {
            size_t channel = predictor->taps[i].channel;
            double coefficient = coefficients[o * predictor->model.regressors + i];
            if (channel >= inputs)
                rows[o * width + channel - inputs] -= coefficient * phasors->taps[i];
            else if (channel == input)
                rows[o * width + outputs] += coefficient * phasors->taps[i];
        }
    }
    for (size_t pivot = 0; pivot < outputs; pivot++)
        for (size_t o = 0; o < outputs; o++) {
            double complex factor =
                o == pivot ? 0 : rows[o * width + pivot] / rows[pivot * width + pivot];
            for (size_t k = pivot; o != pivot && k < width; k++)
                rows[o * width + k] -= factor * rows[pivot * width + k];
        }
    return rows[output * width + outputs] / rows[output * width + output];
}

double complex phasors_change(const struct phasors *phasors, const double *coefficients,
                              const double *changes, size_t input, double complex response)
{
    const struct predictor *predictor = phasors->predictor;
    double complex above = 0, below = 1;
    for (size_t i = 0; i < predictor->measured; i++) {
        if (i >= predictor->input_taps) {
            above += changes[i] * phasors->taps[i] * response;
            below -= coefficients[i] * phasors->taps[i];
        } else if (predictor->taps[i].channel == input) {
            above += changes[i] * phasors->taps[i];
        }
    }
    return above / below;
}
