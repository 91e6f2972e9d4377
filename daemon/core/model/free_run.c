#include "daemon/core/model/free_run.h"

#include <math.h>

#include "daemon/core/model/state.h"

// The channel's first known value, or else the level that the model was scaled for.
static double resting_value(const struct predictor *predictor, size_t own, const double *column,
                            size_t count, size_t width)
{
    for (size_t t = 0; t < count; t++)
        if (isfinite(column[t * width]))
            return column[t * width];
    return predictor_center(predictor, own);
}

// Rows of the part's own channels, with a rest before them. Each ends with a mark.
static double *pad(const struct predictor *predictor, const double *rows, size_t count,
                   size_t width, struct arena *arena)
{
    size_t inputs = predictor->lags.inputs, channels = inputs + predictor->lags.outputs;
    size_t stride = channels + 1, lead = predictor->span + 1;
    double *padded = arena_doubles(arena, (lead + count) * stride);
    for (size_t own = 0; padded && own < channels; own++) {
        const double *column = rows + own + (own < inputs ? 0 : predictor->first_output);
        double last = resting_value(predictor, own, column, count, width);
        for (size_t t = 0; t < lead + count; t++) {
            double value = t < lead ? last : column[(t - lead) * width];
            last = padded[t * stride + own] = isfinite(value) ? value : own < inputs ? last : NAN;
        }
    }
    return padded;
}

static void run_part(const struct composite *model, size_t part, const double *padded, double *rows,
                     size_t count, size_t width, struct arena *arena)
{
    struct predictor *predictor = model->parts[part];
    size_t inputs = predictor->lags.inputs, outputs = predictor->lags.outputs;
    size_t stride = inputs + outputs + 1, lead = predictor->span + 1;
    double predicted[CHANNEL_LIMIT];
    struct state state;
    state_init(&state, predictor, arena);
    size_t first = 0;
    if (predictor->observer.order && count)
        first = isnan(padded[lead * stride + inputs]) ? lead - 1 : lead;
    for (size_t t = first; t < lead + count && !arena->failed; t++) {
        const double *row = padded + t * stride;
        // The rest before the first row is a guess, so an observer must not take it for evidence.
        bool guessed =
            t < lead || (predictor->observer.order && t + 1 < 2 * lead && !isnan(row[inputs]));
        bool known =
            state_predict(predictor, state.values, guessed ? NULL : row, stride, predicted);
        state_advance(&state, predictor, predicted, row + inputs, known);
        for (size_t c = 0; t >= lead && c < inputs + outputs; c++) {
            size_t channel = c + (c < inputs ? 0 : predictor->first_output);
            double *value = &rows[(t - lead) * width + channel];
            if (!isfinite(*value) && (c < inputs || model->count == 1 || channel == inputs + part))
                *value = c < inputs                        ? row[c]
                         : isfinite(predicted[c - inputs]) ? predicted[c - inputs]
                                                           : NAN;
        }
    }
}

bool free_run(const struct composite *model, size_t outputs, double *rows, size_t count)
{
    struct arena arena = {0};
    size_t width = model->parts[0]->lags.inputs + outputs;
    const double *padded[CHANNEL_LIMIT];
    // All are copied first, so that no part takes another's simulation for a measurement.
    for (size_t p = 0; p < model->count; p++)
        padded[p] = pad(model->parts[p], rows, count, width, &arena);
    for (size_t p = 0; p < model->count && !arena.failed; p++)
        run_part(model, p, padded[p], rows, count, width, &arena);
    bool done = !arena.failed;
    arena_free(&arena);
    return done;
}
