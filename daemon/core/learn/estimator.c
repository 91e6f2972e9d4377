#include "daemon/core/learn/estimator.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

static const double BASE_NOISE_SAMPLES = 100; // that the linear base's error counts for
static const double LARGEST_NOISE_STEP = 25;  // times the running variance
static const double LEAST_NOISE = 1e-12;
// The noise model's filter stays stable while its coefficients sum to less than this in size.
static const double MOST_FEEDBACK = 0.98;

// The furthest of some channels' lags, which start at 1.
static size_t deepest(const struct lag_range *ranges, size_t count)
{
    size_t depth = 0;
    for (size_t i = 0; i < count; i++)
        depth = MAX(depth, ranges[i].count);
    return depth;
}

static size_t noise_depth(const struct lags *lags)
{
    return deepest(lags->of + lags->inputs + lags->outputs, lags->outputs) + 1;
}

struct estimator *estimator_create(struct predictor *predictor,
                                   const struct learner_settings *settings)
{
    struct arena arena = {0};
    struct estimator *estimator = predictor ? arena_take(&arena, 1, sizeof *estimator) : NULL;
    if (!estimator) {
        predictor_free(predictor);
        return NULL;
    }
    const struct model *model = &predictor->model;
    const struct lags *lags = &predictor->lags;
    *estimator = (struct estimator){
        .arena = arena,
        .settings = *settings,
        .predictor = predictor,
        .learner = {learner_type_of(settings->method), &estimator->settings, model},
        .stride = kernel_padded(model->parameters) + KERNEL_PAD,
        .depth = noise_depth(lags)};
    struct arena *own = &estimator->arena;
    estimator->predicted = arena_doubles(own, model->outputs);
    estimator->noise = arena_take(own, model->outputs, sizeof *estimator->noise);
    estimator->residuals = arena_doubles(own, model->outputs);
    estimator->by_raw = arena_doubles(own, model->regressors);
    estimator->gradients =
        arena_doubles(own, estimator->depth * model->outputs * estimator->stride);
    state_init(&estimator->state, predictor, own);
    if (predictor->observer.order) {
        sensitivity_init(&estimator->sensitivity, predictor, 0, own);
        estimator->earlier = arena_doubles(own, model->parameters);
    }
    if (!estimator->learner.type->init(&estimator->learner, own)) {
        estimator_free(estimator);
        return NULL;
    }
    // The scaling's gain is a first estimate of the noise.
    for (size_t o = 0; o < model->outputs; o++)
        estimator->noise[o] =
            (struct noise){1, predictor->scaling.identity ? 0 : BASE_NOISE_SAMPLES};
    estimator_configure(estimator, settings, 1, false);
    return estimator;
}

void estimator_free(struct estimator *estimator)
{
    if (!estimator)
        return;
    predictor_free(estimator->predictor);
    arena_free(&estimator->arena);
}

size_t estimator_bytes(const struct learner_settings *settings, const struct lags *lags,
                       const struct model_shape *shape)
{
    enum { VECTORS = 16, FIXED_BYTES = 8192 };
    size_t regressors = lags_regressors(lags);
    size_t count = kernel_padded(model_count_parameters(shape, regressors, lags->outputs));
    size_t doubles = count * (VECTORS + noise_depth(lags) * lags->outputs) +
                     (regressors + 1) * (regressors + lags->outputs);
    doubles +=
        learner_type_of(settings->method)->doubles(count, regressors + shape->hidden.nodes[0]);
    return FIXED_BYTES + doubles * sizeof(double);
}

double estimator_step_ns(const struct learner_settings *settings, size_t parameters, size_t outputs)
{
    const struct learner_type *type = learner_type_of(settings->method);
    double count = (double)parameters;
    return 100 + (double)outputs * count * (type->ns_per_parameter + type->ns_per_pair * count);
}

void estimator_reset(struct estimator *estimator, double share)
{
    estimator->learner.type->reset(&estimator->learner, share);
}

