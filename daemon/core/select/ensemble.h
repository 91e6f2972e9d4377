// A session's learning, behind one door: a few candidate models, weighted by their forecasts.
//
// Every candidate predicts each row, learns from it, and is scored on forecasts that it made before
// the samples came. What the session publishes is their blend, weighted by those scores at the
// horizon in question. For each output one of them is selected, and that one is exported,
// linearised and frozen. Now and then a search adds new candidates, and those with no weight left
// are dropped.
#pragma once

#include "daemon/core/model/history.h"
#include "daemon/core/select/blend.h"
#include "daemon/core/select/forecast_errors.h"
#include "daemon/core/select/search.h"
#include "daemon/core/select/step_size.h"

enum { SHORTEST_FORECAST = 31 };

// What is known of one output.
struct selection {
    struct candidate *selected; // or NULL
    struct forecast_errors forecast_errors;
    double last;              // measured, or NaN
    double forecast_variance; // of the errors over the response time, at the last review
    bool fails_tests;         // at the session's latest check
    uint64_t response_time;   // in rows, or 0 while unknown
    // By input, or NULL for a session too large to study.
    struct input_findings *findings;
    struct step_size *sizes;
    struct step_size *linear_sizes; // of the last search's linear model with state
};

struct schedule {
    uint64_t age;              // informative rows since the plant was last taken to be new
    uint64_t due, next_review; // ages
    uint64_t first_row;        // of that plant
    // To go back to if the plant proves not to be new. The first is 0 if that is not in doubt.
    uint64_t earlier_age, earlier_due, earlier_first_row;
    uint64_t request_wait, next_request; // in rows, between searches that the tests ask for
    uint64_t result_row;                 // where the search under way is taken up
};

struct ensemble {
    struct arena arena;
    struct model_policy policy;
    const struct history *history;
    size_t inputs, outputs;
    size_t count, capacity;
    struct candidate **candidates;
    struct selection *selections;
    struct forecast_plan plan;
    struct schedule schedule;
    struct search *search;      // under way, or NULL
    double *starting_losses;    // by output and band: the best, when that search began
    struct lags lagged, wanted; // as in a search
    double rate_share;          // of backprop's rates; halved by each divergence
    bool frozen;
    bool examined; // the findings are of samples that could show the response
    // Not state.
    double *shares;
    uint64_t revision; // rises when the candidates, the selected models or their responses change
    double step_ns, search_row_ns;
    size_t bytes;
};

// The history must outlive it. Call ensemble_free whatever the outcome.
bool ensemble_init(struct ensemble *ensemble, const struct model_policy *policy,
                   const struct history *history);
void ensemble_free(struct ensemble *ensemble);

static inline bool ensemble_searches(const struct ensemble *ensemble)
{
    return ensemble->policy.learner.guards && !ensemble->frozen;
}

static inline bool ensemble_is_ready(const struct ensemble *ensemble)
{
    for (size_t o = 0; o < ensemble->outputs; o++)
        if (ensemble->selections[o].selected)
            return true;
    return false;
}

static inline bool ensemble_is_complete(const struct ensemble *ensemble)
{
    for (size_t o = 0; o < ensemble->outputs; o++)
        if (!ensemble->selections[o].selected)
            return false;
    return true;
}

// A frozen session predicts with its selected models alone, so that it agrees with the exported
// model.
static inline bool ensemble_is_weighted(const struct ensemble *ensemble,
                                        const struct candidate *candidate, size_t output)
{
    if (ensemble->frozen)
        return candidate == ensemble->selections[output].selected;
    return candidate_is_active(candidate) && predictor_has_output(candidate->predictor, output);
}

// Each file below calls only those above it.

// ensemble.c. Each works on the history's newest row, in this order.

// Once the inputs are in the row. `ahead` gets each output's prediction from `ahead_steps` back.
void ensemble_predict(struct ensemble *ensemble, double *ahead);

