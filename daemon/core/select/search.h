// The search for new candidates: a pure function of a copy of the recent rows.
//
// It touches nothing of its session, so it can run on any thread, or wait until its result is due.
#pragma once

#include "daemon/core/select/candidate.h"
#include "daemon/core/structure/experiment.h"

// Larger sessions get only the lagged candidate, and no study of their inputs.
enum { MOST_STUDIED_INPUTS = 12, MOST_STUDIED_OUTPUTS = 16, SEARCH_ROWS = 8192 };
// Only the user's settings make a model larger, and then few such are kept.
enum { USUAL_PARAMETERS = 320 };

// What a session's settings allow its models to be. A plain value.
struct model_policy {
    struct lag_limits limits;
    struct model_shape shape;
    struct learner_settings learner;
    size_t ahead_steps, most_parameters;
    uint64_t seed;
    const struct kernel *kernel;
    bool filtered; // by decimation, which spreads each input's effect into its own row
};

struct search {
    struct arena arena;
    // What it works from.
    struct model_policy policy;
    struct record record;
    uint64_t end; // the number of the row after the record's last
    struct forecast_plan plan;
    double rate_share;
    struct lags lags;                                   // the lagged candidate's so far
    struct lags wanted;                                 // that the correlation tests have asked for
    struct predictor *incumbents[MOST_STUDIED_OUTPUTS]; // models with state to train on, or NULL
    bool only_if_sound;       // give up if the inputs cannot show the response
    struct search *offloaded; // the copy that another thread is running, or NULL; not owned
    // What it found.
    bool done;
    size_t count;
    struct candidate **candidates;
    struct input_findings *findings; // by output, then input; NULL if it gave up or is too large
};

// How many of the latest rows a search can use. A user who picks backprop wants the cheapest
// session.
static inline size_t search_rows(const struct learner_settings *learner)
{
    return !learner->guards                      ? 0
           : learner->method == LEARNER_BACKPROP ? SEARCH_ROWS / 4
                                                 : SEARCH_ROWS;
}

static inline bool policy_studies_outputs(const struct model_policy *policy)
{
    return policy->limits.lags.inputs <= MOST_STUDIED_INPUTS &&
           policy->limits.lags.outputs <= MOST_STUDIED_OUTPUTS;
}

// With room for so many rows. Both return NULL if memory runs out.
struct search *search_create(const struct model_policy *policy, size_t rows, size_t stride);
// A copy of what it works from.
struct search *search_copy(const struct search *source);
void search_free(struct search *search);

// If memory runs out it finds less.
void search_run(struct search *search);
// Roughly how long that takes for each row.
double search_row_ns(const struct model_policy *policy);

// Saves what one works from, or loads and returns it. NULL if that fails.
struct search *search_archive(struct search *search, const struct model_policy *policy,
                              const struct document_context *context,
                              const struct archive *archive);
