#include "daemon/core/select/candidate.h"

#include <string.h>

#include "daemon/core/model/columns.h"
#include "daemon/core/structure/likelihood.h"

static const double ONE_STEP_FADE = 1.0 / 64;

// Through its own past, a weight moves the output far more than it moves one step of it.
double state_mobility(const struct predictor *predictor)
{
    return STEADY_MOBILITY / likelihood_noise_gain(&predictor->observer, 0);
}

static void init_run(struct forecast_run *run, struct candidate *candidate, size_t shares)
{
    const struct predictor *predictor = candidate->predictor;
    struct arena *arena = &candidate->arena;
    *run = (struct forecast_run){.weights = arena_doubles(arena, predictor->model.parameters),
                                 .values = arena_doubles(arena, state_size(predictor)),
                                 .predicted = arena_doubles(arena, predictor->lags.outputs),
                                 .shares = arena_doubles(arena, predictor->lags.outputs * shares)};
}

struct candidate *candidate_create(enum candidate_kind kind, struct estimator *estimator,
                                   size_t ahead_steps)
{
    struct arena first = {0};
    struct candidate *candidate = estimator ? arena_take(&first, 1, sizeof *candidate) : NULL;
    if (!candidate) {
        estimator_free(estimator);
        return NULL;
    }
    *candidate = (struct candidate){first, kind, estimator, estimator->predictor,
                                    .ahead_steps = ahead_steps};
    struct arena *arena = &candidate->arena;
    size_t outputs = candidate->predictor->lags.outputs;
    candidate->variances = arena_doubles(arena, outputs);
    candidate->losses = arena_doubles(arena, outputs * LOSSES);
    candidate->low = arena_doubles(arena, outputs);
    candidate->high = arena_doubles(arena, outputs);
    candidate->ahead = arena_take(arena, ahead_steps, sizeof *candidate->ahead);
    for (size_t i = 0; i < SCORED_FORECASTS; i++)
        init_run(&candidate->scored[i], candidate, BANDS);
    for (size_t i = 0; candidate->ahead && i < ahead_steps; i++)
        init_run(&candidate->ahead[i], candidate, 1);
    if (arena->failed) {
        candidate_free(candidate);
        return NULL;
    }
    candidate_bound(candidate, &(struct record){0});
    return candidate;
}

void candidate_free(struct candidate *candidate)
{
    if (!candidate)
        return;
    estimator_free(candidate->estimator);
    arena_free(&candidate->arena);
}

size_t candidate_bytes(const struct candidate *candidate)
{
    return candidate->arena.bytes + candidate->estimator->arena.bytes +
           candidate->predictor->arena.bytes;
}

void candidate_bound(struct candidate *candidate, const struct record *record)
{
    const struct predictor *predictor = candidate->predictor;
    for (size_t o = 0; o < predictor->lags.outputs; o++) {
        struct extent extent =
            record_extent(record, predictor->lags.inputs + predictor->first_output + o);
        candidate->low[o] = extent.high > extent.low ? extent.low : -1e60;
        candidate->high[o] = extent.high > extent.low ? extent.high : 1e60;
    }
}

void candidate_restart(struct candidate *candidate)
{
    state_restart(&candidate->estimator->state, candidate->predictor);
    for (size_t slot = 0; slot < SCORED_FORECASTS; slot++)
        candidate->scored[slot].active = false;
    for (size_t slot = 0; slot < candidate->ahead_steps; slot++)
        candidate->ahead[slot].active = false;
}

double candidate_width(const struct candidate *candidate, size_t output)
{
    return candidate->high[output] - candidate->low[output];
}

void candidate_predict(struct candidate *candidate, const struct numbered_row *row)
{
    estimator_predict(candidate->estimator,
                      row->earlier >= candidate->predictor->span ? row->values : NULL, row->stride);
}