struct expectation {
    double value, variance; // NaN if there is no prediction
    double recently_learnt; // the part of `value` that comes of the last few hundred samples
};

// These two for each output in turn.
struct expectation ensemble_expect(struct ensemble *ensemble, size_t output);
void ensemble_correct(struct ensemble *ensemble, size_t output, double measured,
                      enum candidate_learning learning);
// Once the outputs and the mark are in the row.
void ensemble_advance(struct ensemble *ensemble);
// After rows that nobody predicted, such as a gap's.
void ensemble_restart_states(struct ensemble *ensemble);

// schedule.c

// Fits the scored forecasts to the response time and the age.
void ensemble_plan_forecasts(struct ensemble *ensemble);
// The latest rows that are of the present plant.
struct record ensemble_plant_rows(const struct ensemble *ensemble, size_t most);
// Starts the schedule again, for a plant that is new from `back` rows ago.
void ensemble_restart(struct ensemble *ensemble, size_t back);
// The same for a model that needs no early help.
void ensemble_rest(struct ensemble *ensemble);
// The same for a plant that may have changed, which the next search will show.
void ensemble_suspect_change(struct ensemble *ensemble);
// Once a search has shown whether it did. If not, the earlier schedule goes on.
void ensemble_settle_change(struct ensemble *ensemble, bool confirmed);
// Brings the next search forward, unless that was tried lately. `lag` may be NULL.
void ensemble_request_search(struct ensemble *ensemble, const struct tap *lag);
// As one begins.
void ensemble_schedule_next_search(struct ensemble *ensemble);
void ensemble_drop_search(struct ensemble *ensemble);
// Drops any search under way, to begin it again at the next chance.
void ensemble_abandon_search(struct ensemble *ensemble);
// Rows until a search runs inside a push, or UINT64_MAX; `ns` gets about how long it takes.
uint64_t ensemble_rows_to_search(const struct ensemble *ensemble, double *ns);

// weighting.c

// Fills `shares`, by candidate, for a forecast of this many steps. They sum to 1, or all are 0.
void ensemble_shares(const struct ensemble *ensemble, size_t output, double steps, double *shares);
// The selected model's, with all of them left in the ensemble's `shares`.
double ensemble_selected_share(const struct ensemble *ensemble, size_t output, double steps);
// Not for a frozen session. Picks the selected models, and if `prune` drops the candidates that
// have no weight.
void ensemble_select(struct ensemble *ensemble, bool prune);

// pool.c

// Takes over the candidate. False if it was NULL or there is no room.
bool ensemble_add(struct ensemble *ensemble, struct candidate *candidate);
void ensemble_remove(struct ensemble *ensemble, size_t index);
// Forgets every model.
void ensemble_clear(struct ensemble *ensemble);
// The selected models, borrowed. False if an output has none.
bool ensemble_model(const struct ensemble *ensemble, struct composite *model);
void ensemble_configure(struct ensemble *ensemble, const struct learner_settings *settings,
                        bool new_forgetting);
void ensemble_reset_covariances(struct ensemble *ensemble);

// review.c

// Measures the selected models' responses anew.
void ensemble_review(struct ensemble *ensemble);
// Fills `sizes`, and returns the response time or 0.
size_t ensemble_measure_response(const struct ensemble *ensemble, const struct candidate *candidate,
                                 size_t output, struct step_size *sizes);
// Whether the samples fail to show some input's effect.
bool ensemble_has_flaw(const struct ensemble *ensemble);

// renewal.c

// After each row: reviews, and searches that start or end. An `informative` row counts toward them.
void ensemble_renew(struct ensemble *ensemble, bool informative);

// adoption.c

// Makes a copy of the model the only one. If it is `fitted`, it starts out sure of itself, and its
// covariance comes of the history. False, with nothing changed, if memory runs out.
bool ensemble_adopt(struct ensemble *ensemble, const struct composite *model, bool fitted);

// stored.c

void ensemble_archive(struct ensemble *ensemble, const struct document_context *context,
                      const struct archive *archive);