void estimator_configure(struct estimator *estimator, const struct learner_settings *settings,
                         double rate_share, bool new_forgetting)
{
    struct learner_settings changed = *settings;
    changed.method = estimator->settings.method;
    changed.mobility = estimator->settings.mobility;
    estimator->settings = changed;
    estimator->learner.type->configure(&estimator->learner, rate_share, new_forgetting);
}

static double *gradient_at(const struct estimator *estimator, size_t lag, size_t output)
{
    size_t slot = estimator->newest + (lag > estimator->newest ? estimator->depth : 0) - lag;
    return estimator->gradients +
           (slot * estimator->predictor->model.outputs + output) * estimator->stride;
}

// Past residuals depend on the weights too, through past predictions:
// psi(t) = d f / d weights - sum over k of (d f / d e(t - k)) psi(t - k).
static void add_noise_feedback(struct estimator *estimator, size_t output, double *psi)
{
    const struct predictor *predictor = estimator->predictor;
    const struct model *model = &predictor->model;
    const double *gain = predictor->scaling.gain;
    size_t first_residual = predictor->lags.inputs + model->outputs;
    double *feedback = estimator->by_raw, size = 0;
    for (size_t i = predictor->measured; i < model->regressors; i++) {
        feedback[i] *= gain[predictor->taps[i].channel - first_residual] / gain[output];
        size += fabs(feedback[i]);
    }
    double share = size > MOST_FEEDBACK ? MOST_FEEDBACK / size : 1;
    for (size_t i = predictor->measured; i < model->regressors; i++) {
        struct tap tap = predictor->taps[i];
        model->kernel->add_scaled(psi, -share * feedback[i],
                                  gradient_at(estimator, tap.lag, tap.channel - first_residual),
                                  model->parameters);
    }
}

static bool has_gradients(const struct estimator *estimator)
{
    return !estimator->learner.type->sums_gradients || estimator->predictor->model.outputs == 1 ||
           estimator->depth > 1;
}

static void differentiate(struct estimator *estimator)
{
    struct predictor *predictor = estimator->predictor;
    bool has_noise_model = estimator->depth > 1;
    if (predictor->observer.order) {
        predictor_evaluate(predictor, estimator->predicted);
        estimator->predicted[0] += state_load(predictor, estimator->state.values);
        sensitivity_gradient(&estimator->sensitivity, predictor, estimator->gradients);
    } else if (predictor->model.shortcut && !has_noise_model) {
        estimator->predicted[0] = predictor_shortcut(predictor, estimator->gradients);
    } else {
        predictor_evaluate(predictor, estimator->predicted);
        for (size_t o = 0; has_gradients(estimator) && o < predictor->model.outputs; o++) {
            double *psi = gradient_at(estimator, 0, o);
            predictor_differentiate(predictor, o, psi, has_noise_model ? estimator->by_raw : NULL);
            if (has_noise_model)
                add_noise_feedback(estimator, o, psi);
        }
    }
}

// From the predictor's `raw`, if that is `known`.
static bool predict(struct estimator *estimator, bool known)
{
    struct predictor *predictor = estimator->predictor;
    size_t outputs = predictor->model.outputs;
    estimator->newest = estimator->newest + 1 < estimator->depth ? estimator->newest + 1 : 0;
    if (!(estimator->known = known)) {
        memset(gradient_at(estimator, 0, 0), 0, outputs * estimator->stride * sizeof(double));
        for (size_t o = 0; o < outputs; o++)
            estimator->predicted[o] = NAN;
        return false;
    }
    differentiate(estimator);
    for (size_t o = 0; o < outputs; o++) {
        estimator->broken |= !isfinite(estimator->predicted[o]);
        estimator->residuals[o] = 0;
    }
    return true;
}

bool estimator_predict(struct estimator *estimator, const double *row, size_t stride)
{
    if (row && row_is_gap(row, stride))
        state_restart(&estimator->state, estimator->predictor);
    return predict(estimator,
                   row && state_gather(estimator->predictor, estimator->state.values, row, stride));
}

