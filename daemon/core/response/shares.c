#include "daemon/core/response/shares.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/columns.h"
#include "daemon/core/response/test_signal.h"

enum { SHORTEST_RUN = 32, FOLDS = 3, SYNTHETIC_ROWS = 8192 };

struct runs {
    struct predictor *predictor;
    size_t own; // the output, among the model's
    const struct record *record;
    double *means, *held; // a copy of the rows, in which one input at a time is held
    double *values, *plain, *other;
};

static void coast(const struct runs *runs, const struct state *state, const double *rows,
                  size_t first, size_t end, double *run)
{
    double predicted[CHANNEL_LIMIT];
    size_t stride = runs->record->stride;
    memcpy(runs->values, state->values, state_size(runs->predictor) * sizeof *runs->values);
    for (size_t t = first; t < end; t++) {
        state_coast(runs->predictor, runs->values, rows + t * stride, stride, predicted);
        run[t] = predicted[runs->own];
    }
}

static void add_stretch(const struct runs *runs, const struct state *state, size_t first,
                        size_t end, double *sums)
{
    const struct record *record = runs->record;
    size_t inputs = runs->predictor->lags.inputs;
    double errors = 0, measured = 0;
    coast(runs, state, record->rows, first, end, runs->plain);
    for (size_t i = 0; i < inputs; i++) {
        for (size_t t = first; t < end; t++)
            runs->held[t * record->stride + i] = runs->means[i];
        coast(runs, state, runs->held, first, end, runs->other);
        for (size_t t = first; t < end; t++) {
            sums[i] += pow(runs->other[t] - runs->plain[t], 2);
            runs->held[t * record->stride + i] = record_row(record, t)[i];
        }
    }
    for (size_t t = first; t < end; t++) {
        double y = predictor_outputs(runs->predictor, record_row(record, t))[runs->own];
        errors += isnan(y) ? 0 : pow(y - runs->plain[t], 2);
        measured += !isnan(y);
    }
    sums[inputs] += errors * (double)(end - first) / fmax(1, measured);
}

// Long enough for the slowest pole to show, and short of where an unstable one runs away.
static size_t run_length(const struct local_model *local, size_t rows)
{
    double folds = FOLDS / fabs(log(local->dynamics.radius));
    return local->estimate->model->span + SHORTEST_RUN + (size_t)fmin(folds, (double)rows / 4);
}

struct record shares_make_record(const struct local_model *local, const struct local_place *place,
                                 size_t stride, struct arena *arena)
{
    const struct predictor *model = local->estimate->model;
    size_t inputs = model->lags.inputs, rest = model->span + 1, count = rest + SYNTHETIC_ROWS;
    double *rows = arena_doubles(arena, count * stride);
    struct test_plan plan = {TEST_SIGNAL_STEPS, SYNTHETIC_ROWS, inputs,
                             (double)run_length(local, SYNTHETIC_ROWS / 8) / FOLDS, 1};
    for (size_t i = 0; i < inputs; i++)
        if (!rows || isnan(place->low[i]))
            return (struct record){rows, 0, stride};
    for (size_t at = 0; at < count * stride; at++)
        rows[at] = at % stride == stride - 1 ? 1 : NAN;
    for (size_t t = 0; t < rest; t++)
        for (size_t c = 0; c < inputs + model->lags.outputs; c++)
            rows[t * stride + c + (c < inputs ? 0 : model->first_output)] = local->point[c];
    for (size_t i = 0; i < inputs; i++)
        test_signal_write(&plan, i,
                          &(struct test_limits){place->low[i], place->high[i], INFINITY, NAN},
                          rows + rest * stride + i, stride);
    return (struct record){rows, count, stride};
}

bool shares_measure(double *shares, const struct local_model *local, const struct record *record,
                    struct arena *arena)
{
    struct predictor *predictor = local->estimate->model;
    size_t output = local->estimate->output, length = run_length(local, record->count);
    size_t inputs = predictor->lags.inputs, stride = record->stride;
    struct state state;
    struct runs runs = {predictor,
                        output - predictor->first_output,
                        record,
                        .means = arena_doubles(arena, inputs),
                        .held = arena_doubles(arena, record->count * stride),
                        .values = arena_doubles(arena, state_size(predictor)),
                        .plain = arena_doubles(arena, record->count),
                        .other = arena_doubles(arena, record->count)};
    state_init(&state, predictor, arena);
    if (arena->failed)
        return false;
    memcpy(runs.held, record->rows, record->count * stride * sizeof *runs.held);
    for (size_t i = 0; i < inputs; i++)
        runs.means[i] = record_level(record, i).mean;
    memset(shares, 0, (inputs + 1) * sizeof *shares);
    // A run starts once the filter has had some rows to find the state.
    size_t settling = 1 + MIN(length, record->count / 4) / 4;
    double predicted[CHANNEL_LIMIT], total = 0;
    for (size_t t = 0, end = 0, known = 0; t < record->count; t++) {
        if (t >= end && known >= settling) {
            for (end = t; end < MIN(record->count, t + length) &&
                          !row_is_gap(record_row(record, end), stride);)
                end++;
            add_stretch(&runs, &state, t, end, shares);
        }
        state_follow(&state, predictor, record_row(record, t), t, stride, predicted);
        known = isnan(predicted[runs.own]) ? 0 : known + 1;
    }
    for (size_t i = 0; i <= inputs; i++)
        total += shares[i];
    for (size_t i = 0; i <= inputs; i++)
        shares[i] /= total;
    return true;
}
