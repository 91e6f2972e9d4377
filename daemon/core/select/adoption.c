// Making candidates of a model that comes from outside: a document, or a batch fit.
#include "daemon/core/model/dynamics.h"
#include "daemon/core/select/ensemble.h"
#include "daemon/core/structure/likelihood.h"

// The covariance of a model that was fitted elsewhere, as a share of a new one's.
static const double FITTED_COVARIANCE = 1e-4;

enum { SETTLING_ROWS = 2048 };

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
    estimator_reset(estimator, FITTED_COVARIANCE * least);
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
        ensemble->selections[o].selected = made[model->count > 1 ? o : 0];
    if (fitted)
        ensemble_rest(ensemble);
    return true;
}
