// One predictor, and all that it needs to learn sample by sample.
//
// A sample is estimator_predict; then, for each output in turn, estimator_variance and, to learn
// from it, estimator_correct; then estimator_finish.
#pragma once

#include "daemon/core/learn/backprop.h"
#include "daemon/core/learn/rpe.h"
#include "daemon/core/model/predictor.h"
#include "daemon/core/model/record.h"

static const double NOISE_MEMORY = 200; // samples

// The residual's running variance in scaled units, and the samples that it averages.
struct noise {
    double variance, samples;
};

struct estimator {
    struct arena arena;
    const struct learner_settings *settings;
    struct predictor *predictor;
    struct rpe rpe;
    struct backprop backprop;
    size_t stride; // between gradients
    // By output.
    double *predicted;
    struct noise *noise;
    double *residuals; // this sample's, in scaled units, or 0
    // A ring of each output's gradient, for this sample and as far back as the noise model reaches.
    double *gradients, *by_raw;
    size_t depth, newest;
    double novelty; // the mean square of the last scaled regressors; 1 where they were scaled
    uint64_t learnt;
    bool corrected;
    bool broken; // a prediction or the covariance is no longer sound
};

// Takes over the predictor, also on failure, and keeps the pointer to the settings. NULL if memory
// runs out.
struct estimator *estimator_create(struct predictor *predictor,
                                   const struct learner_settings *settings);
void estimator_free(struct estimator *estimator);
size_t estimator_bytes(const struct learner_settings *settings, const struct lags *lags,
                       const struct model_shape *shape);
// Roughly what one sample costs.
double estimator_step_ns(const struct learner_settings *settings, size_t parameters,
                         size_t outputs);

// Keeps the weights, and sets their uncertainty to `share` of a new model's.
void estimator_reset(struct estimator *estimator, double share);
// Goes back to the linear base, and starts out nearly sure that there is no curve.
void estimator_straighten(struct estimator *estimator);
// Takes up changed settings. Backprop's rates are cut to `rate_share` of them.
void estimator_configure(struct estimator *estimator, double rate_share);
void estimator_restart_forgetting(struct estimator *estimator);
// Tells the learner that the plant has changed.
void estimator_hasten(struct estimator *estimator);

// Fills `predicted` for a row of history. False, with nothing to finish, if a regressor is missing.
bool estimator_predict(struct estimator *estimator, const double *row, size_t stride);
// Of the prediction's error, in the output's units.
double estimator_variance(struct estimator *estimator, size_t output);
// Once the variance is known: how much of the prediction's distance from the linear base rests on
// weights that the samples so far say little about. It is 0 wherever the model has been often.
double estimator_doubt(const struct estimator *estimator, size_t output);
// How much of the prediction comes of what was learnt in the last few hundred samples.
double estimator_recently_learnt(const struct estimator *estimator, size_t output);
void estimator_correct(struct estimator *estimator, size_t output, double measured);
// In place of estimator_correct: learns nothing, but completes a young estimate of the noise.
void estimator_observe(struct estimator *estimator, size_t output, double measured);
void estimator_finish(struct estimator *estimator);
// All of the above, for a row whose outputs are known. It learns only if `learn`.
bool estimator_step(struct estimator *estimator, const double *row, size_t stride, bool learn);

// For weights that were fitted elsewhere: makes the noise and covariance agree with them on the
// record, which may be empty.
void estimator_settle(struct estimator *estimator, const struct record *record);

// Everything but the predictor.
void estimator_archive(struct estimator *estimator, const struct archive *archive);
