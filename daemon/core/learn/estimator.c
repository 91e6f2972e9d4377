#include "daemon/core/learn/estimator.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

static const double BASE_NOISE_SAMPLES = 100; // that the linear base's error counts for
// How unsure a model that was fitted elsewhere is, as a share of a new one.
static const double FITTED_DOUBT = 1e-4;
static const double STRAIGHT_DOUBT = 0.005;
static const double LARGEST_NOISE_STEP = 25; // times the running variance
// A prediction is doubtful once the weights add this share of the noise to its variance.
static const double TRUSTED_SPREAD = 0.3;
static const double FAR_NOVELTY = 12; // the regressors' mean square
static const double LEAST_NOISE = 1e-12;
// The noise model's filter stays stable while its coefficients sum to less than this in size.
static const double MOST_FEEDBACK = 0.98;

static bool uses_backprop(const struct estimator *estimator)
{
    return estimator->settings->method == LEARNER_BACKPROP;
}

static size_t noise_depth(const struct lags *lags)
{
    size_t depth = 0;
    for (size_t o = 0; o < lags->outputs; o++)
        depth = MAX(depth, lags->of[lags->inputs + lags->outputs + o].count);
    return depth + 1;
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
    *estimator = (struct estimator){.arena = arena,
                                    .settings = settings,
                                    .predictor = predictor,
                                    .stride = kernel_padded(model->parameters) + KERNEL_PAD,
                                    .depth = noise_depth(&predictor->lags)};
    struct arena *own = &estimator->arena;
    estimator->predicted = arena_doubles(own, model->outputs);
    estimator->noise = arena_take(own, model->outputs, sizeof *estimator->noise);
    estimator->residuals = arena_doubles(own, model->outputs);
    estimator->by_raw = arena_doubles(own, model->regressors);
    estimator->gradients =
        arena_doubles(own, estimator->depth * model->outputs * estimator->stride);
    if (!(uses_backprop(estimator) ? backprop_init(&estimator->backprop, settings, model, own)
                                   : rpe_init(&estimator->rpe, settings, model, own))) {
        estimator_free(estimator);
        return NULL;
    }
    // The scaling's gain is a first estimate of the noise.
    for (size_t o = 0; o < model->outputs; o++)
        estimator->noise[o] =
            (struct noise){1, predictor->scaling.identity ? 0 : BASE_NOISE_SAMPLES};
    estimator_configure(estimator, 1);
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
    if (settings->method == LEARNER_RPE)
        doubles += count * (count + KERNEL_PAD) / 2;
    else if (settings->method == LEARNER_PARALLEL_RPE)
        doubles += count * (regressors + shape->hidden.nodes[0] + KERNEL_PAD);
    return FIXED_BYTES + doubles * sizeof(double);
}

double estimator_step_ns(const struct learner_settings *settings, size_t parameters, size_t outputs)
{
    static const double ns_per_parameter[] = {
        [LEARNER_RPE] = 1, [LEARNER_PARALLEL_RPE] = 6, [LEARNER_BACKPROP] = 1};
    double count = (double)parameters;
    double matrix_ns = settings->method == LEARNER_RPE ? 0.08 * count * count : 0;
    return 100 + (double)outputs * (ns_per_parameter[settings->method] * count + matrix_ns);
}

void estimator_reset(struct estimator *estimator, double share)
{
    if (uses_backprop(estimator))
        backprop_reset(&estimator->backprop);
    else
        rpe_reset(&estimator->rpe, share);
}

void estimator_straighten(struct estimator *estimator)
{
    const struct model *model = &estimator->predictor->model;
    estimator_reset(estimator, 1);
    for (size_t i = 0; i < model->parameters; i++) {
        if (model->about[i].role != PARAMETER_INNER)
            estimator->predictor->weights[i] = 0;
        if (model->about[i].role == PARAMETER_OUTER && !uses_backprop(estimator))
            *estimator->rpe.covariance.diagonal[i] *= STRAIGHT_DOUBT;
    }
}

void estimator_configure(struct estimator *estimator, double rate_share)
{
    if (uses_backprop(estimator))
        backprop_configure(&estimator->backprop, rate_share);
}

void estimator_restart_forgetting(struct estimator *estimator)
{
    if (!uses_backprop(estimator))
        rpe_restart_forgetting(&estimator->rpe);
}

