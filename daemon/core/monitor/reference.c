#include "daemon/core/monitor/reference.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/intake/screen.h"
#include "daemon/core/model/columns.h"

// As a share of the output's range. A rig with no noise must not raise an alarm over less.
static const double LEAST_NOISE = 3e-4;
static const double EDGE = 0.1, TRUST_AT_EDGE = 0.5;
// A fault that is just beginning must not count as healthy.
enum { UNPROVEN_ROWS = 128 };

struct reference *reference_create(struct predictor *predictor, size_t output)
{
    struct arena arena = {0};
    struct reference *reference = predictor ? arena_take(&arena, 1, sizeof *reference) : NULL;
    if (!reference) {
        predictor_free(predictor);
        return NULL;
    }
    *reference = (struct reference){arena, predictor, .output = output, .unit = NAN,
                                    .charts.response_time = 1};
    state_init(&reference->track.state, predictor, &reference->arena);
    reference->low = arena_doubles(&reference->arena, predictor->lags.inputs + 1);
    reference->high = arena_doubles(&reference->arena, predictor->lags.inputs + 1);
    if (!reference->arena.failed)
        return reference;
    reference_free(reference);
    return NULL;
}

void reference_free(struct reference *reference)
{
    if (!reference)
        return;
    predictor_free(reference->predictor);
    arena_free(&reference->arena);
}

static inline bool is_outside(const struct reference *reference, size_t place, double value)
{
    return value < reference->low[place] || value > reference->high[place];
}

bool reference_covers(const struct reference *reference, const double *row, size_t earlier,
                      size_t stride)
{
    const struct predictor *predictor = reference->predictor;
    const struct tap *tap = predictor->taps;
    bool outside = false;
    for (; earlier >= predictor->span && tap < predictor->taps + predictor->input_taps; tap++)
        outside |= is_outside(reference, tap->channel, (row - tap->lag * stride)[tap->channel]);
    return !outside;
}

bool reference_covers_output(const struct reference *reference, double value)
{
    return !is_outside(reference, reference->predictor->lags.inputs, value);
}

static void restart(struct reference_track *track, const struct predictor *predictor)
{
    state_restart(&track->state, predictor);
    memset(track->by_gain, 0, sizeof track->by_gain);
    track->trust = 1;
}

void reference_restart(struct reference *reference)
{
    restart(&reference->track, reference->predictor);
}

// The inputs' share of the prediction, as the filter would pass it on to the errors if the plant
// had more of it.
static void follow_gain(struct reference_track *track, const struct observer *observer,
                        bool measured)
{
    const double *x = track->state.values;
    double forcing = track->predicted - x[observer->order];
    for (size_t i = 0; i < observer->order; i++)
        forcing -= observer->coefficients[i] * x[i];
    track->signature = observer_pass_error(observer, measured ? track->state.kalman.gain : NULL,
                                           track->by_gain, forcing);
    if (!(fabs(track->signature) < 1e100)) {
        memset(track->by_gain, 0, sizeof track->by_gain);
        track->signature = 0;
    }
}

// A model has seen least of the ends of its range, and what it gets wrong there stays in its state.
static void follow_trust(struct reference_track *track, const struct reference *reference)
{
    size_t place = reference->predictor->lags.inputs;
    double edge = EDGE * (reference->high[place] - reference->low[place]);
    if (track->predicted < reference->low[place] + edge ||
        track->predicted > reference->high[place] - edge)
        track->trust = TRUST_AT_EDGE;
    else
        track->trust += (1 - track->trust) / (2 * reference->charts.response_time);
}

double reference_follow(const struct reference *reference, struct reference_track *track,
                        const double *row, size_t earlier, size_t stride, bool covered)
{
    struct predictor *predictor = reference->predictor;
    struct state *state = &track->state;
    size_t own = reference->output - predictor->first_output;
    double all[CHANNEL_LIMIT], unit = reference->unit, measured = row[reference_channel(reference)];
    if (row_is_gap(row, stride))
        restart(track, predictor);
    state_predict(predictor, state->values, earlier < predictor->span ? NULL : row, stride, all);
    track->signature = track->predicted = all[own];
    // A filter knows how unsure it is after missing values. Stand-ins for them prove nothing.
    if (predictor->observer.order) {
        unit *= sqrt(state->kalman.variance);
        follow_gain(track, &predictor->observer, !isnan(measured));
    } else if (state->measured_run < predictor->lags.of[predictor->lags.inputs + own].count) {
        unit = NAN;
    }
    follow_trust(track, reference);
    state_advance(state, predictor, all, predictor_outputs(predictor, row), true);
    double error = (measured - all[own]) / unit;
    // A fresh start upsets a model of high order, so one that is still right out there carries on.
    if (fabs(all[own]) > 1e100 || (!covered && !(fabs(error) < CHART_CLIP)))
        restart(track, predictor);
    return covered && fabs(error) < 1e100 ? error : NAN;
}

