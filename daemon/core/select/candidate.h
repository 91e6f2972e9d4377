// One model among a session's several, and its record of forecasts.
//
// A few forecasts are always under way. Each keeps the weights and state of the row where it began,
// and is stepped as the inputs arrive, so it owes nothing to the outputs that it is scored on.
#pragma once

#include "daemon/core/learn/estimator.h"
#include "daemon/core/model/document.h"

// Band b holds the horizons from 2^b up to 2^(b+1) steps, so band 0 is one step.
enum { BANDS = 11, SCORED_FORECASTS = 4 };
// An output's losses are its bands', and then the one-step errors' again, fading as slowly as the
// rest.
enum { LASTING_LOSS = BANDS, LOSSES };

enum candidate_kind {
    CANDIDATE_LAGGED, // the session's family on measured lags, for all outputs
    CANDIDATE_LINEAR, // a linear model on measured lags
    CANDIDATE_STATE,  // a model with an observer
    CANDIDATE_KIND_COUNT
};

// When scored forecasts begin and end. Both are the same for all candidates.
struct forecast_plan {
    uint64_t interval, length; // in rows
    double fade;               // of the losses, at each beginning
};

struct forecast_run {
    bool active;
    uint64_t steps;
    double *weights, *values, *predicted;
    double *shares; // in the blend when it began: by output, and for a scored one then by band
};

struct candidate {
    struct arena arena;
    enum candidate_kind kind;
    struct estimator *estimator;
    struct predictor *predictor; // the estimator's
    uint64_t retired_at;         // the row where it lost its weight, or 0
    bool standby;                // it is retired, but is kept as it was, and skips the rows
    // By its own outputs.
    double *variances;  // of this row's predictions; NaN for one that is not fit to publish
    double *losses;     // by band: the recent mean square for band 0, and a fading sum for the rest
    double *low, *high; // of the recent rows
    struct forecast_run scored[SCORED_FORECASTS];
    size_t ahead_steps;
    struct forecast_run *ahead; // a ring with one that began at each of the last `ahead_steps` rows
};

// A row of the history, and its number.
struct numbered_row {
    const double *values;
    size_t stride;
    uint64_t number;
    size_t earlier; // rows held before it
};

static inline size_t band_of(uint64_t steps)
{
    size_t band = 63 - (size_t)__builtin_clzll(steps);
    return band < BANDS ? band : BANDS - 1;
}

static inline double band_middle(size_t band)
{
    return band ? M_SQRT2 * (double)(1U << band) : 1;
}

// Where a horizon lies among the bands' middles, up to the last band.
static inline double band_place(double steps, size_t last)
{
    return fmax(0, fmin(log2(steps) - 0.5, (double)last));
}

static inline bool candidate_is_active(const struct candidate *candidate)
{
    return !candidate->retired_at;
}

// Those of one of the session's outputs.
static inline double *candidate_losses(const struct candidate *candidate, size_t output)
{
    return candidate->losses + (output - candidate->predictor->first_output) * LOSSES;
}

// A learner's `mobility` for a plant that seldom changes, and for a model of it with an observer.
static const double STEADY_MOBILITY = 0.01;
double state_mobility(const struct predictor *predictor);

// Takes over the estimator, also on failure. NULL if memory runs out.
struct candidate *candidate_create(enum candidate_kind kind, struct estimator *estimator,
                                   size_t ahead_steps);
void candidate_free(struct candidate *candidate);
size_t candidate_bytes(const struct candidate *candidate);
// Notes its outputs' range in a record.
void candidate_bound(struct candidate *candidate, const struct record *record);

// Forgets the past rows, and ends the forecasts under way.
void candidate_restart(struct candidate *candidate);

// Of that range.
double candidate_width(const struct candidate *candidate, size_t output);

// A row is candidate_predict; for each of its own outputs, candidate_expect and candidate_correct;
// then candidate_advance and candidate_begin_forecast.
void candidate_predict(struct candidate *candidate, const struct numbered_row *row);
void candidate_expect(struct candidate *candidate, size_t output);
enum candidate_learning { LEARN_NOTHING, LEARN_NOISE, LEARN_ALL };
void candidate_correct(struct candidate *candidate, size_t output, double measured,
                       enum candidate_learning learning);
// Also scores the forecasts under way, and returns a bit for each of them.
unsigned candidate_advance(struct candidate *candidate, const struct numbered_row *row,
                           const struct forecast_plan *plan);
// True if the plan begins a scored forecast after this row. `slot` then gets its place.
bool candidate_begin_forecast(struct candidate *candidate, const struct numbered_row *row,
                              const struct forecast_plan *plan, size_t *slot);
// All of those, for rows that have been seen already.
void candidate_replay(struct candidate *candidate, const struct record *rows, size_t first,
                      uint64_t first_number, const struct forecast_plan *plan, bool learn);

// Begins a forecast from the present state.
void forecast_run_begin(struct forecast_run *run, const struct candidate *candidate);
void forecast_run_step(struct forecast_run *run, struct candidate *candidate,
                       const struct numbered_row *row);

// Saves one, or loads and returns it. NULL if that fails.
struct candidate *candidate_archive(struct candidate *candidate,
                                    const struct document_context *context,
                                    const struct learner_settings *settings, size_t ahead_steps,
                                    const struct archive *archive);
