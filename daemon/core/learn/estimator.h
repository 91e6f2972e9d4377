// One model, its state, and all that it needs to learn sample by sample.
//
// A row is estimator_predict; then, if that gave a prediction, for each output in turn
// estimator_variance and, to learn from it, estimator_correct; then estimator_advance.
#pragma once

#include "daemon/core/learn/learner.h"
#include "daemon/core/model/record.h"
#include "daemon/core/model/sensitivity.h"

static const double NOISE_MEMORY = 200; // samples

// The residual's running variance, and the samples that it averages. Its unit is the scaling's gain
// squared, or with an observer the variance that the filter expects.
struct noise {
    double variance, samples;
};

struct estimator {
    struct arena arena;
    struct learner_settings settings;
    struct predictor *predictor;
    struct state state;
    struct learner learner;
    struct sensitivity sensitivity; // with an observer
    size_t stride;                  // between gradients
    // By output.
    double *predicted;
    struct noise *noise;
    double *residuals; // this sample's, in scaled units, or 0
    // A ring of each output's gradient, for this sample and as far back as the noise model reaches.
    double *gradients, *by_raw;
    double *earlier; // the weights before this row, with an observer
    size_t depth, newest;
    double spread; // the weights' share of the last variance, in scaled units
    bool known, corrected;
    bool broken; // a prediction or the covariance is no longer sound
};

// Takes over the predictor, also on failure. NULL if memory runs out.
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
// Takes up the live settings. Backprop's rates are cut to `rate_share` of them.
void estimator_configure(struct estimator *estimator, const struct learner_settings *settings,
                         double rate_share, bool new_forgetting);

// Fills `predicted` for a row that `span` rows precede, or for NULL. False if it cannot.
bool estimator_predict(struct estimator *estimator, const double *row, size_t stride);
// Of the prediction's error, in the output's units. Outputs count among the model's own.
double estimator_variance(struct estimator *estimator, size_t output);
// The variance, in the output's units, that the weights give a value with this scaled gradient.
double estimator_uncertainty(const struct estimator *estimator, size_t output, const double *psi);
// How much of the prediction comes of what was learnt in the last few hundred samples.
double estimator_recently_learnt(const struct estimator *estimator, size_t output);
void estimator_correct(struct estimator *estimator, size_t output, double measured);
// In place of estimator_correct: follows only the noise.
void estimator_observe(struct estimator *estimator, size_t output, double measured);
// `measured` is by the model's own outputs.
void estimator_advance(struct estimator *estimator, const double *measured);

// Learns from a row of the model's own channels, with the measured values before it in place of a
// state. It learns only if `learning`. False if it made no prediction.
bool estimator_step(struct estimator *estimator, const double *row, size_t stride, bool learning);

enum estimator_pass {
    PASS_LEARN,
    PASS_SETTLE, // for weights that were fitted elsewhere: only the noise and covariance learn
};

// Goes over a record of the session's channels from a fresh state, and uses its instructive rows.
void estimator_pass(struct estimator *estimator, const struct record *record,
                    enum estimator_pass pass);

// Everything but the predictor and the state.
void estimator_archive(struct estimator *estimator, const struct archive *archive);
