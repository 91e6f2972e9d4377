#include "daemon/core/fit/measure.h"

#include <sys/param.h>

#include "daemon/core/model/columns.h"
#include "daemon/core/model/state.h"
#include "daemon/core/optimize/objective.h"
#include "proto/base/fit_figure.h"

enum { LEAST_ROWS_TO_COMPARE = 20, LAPS = 4 };

struct scoring {
    const struct record *record;
    size_t first;
    enum fit_goal goal;
    struct output_range ranges[CHANNEL_LIMIT];
};

static size_t count_outputs(const struct composite *model)
{
    return model->count > 1 ? model->count : model->parts[0]->lags.outputs;
}

// Sums the errors of each of the predictor's outputs, at its place among the record's.
// A later lap carries on from the state that the last one left.
static void follow(const struct scoring *scoring, size_t lap, struct predictor *predictor,
                   struct state *state, struct error_sums *sums)
{
    const struct record *record = scoring->record;
    double predicted[CHANNEL_LIMIT], seen[CHANNEL_LIMIT];
    for (size_t t = lap ? predictor->span : 0, earlier = t; t < record->count; t++) {
        const double *row = record_row(record, t), *measured = predictor_outputs(predictor, row);
        if (row_is_gap(row, record->stride)) {
            state_restart(state, predictor);
            earlier = 0;
            continue;
        }
        bool scored =
            state_predict(predictor, state->values, earlier++ < predictor->span ? NULL : row,
                          record->stride, predicted) &&
            (lap || t >= scoring->first);
        bool hidden = scored && scoring->goal == GOAL_SIMULATION;
        for (size_t own = 0, o = predictor->first_output; own < predictor->lags.outputs;
             own++, o++) {
            seen[own] = hidden ? NAN : measured[own];
            sums->clamped += hidden && !(predicted[own] >= scoring->ranges[o].low &&
                                         predicted[own] <= scoring->ranges[o].high);
            if (scored && !lap && !isnan(measured[own])) {
                sums->squares[o] += pow(predicted[own] - measured[own], 2);
                sums->rows[o]++;
            }
        }
        state_advance(state, predictor, predicted, seen, true);
    }
}

static bool measure(const struct composite *model, const struct record *record, size_t first,
                    enum fit_goal goal, size_t laps, struct fit_errors *errors)
{
    struct arena arena = {0};
    struct scoring scoring = {record, first, goal};
    size_t inputs = model->parts[0]->lags.inputs, outputs = count_outputs(model);
    struct lags channels = {inputs, outputs};
    struct error_sums sums = {0};
    record_ranges(record, &channels, scoring.ranges);
    errors->stable = true;
    for (size_t o = 0; o < outputs && !arena.failed; o++) {
        if (o < model->count) {
            struct state state;
            sums = (struct error_sums){0};
            state_init(&state, model->parts[o], &arena);
            for (size_t lap = 0; lap < laps && !arena.failed; lap++)
                follow(&scoring, lap, model->parts[o], &state, &sums);
        }
        errors->stable &= !sums.clamped;
        errors->rows[o] = sums.rows[o];
        errors->rmse[o] = sums.clamped ? NAN : sqrt(sums.squares[o] / (double)sums.rows[o]);
        errors->fit[o] = fit_figure(errors->rmse[o], record_level(record, inputs + o).spread);
    }
    bool measured = !arena.failed;
    arena_free(&arena);
    return measured;
}

bool fit_measure(const struct composite *model, const struct record *record, size_t first,
                 enum fit_goal goal, struct fit_errors *errors)
{
    return measure(model, record, first, goal, 1, errors);
}

bool fit_check_stable(const struct composite *model, const struct record *record, bool *stable)
{
    struct fit_errors errors;
    bool measured = measure(model, record, 0, GOAL_SIMULATION, LAPS, &errors);
    *stable = errors.stable;
    return measured;
}

// The RMS of the residuals that the session published, or NaN.
static double published_error(const struct record *record, size_t first, size_t channel)
{
    struct record rows = record_tail(record, record->count - first);
    struct level level = record_level(&rows, channel);
    double error = hypot(level.mean, level.spread);
    return error > 0 ? error : NAN;
}

// A model that learns can follow a drift which neither fixed model does, so one step ahead the
// refit must also beat what the session really predicted.
bool fit_compare(const struct composite *refit, const struct composite *current,
                 const struct record *record, enum fit_goal goal, double *ratio)
{
    size_t inputs = refit->parts[0]->lags.inputs, outputs = count_outputs(refit);
    size_t first = MAX(composite_span(refit), composite_span(current));
    struct fit_errors new = {0}, old = {0};
    *ratio = NAN;
    if (first >= record->count)
        return true;
    if (!fit_measure(refit, record, first, goal, &new) ||
        !fit_measure(current, record, first, goal, &old))
        return false;
    double sum = 0;
    for (size_t o = 0; o < outputs; o++) {
        double rival = isnan(old.rmse[o]) ? INFINITY : old.rmse[o];
        if (goal == GOAL_ONE_STEP)
            rival = fmin(rival, published_error(record, first, inputs + outputs + o));
        if (new.rows[o] < LEAST_ROWS_TO_COMPARE)
            return true;
        sum += new.rmse[o] == rival ? 0 : log(new.rmse[o] / rival);
    }
    *ratio = new.stable ? exp(sum / (double)outputs) : INFINITY;
    return true;
}
