#include "daemon/core/model/predictor.h"

#include <math.h>
#include <string.h>

static size_t matrix_doubles(const struct model *model)
{
    return (model->regressors + 1) * (model->regressors + model->outputs);
}

struct predictor *predictor_create(const struct lags *lags, const struct model_shape *shape,
                                   const struct kernel *kernel)
{
    struct arena arena = {0};
    size_t regressors = lags_regressors(lags), outputs = lags->outputs;
    struct predictor *predictor = arena_take(&arena, 1, sizeof *predictor);
    if (predictor && model_init(&predictor->model, shape, regressors, outputs, kernel, &arena)) {
        predictor->taps = arena_take(&arena, regressors, sizeof *predictor->taps);
        predictor->scaling.center = arena_doubles(&arena, regressors);
        predictor->scaling.matrix = arena_doubles(&arena, matrix_doubles(&predictor->model));
        predictor->scaling.gain = arena_doubles(&arena, outputs);
        predictor->weights = arena_doubles(&arena, predictor->model.parameters);
        predictor->by_weights = arena_doubles(&arena, predictor->model.parameters);
        predictor->raw = arena_doubles(&arena, regressors);
        predictor->x = arena_doubles(&arena, regressors + outputs);
        predictor->by_x = arena_doubles(&arena, regressors);
        predictor->scaled = arena_doubles(&arena, outputs);
        predictor->seed = arena_doubles(&arena, outputs);
    }
    if (!predictor || arena.failed) {
        arena_free(&arena);
        return NULL;
    }
    predictor->arena = arena;
    predictor->lags = *lags;
    predictor->span = lags_span(lags);
    predictor->first_filter = regressors - lags_filter_regressors(lags);
    predictor->measured = predictor->first_filter - lags_noise_regressors(lags);
    for (size_t input = 0; input < lags->inputs; input++)
        predictor->input_taps += lags->of[input].count;
    predictor->scaling.identity = true;
    for (size_t o = 0; o < outputs; o++)
        predictor->scaling.gain[o] = 1;
    struct tap *tap = predictor->taps;
    for (uint32_t channel = 0; channel < lags_channels(lags); channel++)
        for (uint32_t i = 0; i < lags->of[channel].count; i++)
            *tap++ = (struct tap){channel, lags->of[channel].first + i};
    return predictor;
}

struct predictor *predictor_reshape(const struct predictor *source, const struct model_shape *shape)
{
    const struct model *model = &source->model;
    struct predictor *copy = predictor_create(&source->lags, shape, model->kernel);
    if (!copy)
        return NULL;
    copy->first_output = source->first_output;
    copy->observer = source->observer;
    copy->scaling.identity = source->scaling.identity;
    memcpy(copy->scaling.center, source->scaling.center, model->regressors * sizeof(double));
    memcpy(copy->scaling.matrix, source->scaling.matrix, matrix_doubles(model) * sizeof(double));
    memcpy(copy->scaling.gain, source->scaling.gain, model->outputs * sizeof(double));
    return copy;
}

struct predictor *predictor_copy(const struct predictor *source)
{
    struct predictor *copy = predictor_reshape(source, &source->model.shape);
    if (copy)
        memcpy(copy->weights, source->weights, source->model.parameters * sizeof(double));
    return copy;
}

void predictor_free(struct predictor *predictor)
{
    if (predictor)
        arena_free(&predictor->arena);
}

void predictor_set_delay(struct predictor *predictor, size_t input, size_t first)
{
    for (struct tap *tap = predictor->taps; tap < predictor->taps + predictor->input_taps; tap++)
        if (tap->channel == input)
            tap->lag += first - predictor->lags.of[input].first;
    predictor->lags.of[input].first = first;
    predictor->span = lags_span(&predictor->lags);
}

double predictor_center(const struct predictor *predictor, size_t channel)
{
    for (size_t i = 0; i < predictor->measured; i++)
        if (predictor->taps[i].channel == channel)
            return predictor->scaling.center[i];
    return 0;
}

bool predictor_gather(struct predictor *predictor, const double *row, size_t stride)
{
    bool complete = true;
    for (size_t i = 0; i < predictor->model.regressors; i++) {
        double value = (row - predictor->taps[i].lag * stride)[predictor->taps[i].channel];
        if (isnan(value)) {
            complete = complete && i >= predictor->measured;
            value = 0;
        }
        predictor->raw[i] = value;
    }
    return complete;
}

void predictor_scale(struct predictor *predictor)
{
    const struct model *model = &predictor->model;
    const struct scaling *scaling = &predictor->scaling;
    double *centered = scaling->identity ? predictor->x : predictor->by_x;
    for (size_t i = 0; i < model->regressors; i++)
        centered[i] = predictor->raw[i] - scaling->center[i];
    if (!scaling->identity)
        model->kernel->layer(scaling->matrix, centered, model->regressors,
                             model->regressors + model->outputs, ACTIVATION_NONE, predictor->x,
                             NULL);
}

static double in_own_units(const struct predictor *predictor, size_t output)
{
    if (predictor->scaling.identity)
        return predictor->scaled[output];
    double base = predictor->x[predictor->model.regressors + output];
    return base + predictor->scaling.gain[output] * predictor->scaled[output];
}

void predictor_evaluate(struct predictor *predictor, double *y)
{
    struct model *model = &predictor->model;
    predictor_scale(predictor);
    model_predict(model, predictor->weights, predictor->x, predictor->scaled);
    for (size_t o = 0; o < model->outputs; o++)
        y[o] = in_own_units(predictor, o);
}

double predictor_shortcut(struct predictor *predictor, double *by_weights)
{
    const struct model *model = &predictor->model;
    predictor_scale(predictor);
    predictor->scaled[0] = model->shortcut(model, predictor->weights, predictor->x, by_weights);
    return in_own_units(predictor, 0);
}

void predictor_differentiate(struct predictor *predictor, size_t output, double *by_weights,
                             double *by_raw)
{
    struct model *model = &predictor->model;
    const struct scaling *scaling = &predictor->scaling;
    predictor->seed[output] = 1;
    model_differentiate(model, predictor->weights, predictor->x, predictor->seed,
                        by_weights ? by_weights : predictor->by_weights,
                        by_raw ? predictor->by_x : NULL);
    predictor->seed[output] = 0;
    for (size_t i = 0; by_raw && i < model->regressors; i++) {
        const double *row = scaling->matrix + i * (model->regressors + model->outputs);
        by_raw[i] = scaling->identity
                        ? predictor->by_x[i]
                        : row[model->regressors + output] +
                              scaling->gain[output] *
                                  model->kernel->dot(row, predictor->by_x, model->regressors);
    }
}