// What the noise's variance is measured in, in scaled units.
static double noise_unit(const struct estimator *estimator)
{
    const struct predictor *predictor = estimator->predictor;
    double gain = predictor->scaling.gain[0];
    return predictor->observer.order ? estimator->state.kalman.variance / (gain * gain) : 1;
}

double estimator_variance(struct estimator *estimator, size_t output)
{
    struct learner *learner = &estimator->learner;
    double gain = estimator->predictor->scaling.gain[output];
    double noise = estimator->noise[output].variance * noise_unit(estimator);
    estimator->spread = learner->type->project(learner, gradient_at(estimator, 0, output));
    // The textbook's covariance is relative to the noise, and carries on even when indefinite.
    if (!estimator->settings.guards)
        return gain * gain * noise;
    estimator->broken |= !(estimator->spread >= 0);
    return gain * gain * (noise + estimator->spread);
}

double estimator_uncertainty(const struct estimator *estimator, size_t output, const double *psi)
{
    double gain = estimator->predictor->scaling.gain[output];
    return gain * gain * estimator->learner.type->spread(&estimator->learner, psi) *
           (estimator->settings.guards ? 1 : estimator->noise[output].variance);
}

double estimator_recently_learnt(const struct estimator *estimator, size_t output)
{
    const struct learner *learner = &estimator->learner;
    return estimator->predictor->scaling.gain[output] *
           learner->type->recently_learnt(learner, gradient_at(estimator, 0, output));
}

static double scaled_residual(const struct estimator *estimator, size_t output, double measured)
{
    // The division does not wait for the prediction.
    return (measured - estimator->predicted[output]) *
           (1 / estimator->predictor->scaling.gain[output]);
}

// Returns the residual, clipped as the noise estimate clips it.
static double track_noise(struct estimator *estimator, size_t output, double residual)
{
    struct noise *noise = &estimator->noise[output];
    double unit = noise_unit(estimator), most = LARGEST_NOISE_STEP * noise->variance;
    double square = unit == 1 ? residual * residual : residual * residual / unit;
    if (estimator->settings.guards && square > most && noise->samples > 0) {
        square = most;
        residual = copysign(sqrt(most * unit), residual);
    }
    noise->samples += noise->samples < NOISE_MEMORY;
    noise->variance += (square - noise->variance) / noise->samples;
    if (noise->variance < LEAST_NOISE && !estimator->predictor->scaling.identity)
        noise->variance = LEAST_NOISE;
    return residual;
}

void estimator_observe(struct estimator *estimator, size_t output, double measured)
{
    track_noise(estimator, output, scaled_residual(estimator, output, measured));
}

static double present_noise(const struct estimator *estimator, size_t output)
{
    if (!estimator->settings.guards)
        return 1;
    return estimator->noise[output].variance * noise_unit(estimator) + DBL_MIN;
}

static void correct(struct estimator *estimator, size_t output, double residual)
{
    struct predictor *predictor = estimator->predictor;
    if (predictor->observer.order)
        memcpy(estimator->earlier, predictor->weights,
               predictor->model.parameters * sizeof(double));
    estimator->learner.type->correct(&estimator->learner, gradient_at(estimator, 0, output),
                                     residual, present_noise(estimator, output),
                                     predictor->weights);
    estimator->corrected = true;
}

void estimator_correct(struct estimator *estimator, size_t output, double measured)
{
    double residual = scaled_residual(estimator, output, measured);
    correct(estimator, output, residual);
    estimator->residuals[output] = track_noise(estimator, output, residual);
}

static void finish(struct estimator *estimator)
{
    if (estimator->corrected)
        estimator->learner.type->finish(
            &estimator->learner,
            &(struct learner_sample){estimator->predictor, estimator->residuals,
                                     has_gradients(estimator) ? gradient_at(estimator, 0, 0) : NULL,
                                     estimator->stride});
    estimator->corrected = false;
}