double reference_replay(const struct reference *reference, struct reference_track *track,
                        const struct record *rows, const struct record *logged, size_t row)
{
    if (!row)
        restart(track, reference->predictor);
    return reference_follow(
        reference, track, record_row(rows, row), row, rows->stride,
        reference_covers(reference, record_row(logged, row), row, logged->stride));
}

static void find_range(struct reference *reference, const struct record *rows, size_t place,
                       size_t channel)
{
    struct extent extent = record_extent(rows, channel);
    double margin = extent.high > extent.low ? SCREEN_MARGIN * (extent.high - extent.low) : 0;
    reference->low[place] = extent.low - margin;
    reference->high[place] = extent.high + margin;
}

// Returns the least step between readings.
static double study_sensor(struct reference *reference, const struct record *rows)
{
    double resolution = INFINITY, last = NAN;
    reference->longest_repeat = 0;
    for (size_t t = 0, repeats = 0; t < rows->count; t++) {
        double value = record_row(rows, t)[reference_channel(reference)];
        if (isnan(value))
            continue;
        repeats = value == last ? repeats + 1 : 0;
        resolution = fabs(value - last) < resolution && !repeats ? fabs(value - last) : resolution;
        reference->longest_repeat = MAX(reference->longest_repeat, repeats);
        last = value;
    }
    return isinf(resolution) ? 0 : resolution;
}

// Fills the errors and the signatures, and sets the unit so that the errors' mean square is 1.
static void find_noise(struct reference *reference, const struct record *rows, size_t first,
                       size_t end, double *errors, double *signatures)
{
    struct reference_track *track = &reference->track;
    double count = 0, squares = 0, fourths = 0,
           variance = reference->predictor->observer.order ? INFINITY : 1;
    reference->unit = 1;
    for (size_t t = 0; t < rows->count; t++) {
        double expected = track->state.kalman.variance;
        errors[t] = reference_replay(reference, track, rows, rows, t);
        signatures[t] = track->signature;
        if (isnan(errors[t]) || t < first || t >= end)
            continue;
        variance = expected > 0 ? fmin(variance, expected) : variance;
        squares += errors[t] * errors[t];
        fourths += pow(errors[t], 4);
        count++;
    }
    double noise = sqrt(variance * squares / count),
           least = LEAST_NOISE * reference_width(reference, reference_channel(reference));
    reference->kurtosis = squares > 0 ? count * fourths / (squares * squares) : 3;
    reference->is_noisy = noise > least;
    reference->noise = hypot(noise, least);
    reference->unit = reference->noise / sqrt(variance);
    for (size_t t = 0; t < rows->count; t++)
        errors[t] /= reference->unit;
}

bool reference_calibrate(struct reference *reference, const struct record *rows, size_t fresh,
                         uint64_t response_time)
{
    struct arena arena = {0};
    size_t inputs = reference->predictor->lags.inputs;
    double *errors = arena_doubles(&arena, rows->count),
           *signatures = arena_doubles(&arena, rows->count);
    struct record healthy = {rows->rows, rows->count - MIN(rows->count / 2, UNPROVEN_ROWS),
                             rows->stride};
    bool done = !arena.failed;
    if (done) {
        for (size_t place = 0; place <= inputs; place++)
            find_range(reference, &healthy, place,
                       place < inputs ? place : reference_channel(reference));
        reference->charts.response_time = (double)MAX(2, response_time);
        size_t learnt = rows->count - MIN(rows->count, fresh);
        find_noise(reference, rows, learnt, healthy.count, errors, signatures);
        reference->charts.resolution = study_sensor(reference, &healthy) / reference->noise;
        charts_calibrate(&reference->charts, errors, signatures, healthy.count, rows->count);
    }
    arena_free(&arena);
    return done;
}

struct reference *reference_archive(struct reference *reference, size_t output,
                                    const struct document_context *context,
                                    const struct archive *archive)
{
    struct predictor *predictor =
        document_archive(reference ? reference->predictor : NULL, context, archive);
    if (!predictor)
        return NULL;
    if (!reference && !(reference = reference_create(predictor, output))) {
        archive_out_of_memory(archive);
        return NULL;
    }
    archive_require(archive, "first_output", predictor_has_output(predictor, output));
    state_archive(&reference->track.state, predictor, archive);
    ARCHIVE_ARRAY(archive, &reference->track, by_gain, predictor->observer.order + 1);
    ARCHIVE(archive, &reference->track, trust);
    ARCHIVE_ARRAY(archive, reference, low, predictor->lags.inputs + 1);
    ARCHIVE_ARRAY(archive, reference, high, predictor->lags.inputs + 1);
    ARCHIVE(archive, reference, unit);
    ARCHIVE(archive, reference, noise);
    ARCHIVE(archive, reference, kurtosis);
    ARCHIVE(archive, reference, is_noisy);
    ARCHIVE(archive, reference, longest_repeat);
    charts_archive(&reference->charts, archive);
    archive_require(archive, "response_time",
                    reference->charts.response_time >= 1 && reference->charts.response_time < 1e6);
    return reference;
}