void candidate_expect(struct candidate *candidate, size_t output)
{
    struct estimator *estimator = candidate->estimator;
    const struct observer *observer = &candidate->predictor->observer;
    candidate->variances[output] = estimator->known ? estimator_variance(estimator, output) : NAN;
    if (estimator->broken ||
        (observer->order && kalman_is_vague(&estimator->state.kalman, observer)))
        candidate->variances[output] = NAN;
}

void candidate_correct(struct candidate *candidate, size_t output, double measured,
                       enum candidate_learning learning)
{
    struct estimator *estimator = candidate->estimator;
    double error = measured - estimator->predicted[output],
           *loss = &candidate->losses[output * LOSSES];
    if (!isfinite(error))
        return;
    double square = isnan(candidate->variances[output]) ? *loss : error * error;
    // A rig at rest says nothing of how the models will do when it moves.
    if (learning != LEARN_NOISE)
        *loss += (square + 1e-250 - *loss) * ONE_STEP_FADE;
    loss[LASTING_LOSS] += learning == LEARN_ALL ? square : 0;
    if (learning == LEARN_ALL)
        estimator_correct(estimator, output, measured);
    else if (learning == LEARN_NOISE)
        estimator_observe(estimator, output, measured);
}

void forecast_run_begin(struct forecast_run *run, const struct candidate *candidate)
{
    const struct predictor *predictor = candidate->predictor;
    memcpy(run->weights, predictor->weights, predictor->model.parameters * sizeof(double));
    memcpy(run->values, candidate->estimator->state.values, state_size(predictor) * sizeof(double));
    run->active = true;
    run->steps = 0;
}

void forecast_run_step(struct forecast_run *run, struct candidate *candidate,
                       const struct numbered_row *row)
{
    struct predictor *predictor = candidate->predictor;
    double *present = predictor->weights;
    run->active = !row_is_gap(row->values, row->stride);
    run->steps++;
    predictor->weights = run->weights;
    if (row->earlier >= predictor->span)
        state_coast(predictor, run->values, row->values, row->stride, run->predicted);
    else
        for (size_t o = 0; o < predictor->lags.outputs; o++)
            run->predicted[o] = run->values[0] = NAN;
    predictor->weights = present;
}

// A forecast that could not be made counts as a guess in mid-range, and one that has run away as
// little worse.
static void score(struct candidate *candidate, const struct forecast_run *run, const double *row)
{
    const double *measured = predictor_outputs(candidate->predictor, row);
    for (size_t o = 0; o < candidate->predictor->lags.outputs; o++) {
        double error = fabs(measured[o] - run->predicted[o]);
        double guess = fabs(measured[o] - (candidate->high[o] + candidate->low[o]) / 2);
        double most = guess + candidate_width(candidate, o);
        error = isnan(error) ? guess : error < most ? error : most;
        if (!isnan(measured[o]))
            candidate->losses[o * LOSSES + band_of(run->steps)] += error * error;
    }
}

unsigned candidate_advance(struct candidate *candidate, const struct numbered_row *row,
                           const struct forecast_plan *plan)
{
    const struct predictor *predictor = candidate->predictor;
    bool instructive = row_is_instructive(row->values, row->stride);
    unsigned under_way = 0;
    estimator_advance(candidate->estimator, predictor_outputs(predictor, row->values));
    for (struct forecast_run *run = candidate->scored; run < candidate->scored + SCORED_FORECASTS;
         run++) {
        if (!(run->active &= run->steps < plan->length))
            continue;
        forecast_run_step(run, candidate, row);
        if (run->active && run->steps > 1 && instructive)
            score(candidate, run, row->values);
        under_way |= 1U << (run - candidate->scored);
    }
    return under_way;
}

bool candidate_begin_forecast(struct candidate *candidate, const struct numbered_row *row,
                              const struct forecast_plan *plan, size_t *slot)
{
    const struct predictor *predictor = candidate->predictor;
    if (row->number & (plan->interval - 1) || !row_is_instructive(row->values, row->stride))
        return false;
    for (size_t i = 0; i < predictor->lags.outputs * LOSSES; i++)
        candidate->losses[i] =
            i % LOSSES ? candidate->losses[i] * plan->fade + 1e-250 : candidate->losses[i];
    *slot = row->number / plan->interval % SCORED_FORECASTS;
    forecast_run_begin(&candidate->scored[*slot], candidate);
    return true;
}