// The state moves to where it would be had the new weights always been in use. With that, this is
// one Kalman filter over states and weights together.
static void follow_weights(struct estimator *estimator)
{
    const struct predictor *predictor = estimator->predictor;
    const struct sensitivity *sensitivity = &estimator->sensitivity;
    const struct model *model = &predictor->model;
    double gain = predictor->scaling.gain[0], *change = estimator->earlier;
    model->kernel->combine(change, gain, predictor->weights, -gain, change, model->parameters);
    for (size_t i = 0; i <= sensitivity->order; i++)
        estimator->state.values[i] += model->kernel->dot(
            sensitivity->rows + i * sensitivity->stride, change, model->parameters);
}

void estimator_advance(struct estimator *estimator, const double *measured)
{
    const struct predictor *predictor = estimator->predictor;
    bool moved = predictor->observer.order && estimator->corrected;
    finish(estimator);
    if (predictor->observer.order && estimator->known)
        sensitivity_advance(&estimator->sensitivity, predictor, estimator->gradients,
                            isnan(*measured) ? NULL : estimator->state.kalman.gain);
    else if (predictor->observer.order)
        sensitivity_clear(&estimator->sensitivity);
    state_advance(&estimator->state, predictor, estimator->predicted, measured,
                  estimator->settings.guards);
    if (moved)
        follow_weights(estimator);
}

bool estimator_step(struct estimator *estimator, const double *row, size_t stride, bool learning)
{
    const struct lags *lags = &estimator->predictor->lags;
    if (!predict(estimator, predictor_gather(estimator->predictor, row, stride)))
        return false;
    for (size_t o = 0; learning && o < lags->outputs; o++)
        if (!isnan(row[lags->inputs + o])) {
            estimator_variance(estimator, o);
            estimator_correct(estimator, o, row[lags->inputs + o]);
        }
    finish(estimator);
    return true;
}

void estimator_pass(struct estimator *estimator, const struct record *record,
                    enum estimator_pass pass)
{
    struct predictor *predictor = estimator->predictor;
    state_restart(&estimator->state, predictor);
    for (size_t t = 0; t < record->count && !estimator->broken; t++) {
        const double *row = record_row(record, t), *measured = predictor_outputs(predictor, row);
        bool usable =
            estimator_predict(estimator, t < predictor->span ? NULL : row, record->stride) &&
            row_is_instructive(row, record->stride);
        for (size_t o = 0; usable && o < predictor->lags.outputs; o++) {
            if (isnan(measured[o]))
                continue;
            estimator_variance(estimator, o);
            if (pass == PASS_LEARN) {
                estimator_correct(estimator, o, measured[o]);
                continue;
            }
            estimator_observe(estimator, o, measured[o]);
            // A residual of zero passes on the sample's information and moves no weight.
            correct(estimator, o, 0);
        }
        estimator_advance(estimator, measured);
    }
}

static void archive_noise(struct noise *noise, const struct archive *archive)
{
    ARCHIVE(archive, noise, variance);
    ARCHIVE(archive, noise, samples);
}

void estimator_archive(struct estimator *estimator, const struct archive *archive)
{
    const struct model *model = &estimator->predictor->model;
    struct sensitivity *sensitivity = &estimator->sensitivity;
    estimator->learner.type->archive(&estimator->learner, archive);
    ARCHIVE_STRUCTS(archive, estimator, noise, model->outputs, archive_noise);
    if (estimator->depth > 1)
        ARCHIVE_ARRAY(archive, estimator, gradients,
                      estimator->depth * model->outputs * estimator->stride);
    for (size_t i = 0; sensitivity->rows && i <= sensitivity->order; i++) {
        struct archive nested = archive_enter_item(archive, "sensitivity", i);
        archive_doubles(&nested, "row", sensitivity->rows + i * sensitivity->stride,
                        model->parameters);
        archive_leave(&nested);
    }
    archive_bounded(archive, "newest", &estimator->newest, estimator->depth - 1);
    ARCHIVE(archive, estimator, broken);
}