void estimator_hasten(struct estimator *estimator)
{
    if (!uses_backprop(estimator))
        drift_hasten(&estimator->rpe.drift);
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

bool estimator_predict(struct estimator *estimator, const double *row, size_t stride)
{
    struct predictor *predictor = estimator->predictor;
    size_t outputs = predictor->model.outputs;
    bool has_noise_model = estimator->depth > 1;
    estimator->newest = estimator->newest + 1 < estimator->depth ? estimator->newest + 1 : 0;
    if (!predictor_gather(predictor, row, stride)) {
        memset(gradient_at(estimator, 0, 0), 0, outputs * estimator->stride * sizeof(double));
        return false;
    }
    bool has_gradient = predictor->model.shortcut && !has_noise_model;
    if (has_gradient)
        estimator->predicted[0] = predictor_shortcut(predictor, estimator->gradients);
    else
        predictor_evaluate(predictor, estimator->predicted);
    if (!predictor->scaling.identity)
        estimator->novelty =
            predictor->model.kernel->dot(predictor->x, predictor->x, predictor->model.regressors) /
            (double)predictor->model.regressors;
    for (size_t o = 0; o < outputs; o++) {
        estimator->broken |= !isfinite(estimator->predicted[o]);
        estimator->residuals[o] = 0;
        // For backprop, one pass at the end serves every output.
        if (has_gradient || (uses_backprop(estimator) && outputs > 1 && !has_noise_model))
            continue;
        double *psi = gradient_at(estimator, 0, o);
        predictor_differentiate(predictor, o, psi, has_noise_model ? estimator->by_raw : NULL);
        if (has_noise_model)
            add_noise_feedback(estimator, o, psi);
    }
    return true;
}

double estimator_variance(struct estimator *estimator, size_t output)
{
    double gain = estimator->predictor->scaling.gain[output], spread = 0;
    if (!uses_backprop(estimator))
        spread = rpe_project(&estimator->rpe, gradient_at(estimator, 0, output));
    // The textbook's covariance is relative to the noise, and carries on even when indefinite.
    if (!estimator->settings->guards)
        return gain * gain * estimator->noise[output].variance;
    estimator->broken |= !(spread >= 0);
    return gain * gain * (estimator->noise[output].variance + spread);
}

double estimator_doubt(const struct estimator *estimator, size_t output)
{
    const struct predictor *predictor = estimator->predictor;
    double trusted = TRUSTED_SPREAD * estimator->noise[output].variance;
    if (!(estimator->rpe.spread > trusted) || predictor->scaling.identity)
        return 0;
    return (1 - trusted / estimator->rpe.spread) * predictor->scaled[output] *
           predictor->scaling.gain[output];
}

double estimator_recently_learnt(const struct estimator *estimator, size_t output)
{
    if (uses_backprop(estimator) || !estimator->settings->forgetting.automatic)
        return 0;
    return estimator->predictor->scaling.gain[output] *
           drift_travelled(&estimator->rpe.drift, gradient_at(estimator, 0, output));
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
    double square = residual * residual, most = LARGEST_NOISE_STEP * noise->variance;
    if (estimator->settings->guards && square > most && noise->samples > 0) {
        square = most;
        residual = copysign(sqrt(most), residual);
    }
    noise->samples += noise->samples < NOISE_MEMORY;
    noise->variance += (square - noise->variance) / noise->samples;
    if (noise->variance < LEAST_NOISE && !estimator->predictor->scaling.identity)
        noise->variance = LEAST_NOISE;
    return residual;
}

void estimator_observe(struct estimator *estimator, size_t output, double measured)
{
    if (estimator->noise[output].samples < NOISE_MEMORY)
        track_noise(estimator, output, scaled_residual(estimator, output, measured));
}

// Far from where it was scaled the model bends in ways that its gradient does not show, and a full
// correction would overshoot.
static double present_noise(const struct estimator *estimator, size_t output)
{
    double noise = estimator->noise[output].variance + DBL_MIN;
    return estimator->novelty > FAR_NOVELTY ? noise + estimator->rpe.spread : noise;
}

void estimator_correct(struct estimator *estimator, size_t output, double measured)
{
    double residual = scaled_residual(estimator, output, measured);
    double noise = estimator->settings->guards ? present_noise(estimator, output) : 1;
    if (!uses_backprop(estimator))
        rpe_correct(&estimator->rpe, gradient_at(estimator, 0, output), residual, noise,
                    estimator->predictor->weights);
    estimator->residuals[output] = track_noise(estimator, output, residual);
    estimator->corrected = true;
}

static void finish_backprop(struct estimator *estimator)
{
    struct predictor *predictor = estimator->predictor;
    struct model *model = &predictor->model;
    double *residuals = estimator->residuals, *gradient = gradient_at(estimator, 0, 0);
    double size = residuals[0];
    if (model->outputs > 1) {
        size = sqrt(model->kernel->dot(residuals, residuals, model->outputs));
        model->kernel->scale(residuals, size > 0 ? 1 / size : 0, residuals, model->outputs);
        gradient = predictor->by_weights;
        if (estimator->depth == 1) {
            model_differentiate(model, predictor->weights, predictor->x, residuals, gradient, NULL);
        } else {
            memset(gradient, 0, model->parameters * sizeof *gradient);
            for (size_t o = 0; o < model->outputs; o++)
                model->kernel->add_scaled(gradient, residuals[o], gradient_at(estimator, 0, o),
                                          model->parameters);
        }
    }
    backprop_step(&estimator->backprop, gradient, size, &predictor->weights);
}

void estimator_finish(struct estimator *estimator)
{
    if (!estimator->corrected)
        return;
    estimator->corrected = false;
    estimator->learnt++;
    if (uses_backprop(estimator))
        finish_backprop(estimator);
    else
        rpe_finish(&estimator->rpe);
}

bool estimator_step(struct estimator *estimator, const double *row, size_t stride, bool learn)
{
    const struct lags *lags = &estimator->predictor->lags;
    if (!estimator_predict(estimator, row, stride))
        return false;
    for (size_t o = 0; learn && o < lags->outputs; o++)
        if (!isnan(row[lags->inputs + o])) {
            estimator_variance(estimator, o);
            estimator_correct(estimator, o, row[lags->inputs + o]);
        }
    estimator_finish(estimator);
    return true;
}

void estimator_settle(struct estimator *estimator, const struct record *record)
{
    struct predictor *predictor = estimator->predictor;
    size_t inputs = predictor->lags.inputs, outputs = predictor->lags.outputs;
    estimator_reset(estimator, FITTED_DOUBT);
    memset(estimator->noise, 0, outputs * sizeof *estimator->noise);
    for (size_t t = predictor->span; t < record->count; t++) {
        const double *row = record_row(record, t);
        if (!estimator_predict(estimator, row, record->stride))
            continue;
        for (size_t o = 0; o < outputs; o++) {
            if (isnan(row[inputs + o]))
                continue;
            track_noise(estimator, o, scaled_residual(estimator, o, row[inputs + o]));
            if (uses_backprop(estimator))
                continue;
            // A residual of zero passes on the sample's information and moves no weight.
            estimator_variance(estimator, o);
            rpe_correct(&estimator->rpe, gradient_at(estimator, 0, o), 0,
                        estimator->noise[o].variance + DBL_MIN, predictor->weights);
        }
        if (!uses_backprop(estimator))
            rpe_finish(&estimator->rpe);
    }
    for (size_t o = 0; o < outputs; o++)
        if (estimator->noise[o].samples == 0)
            estimator->noise[o].variance = 1;
}

void estimator_archive(struct estimator *estimator, const struct archive *archive)
{
    const struct model *model = &estimator->predictor->model;
    if (uses_backprop(estimator))
        backprop_archive(&estimator->backprop, archive);
    else
        rpe_archive(&estimator->rpe, archive);
    ARCHIVE_ARRAY(archive, estimator, noise, model->outputs);
    if (estimator->depth > 1)
        ARCHIVE_ARRAY(archive, estimator, gradients,
                      estimator->depth * model->outputs * estimator->stride);
    archive_bounded(archive, "newest", &estimator->newest, estimator->depth - 1);
    ARCHIVE(archive, estimator, novelty);
    ARCHIVE(archive, estimator, learnt);
    ARCHIVE(archive, estimator, broken);
}
