#include "daemon/core/model/state.h"

#include <math.h>
#include <string.h>

#include "daemon/core/model/record.h"

void state_init(struct state *state, const struct predictor *predictor, struct arena *arena)
{
    *state = (struct state){arena_doubles(arena, state_size(predictor))};
    if (predictor->observer.order)
        kalman_init(&state->kalman, &predictor->observer, arena);
    if (!arena->failed)
        state_restart(state, predictor);
}

void state_restart(struct state *state, const struct predictor *predictor)
{
    for (size_t i = predictor->input_taps; i <= predictor->model.regressors; i++) {
        bool zero = i == predictor->model.regressors ||
                    (i >= predictor->measured && i < predictor->first_filter);
        state->values[i - predictor->input_taps] = zero ? 0 : NAN;
    }
    state->measured_run = 0;
}

bool state_gather(struct predictor *predictor, const double *values, const double *row,
                  size_t stride)
{
    const struct tap *taps = predictor->taps;
    double *raw = predictor->raw;
    bool unknown = false;
    size_t i = 0;
    for (; i < predictor->input_taps; i++)
        unknown |= isnan(raw[i] = (row - taps[i].lag * stride)[taps[i].channel]);
    for (; i < predictor->model.regressors; i++)
        unknown |= isnan(raw[i] = *values++);
    return !unknown;
}

static void evaluate(struct predictor *predictor, const double *values, double *predicted)
{
    predictor_evaluate(predictor, predicted);
    if (predictor->observer.order)
        predicted[0] += state_load(predictor, values);
}

bool state_predict(struct predictor *predictor, const double *values, const double *row,
                   size_t stride, double *predicted)
{
    bool known = row && state_gather(predictor, values, row, stride);
    if (known)
        evaluate(predictor, values, predicted);
    for (size_t o = 0; !known && o < predictor->lags.outputs; o++)
        predicted[o] = NAN;
    return known;
}

// Returns the end of the lags.
static inline double *shift_in(double *lags, size_t count, double newest)
{
    for (size_t i = 0; i < count; i++) {
        double older = lags[i];
        lags[i] = newest;
        newest = older;
    }
    return lags + count;
}

// Each channel's filters follow its nearest lag, with time constants of 2, 4, 8 ... samples.
static void advance_filters(double *filters, const struct predictor *predictor)
{
    const struct lags *lags = &predictor->lags;
    const double *nearest = predictor->raw;
    for (size_t c = 0; c < lags->inputs + lags->outputs; nearest += lags->of[c++].count) {
        double share = 0.5;
        for (size_t k = 0; lags->of[c].count && k < lags->filters; k++, filters++, share /= 2)
            if (!isnan(*nearest))
                *filters = isnan(*filters) ? *nearest : *filters + share * (*nearest - *filters);
    }
}

static void shift(double *values, const struct predictor *predictor, const double *outputs,
                  const double *predicted)
{
    const struct lags *lags = &predictor->lags;
    for (size_t o = 0; o < lags->outputs; o++)
        values = shift_in(values, lags->of[lags->inputs + o].count, outputs[o]);
    for (size_t o = 0; predictor->first_filter > predictor->measured && o < lags->outputs; o++) {
        double residual = outputs[o] - predicted[o];
        values = shift_in(values, lags->of[lags->inputs + lags->outputs + o].count,
                          isnan(residual) ? 0 : residual);
    }
    if (lags->filters)
        advance_filters(values, predictor);
    if (predictor->observer.order)
        *values *= predictor->observer.load_memory;
}

static void observe(struct state *state, const struct predictor *predictor, double predicted,
                    double measured)
{
    const struct observer *observer = &predictor->observer;
    double *x = state->values;
    if (isnan(x[0])) {
        for (size_t i = 0; i < observer->order; i++)
            x[i] = measured;
        kalman_start(&state->kalman, observer);
        return;
    }
    if (isnan(predicted)) {
        predicted = x[0];
        for (size_t i = 1; i < observer->order; i++)
            predicted += observer->coefficients[i] * (x[i] - x[0]);
        kalman_lose_inputs(&state->kalman, observer);
    }
    shift(x, predictor, &predicted, &predicted);
    for (size_t i = 0; !isnan(measured) && i <= observer->order; i++)
        x[i] += state->kalman.gain[i] * (measured - predicted);
    kalman_advance(&state->kalman, observer, !isnan(measured));
}

void state_advance(struct state *state, const struct predictor *predictor, const double *predicted,
                   const double *measured, bool impute)
{
    const struct lags *lags = &predictor->lags;
    double outputs[CHANNEL_LIMIT];
    const double *last = state->values;
    state->measured_run++;
    for (size_t o = 0; o < lags->outputs; last += lags->of[lags->inputs + o++].count) {
        outputs[o] = measured[o];
        if (!isnan(measured[o]))
            continue;
        state->measured_run = 0;
        if (impute)
            outputs[o] = isnan(predicted[o]) ? *last : predicted[o];
    }
    if (predictor->observer.order)
        observe(state, predictor, predicted[0], measured[0]);
    else
        shift(state->values, predictor, outputs, predicted);
}

void state_coast(struct predictor *predictor, double *values, const double *row, size_t stride,
                 double *predicted)
{
    if (!state_gather(predictor, values, row, stride))
        for (size_t i = 0; i < predictor->input_taps; i++)
            if (isnan(predictor->raw[i]))
                predictor->raw[i] = predictor->scaling.center[i];
    evaluate(predictor, values, predicted);
    shift(values, predictor, predicted, predicted);
}

void state_follow(struct state *state, struct predictor *predictor, const double *row,
                  size_t earlier, size_t stride, double *predicted)
{
    if (row_is_gap(row, stride))
        state_restart(state, predictor);
    state_predict(predictor, state->values, earlier < predictor->span ? NULL : row, stride,
                  predicted);
    state_advance(state, predictor, predicted, predictor_outputs(predictor, row), true);
}

void state_archive(struct state *state, const struct predictor *predictor,
                   const struct archive *archive)
{
    ARCHIVE_ARRAY(archive, state, values, state_size(predictor));
    if (predictor->observer.order)
        kalman_archive(&state->kalman, predictor->observer.order, archive);
    ARCHIVE(archive, state, measured_run);
}