void candidate_replay(struct candidate *candidate, const struct record *rows, size_t first,
                      uint64_t first_number, const struct forecast_plan *plan, bool learn)
{
    for (size_t t = first; t < rows->count && !candidate->estimator->broken; t++) {
        struct numbered_row row = {record_row(rows, t), rows->stride, first_number + t - first, t};
        const double *measured = predictor_outputs(candidate->predictor, row.values);
        candidate_predict(candidate, &row);
        for (size_t o = 0; o < candidate->predictor->lags.outputs; o++) {
            candidate_expect(candidate, o);
            candidate_correct(candidate, o, measured[o],
                              learn && row_is_instructive(row.values, row.stride) ? LEARN_ALL
                                                                                  : LEARN_NOISE);
        }
        size_t slot;
        candidate_advance(candidate, &row, plan);
        candidate_begin_forecast(candidate, &row, plan, &slot);
    }
}

static void archive_runs(struct forecast_run *runs, size_t count, const char *name,
                         const struct predictor *predictor, size_t shares,
                         const struct archive *archive)
{
    for (struct forecast_run *run = runs; run < runs + count; run++) {
        struct archive nested = archive_enter_item(archive, name, (size_t)(run - runs));
        ARCHIVE(&nested, run, active);
        if (run->active) {
            ARCHIVE(&nested, run, steps);
            ARCHIVE_ARRAY(&nested, run, weights, predictor->model.parameters);
            ARCHIVE_ARRAY(&nested, run, values, state_size(predictor));
            ARCHIVE_ARRAY(&nested, run, shares, predictor->lags.outputs * shares);
        }
        archive_leave(&nested);
    }
}

// What is needed to create it.
struct outline {
    enum candidate_kind kind;
    enum learner_method method;
    double mobility;
};

struct candidate *candidate_archive(struct candidate *candidate,
                                    const struct document_context *context,
                                    const struct learner_settings *settings, size_t ahead_steps,
                                    const struct archive *archive)
{
    struct outline outline = {0};
    if (candidate)
        outline = (struct outline){candidate->kind, candidate->estimator->settings.method,
                                   candidate->estimator->settings.mobility};
    ARCHIVE_ENUM(archive, &outline, kind, CANDIDATE_KIND_COUNT);
    ARCHIVE_ENUM(archive, &outline, method, LEARNER_BACKPROP + 1);
    ARCHIVE(archive, &outline, mobility);
    struct predictor *predictor =
        document_archive(candidate ? candidate->predictor : NULL, context, archive);
    if (!predictor)
        return NULL;
    struct learner_settings own = *settings;
    own.method = outline.method;
    own.mobility = outline.mobility;
    if (!candidate && !(candidate = candidate_create(
                            outline.kind, estimator_create(predictor, &own), ahead_steps))) {
        archive_out_of_memory(archive);
        return NULL;
    }
    size_t outputs = predictor->lags.outputs;
    struct archive nested = archive_enter(archive, "state");
    state_archive(&candidate->estimator->state, predictor, &nested);
    archive_leave(&nested);
    estimator_archive(candidate->estimator, archive);
    ARCHIVE(archive, candidate, retired_at);
    if (archive_has(archive, "standby", candidate->standby))
        ARCHIVE(archive, candidate, standby);
    ARCHIVE_ARRAY(archive, candidate, losses, outputs * LOSSES);
    ARCHIVE_ARRAY(archive, candidate, low, outputs);
    ARCHIVE_ARRAY(archive, candidate, high, outputs);
    archive_runs(candidate->scored, SCORED_FORECASTS, "scored", predictor, BANDS, archive);
    archive_runs(candidate->ahead, ahead_steps, "ahead", predictor, 1, archive);
    return candidate;
}
