// Candidates coming and going, and their stored form.
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/dynamics.h"
#include "daemon/core/select/ensemble.h"
#include "daemon/core/structure/likelihood.h"

// How unsure a model that was fitted elsewhere is, as a share of a new one.
static const double FITTED_DOUBT = 1e-4;

enum { ROOM_PER_OUTPUT = 32, SETTLING_ROWS = 2048 };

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
    ensemble->standings = arena_take(arena, outputs, sizeof *ensemble->standings);
    for (size_t o = 0; !arena->failed && policy_studies_outputs(policy) && o < outputs; o++) {
        ensemble->standings[o].findings = arena_take(arena, inputs, sizeof(struct input_findings));
        ensemble->standings[o].sizes = arena_take(arena, inputs, sizeof(struct step_size));
        ensemble->standings[o].linear_sizes = arena_take(arena, inputs, sizeof(struct step_size));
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
    for (struct standing *standing = ensemble->standings;
         standing < ensemble->standings + ensemble->outputs; standing++)
        standing->leader = standing->leader == *place ? NULL : standing->leader;
    candidate_free(*place);
    memmove(place, place + 1, (--ensemble->count - index) * sizeof(struct candidate *));
    measure(ensemble);
}

void ensemble_clear(struct ensemble *ensemble)
{
    for (size_t i = ensemble->count; i-- > 0;)
        ensemble_remove(ensemble, i);
    for (struct standing *standing = ensemble->standings;
         standing < ensemble->standings + ensemble->outputs; standing++) {
        standing->experience = experience_start();
        standing->response_time = 0;
        standing->wander = 0;
        standing->fails_tests = false;
        standing->last = NAN;
        for (size_t i = 0; standing->findings && i < ensemble->inputs; i++) {
            standing->findings[i] = (struct input_findings){0};
            standing->sizes[i] = standing->linear_sizes[i] = (struct step_size){NAN, NAN};
        }
    }
    ensemble->examined = false;
    ensemble->lagged = ensemble->policy.limits.lags;
    ensemble_restart(ensemble, history_count(ensemble->history));
}

// Until the first sample, the plant is taken to rest at the inputs that the model was scaled for.
static void assume_rest(struct estimator *estimator)
{
    struct predictor *predictor = estimator->predictor;
    struct arena arena = {0};
    double point[CHANNEL_LIMIT];
    for (size_t c = 0; c < predictor->lags.inputs + predictor->lags.outputs; c++)
        point[c] = predictor_center(predictor, c);
    bool rests = dynamics_find_rest(predictor, point, (bool[CHANNEL_LIMIT]){0}, &arena);
    for (size_t i = predictor->input_taps; i < predictor->measured; i++)
        estimator->state.values[i - predictor->input_taps] =
            rests ? point[predictor->taps[i].channel] : predictor->scaling.center[i];
    arena_free(&arena);
    if (!predictor->observer.order)
        return;
    kalman_start(&estimator->state.kalman, &predictor->observer);
    for (size_t t = 0; t < SETTLING_ROWS; t++)
        kalman_advance(&estimator->state.kalman, &predictor->observer, true);
}

// The smaller a fit's errors were, the surer it is of its weights.
static void trust_fit(struct estimator *estimator, const struct fitted_record *record)
{
    const struct predictor *predictor = estimator->predictor;
    double least = 1;
    for (size_t o = 0; o < predictor->lags.outputs; o++) {
        double error = record ? record->noise[predictor->first_output + o] : 0;
        double variance = error > 0 ? pow(error / predictor->scaling.gain[o], 2) : 1;
        estimator->noise[o] = (struct noise){predictor->observer.order ? 1 : variance,
                                             error > 0 ? NOISE_MEMORY / 4 : 0};
        least = fmin(least, variance);
    }
    // A weight's error builds up through the model's own past, and the fit has seen that.
    if (predictor->observer.order)
        least /= likelihood_noise_gain(&predictor->observer, 0);
    estimator_reset(estimator, FITTED_DOUBT * least);
}

static struct candidate *candidate_from(const struct ensemble *ensemble,
                                        const struct predictor *part,
                                        const struct fitted_record *record, bool fitted)
{
    struct learner_settings settings = ensemble->policy.learner;
    struct record recent = history_latest(ensemble->history, fitted ? SETTLING_ROWS : 0);
    if (part->observer.order) {
        settings.method = LEARNER_RPE;
        settings.mobility = state_mobility(part);
    }
    struct candidate *candidate = candidate_create(
        part->observer.order ? CANDIDATE_STATE : CANDIDATE_LAGGED,
        estimator_create(predictor_copy(part), &settings), ensemble->policy.ahead_steps);
    if (!candidate || !fitted)
        return candidate;
    trust_fit(candidate->estimator, record);
    estimator_pass(candidate->estimator, &recent, PASS_SETTLE);
    candidate->estimator->broken = false;
    candidate_bound(candidate, &recent);
    if (!recent.count)
        assume_rest(candidate->estimator);
    return candidate;
}

