// Candidates coming and going.
#include <string.h>
#include <sys/param.h>

#include "daemon/core/select/ensemble.h"

enum { ROOM_PER_OUTPUT = 32 };

bool ensemble_init(struct ensemble *ensemble, const struct model_policy *policy,
                   const struct history *history)
{
    size_t inputs = policy->limits.lags.inputs, outputs = policy->limits.lags.outputs;
    size_t capacity = ROOM_PER_OUTPUT * MIN(outputs, MOST_STUDIED_OUTPUTS) + outputs;
    *ensemble = (struct ensemble){.policy = *policy,
                                  history,
                                  inputs,
                                  outputs,
                                  .capacity = capacity,
                                  .rate_share = 1,
                                  .search_row_ns = search_row_ns(policy)};
    struct arena *arena = &ensemble->arena;
    ensemble->candidates = arena_take(arena, capacity, sizeof(struct candidate *));
    ensemble->shares = arena_doubles(arena, capacity);
    ensemble->starting_losses = arena_doubles(arena, outputs * LOSSES);
    ensemble->selections = arena_take(arena, outputs, sizeof *ensemble->selections);
    for (size_t o = 0; !arena->failed && policy_studies_outputs(policy) && o < outputs; o++) {
        ensemble->selections[o].findings = arena_take(arena, inputs, sizeof(struct input_findings));
        ensemble->selections[o].sizes = arena_take(arena, inputs, sizeof(struct step_size));
        ensemble->selections[o].linear_sizes = arena_take(arena, inputs, sizeof(struct step_size));
    }
    if (!arena->failed)
        ensemble_clear(ensemble);
    return !arena->failed;
}

void ensemble_free(struct ensemble *ensemble)
{
    while (ensemble->count > 0)
        candidate_free(ensemble->candidates[--ensemble->count]);
    search_free(ensemble->search);
    arena_free(&ensemble->arena);
}

static void measure(struct ensemble *ensemble)
{
    ensemble->revision++;
    ensemble->step_ns = 0;
    ensemble->bytes = 0;
    for (size_t i = 0; i < ensemble->count; i++) {
        const struct candidate *candidate = ensemble->candidates[i];
        const struct model *model = &candidate->predictor->model;
        ensemble->bytes += candidate_bytes(candidate);
        ensemble->step_ns +=
            estimator_step_ns(&candidate->estimator->settings, model->parameters, model->outputs) +
            (double)((1 + candidate->ahead_steps) * (50 + model->parameters));
    }
}

bool ensemble_add(struct ensemble *ensemble, struct candidate *candidate)
{
    if (!candidate || ensemble->count == ensemble->capacity) {
        candidate_free(candidate);
        return false;
    }
    ensemble->candidates[ensemble->count++] = candidate;
    estimator_configure(candidate->estimator, &ensemble->policy.learner, ensemble->rate_share,
                        false);
    measure(ensemble);
    return true;
}

void ensemble_remove(struct ensemble *ensemble, size_t index)
{
    struct candidate **place = &ensemble->candidates[index];
    for (struct selection *selection = ensemble->selections;
         selection < ensemble->selections + ensemble->outputs; selection++)
        selection->selected = selection->selected == *place ? NULL : selection->selected;
    candidate_free(*place);
    memmove(place, place + 1, (--ensemble->count - index) * sizeof(struct candidate *));
    measure(ensemble);
}

void ensemble_clear(struct ensemble *ensemble)
{
    for (size_t i = ensemble->count; i-- > 0;)
        ensemble_remove(ensemble, i);
    for (struct selection *selection = ensemble->selections;
         selection < ensemble->selections + ensemble->outputs; selection++) {
        selection->forecast_errors = forecast_errors_start();
        selection->response_time = 0;
        selection->forecast_variance = 0;
        selection->fails_tests = false;
        selection->last = NAN;
        for (size_t i = 0; selection->findings && i < ensemble->inputs; i++) {
            selection->findings[i] = (struct input_findings){0};
            selection->sizes[i] = selection->linear_sizes[i] = (struct step_size){NAN, NAN};
        }
    }
    ensemble->examined = false;
    ensemble->lagged = ensemble->policy.limits.lags;
    ensemble_restart(ensemble, history_count(ensemble->history));
}

bool ensemble_model(const struct ensemble *ensemble, struct composite *model)
{
    bool shared = true;
    model->record = NULL;
    for (model->count = 0; model->count < ensemble->outputs; model->count++) {
        const struct candidate *selected = ensemble->selections[model->count].selected;
        if (!selected)
            return false;
        model->parts[model->count] = selected->predictor;
        shared &= selected->predictor == model->parts[0];
    }
    model->count = shared ? 1 : model->count;
    return true;
}

void ensemble_configure(struct ensemble *ensemble, const struct learner_settings *settings,
                        bool new_forgetting)
{
    ensemble->policy.learner = *settings;
    for (size_t i = 0; i < ensemble->count; i++)
        estimator_configure(ensemble->candidates[i]->estimator, settings, ensemble->rate_share,
                            new_forgetting);
    ensemble_abandon_search(ensemble);
}

void ensemble_reset_covariances(struct ensemble *ensemble)
{
    for (size_t i = 0; i < ensemble->count; i++)
        estimator_reset(ensemble->candidates[i]->estimator, 1);
}