bool ensemble_adopt(struct ensemble *ensemble, const struct composite *model, bool fitted)
{
    struct candidate *made[CHANNEL_LIMIT] = {0};
    bool complete = true;
    for (size_t p = 0; p < model->count; p++)
        complete &=
            (made[p] = candidate_from(ensemble, model->parts[p], model->record, fitted)) != NULL;
    for (size_t p = 0; !complete && p < model->count; p++)
        candidate_free(made[p]);
    if (!complete)
        return false;
    ensemble_clear(ensemble);
    for (size_t p = 0; p < model->count; p++)
        ensemble_add(ensemble, made[p]);
    for (size_t o = 0; o < ensemble->outputs; o++)
        ensemble->standings[o].leader = made[model->count > 1 ? o : 0];
    if (fitted)
        ensemble_rest(ensemble);
    return true;
}

bool ensemble_model(const struct ensemble *ensemble, struct composite *model)
{
    bool shared = true;
    model->record = NULL;
    for (model->count = 0; model->count < ensemble->outputs; model->count++) {
        const struct candidate *leader = ensemble->standings[model->count].leader;
        if (!leader)
            return false;
        model->parts[model->count] = leader->predictor;
        shared &= leader->predictor == model->parts[0];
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

// As its place in the pool, from 1, or 0 for none.
static void archive_leader(struct ensemble *ensemble, size_t output, const struct archive *archive)
{
    struct candidate **chosen = &ensemble->standings[output].leader;
    size_t place = ensemble->count;
    while (place > 0 && ensemble->candidates[place - 1] != *chosen)
        place--;
    archive_bounded(archive, "leader", &place, ensemble->count);
    if (!archive_loading(archive) || !place)
        return;
    const struct predictor *predictor = ensemble->candidates[place - 1]->predictor;
    archive_require(archive, "leader",
                    predictor_has_output(predictor, output) && !predictor->lags.filters);
    *chosen = ensemble->candidates[place - 1];
}

static void archive_size(struct step_size *size, const struct archive *archive)
{
    ARCHIVE(archive, size, peak);
    ARCHIVE(archive, size, sigma);
}

static void archive_standing(struct ensemble *ensemble, size_t output,
                             const struct archive *archive)
{
    struct standing *standing = &ensemble->standings[output];
    size_t inputs = standing->findings ? ensemble->inputs : 0;
    archive_leader(ensemble, output, archive);
    experience_archive(&standing->experience, archive);
    ARCHIVE(archive, standing, last);
    ARCHIVE(archive, standing, wander);
    ARCHIVE(archive, standing, fails_tests);
    ARCHIVE(archive, standing, response_time);
    ARCHIVE_ITEMS(archive, standing, findings, inputs, input_findings_archive);
    ARCHIVE_ITEMS(archive, standing, sizes, inputs, archive_size);
    ARCHIVE_ITEMS(archive, standing, linear_sizes, inputs, archive_size);
    for (size_t i = 0; i < inputs; i++)
        archive_require(archive, "partner", standing->findings[i].partner < inputs);
}

static void archive_schedule(struct ensemble *ensemble, const struct archive *archive)
{
    struct schedule *schedule = &ensemble->schedule;
    struct forecast_plan *plan = &ensemble->plan;
    ARCHIVE(archive, schedule, age);
    ARCHIVE(archive, schedule, due);
    ARCHIVE(archive, schedule, next_review);
    ARCHIVE(archive, schedule, first_row);
    ARCHIVE(archive, schedule, earlier_age);
    ARCHIVE(archive, schedule, earlier_due);
    ARCHIVE(archive, schedule, earlier_first_row);
    ARCHIVE(archive, schedule, request_wait);
    ARCHIVE(archive, schedule, next_request);
    ARCHIVE(archive, schedule, result_row);
    ARCHIVE(archive, plan, interval);
    ARCHIVE(archive, plan, length);
    ARCHIVE(archive, plan, fade);
    archive_require(archive, "interval",
                    plan->interval > 0 && plan->length > 0 && plan->length < 1U << BANDS);
}

void ensemble_archive(struct ensemble *ensemble, const struct document_context *context,
                      const struct archive *archive)
{
    const struct model_policy *policy = &ensemble->policy;
    bool loading = archive_loading(archive);
    size_t count = ensemble->count;
    if (loading)
        ensemble_clear(ensemble);
    ARCHIVE(archive, ensemble, rate_share);
    ARCHIVE(archive, ensemble, frozen);
    ARCHIVE(archive, ensemble, examined);
    archive_schedule(ensemble, archive);
    lags_archive(&ensemble->lagged, "lagged", archive);
    lags_archive(&ensemble->wanted, "wanted", archive);
    archive_bounded(archive, "count", &count, ensemble->capacity);
    for (size_t i = 0; i < count && !archive_failed(archive); i++) {
        struct archive nested = archive_enter_item(archive, "candidate", i);
        struct candidate *candidate =
            candidate_archive(loading ? NULL : ensemble->candidates[i], context, &policy->learner,
                              policy->ahead_steps, &nested);
        if (loading)
            ensemble_add(ensemble, candidate);
        archive_leave(&nested);
    }
    for (size_t o = 0; o < ensemble->outputs; o++) {
        struct archive nested = archive_enter_item(archive, "output", o);
        archive_standing(ensemble, o, &nested);
        archive_leave(&nested);
    }
    if (archive_has(archive, "search", ensemble->search) && !archive_failed(archive)) {
        struct archive nested = archive_enter(archive, "search");
        ensemble->search = search_archive(ensemble->search, policy, context, &nested);
        if (loading && ensemble->search)
            ensemble->search->plan = ensemble->plan;
        ARCHIVE_ARRAY(&nested, ensemble, starting_losses, ensemble->outputs * LOSSES);
        archive_leave(&nested);
    }
}
