#include "daemon/core/model/readout.h"

#include <string.h>

// A polynomial has its constant and its linear part among its terms.
static struct readout lay_out(const struct model_shape *shape, size_t features, size_t regressors)
{
    struct readout readout = {.features = features,
                              .bypass = shape_has_nodes(shape) && shape->bypass};
    readout.constant = readout.bypass || (shape_has_nodes(shape) && shape->constant);
    readout.width = features + (readout.bypass ? regressors : 0) + readout.constant;
    return readout;
}

size_t readout_count(const struct model_shape *shape, size_t features, size_t regressors,
                     size_t outputs)
{
    return outputs * lay_out(shape, features, regressors).width;
}

struct readout readout_prepare(struct model *model, size_t features, struct arena *arena)
{
    struct readout readout = lay_out(&model->shape, features, model->regressors);
    size_t width = readout.width;
    readout.first_weight = model->parameters - model->outputs * width;
    readout.values = arena_doubles(arena, features);
    readout.delta = arena_doubles(arena, features);
    for (size_t at = readout.first_weight; at < model->parameters; model->nodes++)
        for (size_t i = 0; i < width; i++, at++)
            model->about[at] =
                (struct parameter){.node = model->nodes,
                                   .listed = at,
                                   .role = i < features ? PARAMETER_OUTER : PARAMETER_LINEAR,
                                   .threshold = readout.constant && i + 1 == width};
    return readout;
}

// With a bypass the features start almost silent, so the model is linear until the data bend it.
void readout_start(const struct readout *readout, const struct model *model, struct random *random,
                   double *weights)
{
    double limit = readout->bypass ? 0.01 : 0.3;
    for (size_t i = readout->first_weight; i < model->parameters; i++)
        weights[i] =
            model->about[i].role == PARAMETER_OUTER ? random_uniform(random, -limit, limit) : 0;
}

void readout_predict(const struct readout *readout, const struct model *model,
                     const double *weights, const double *x, double *y)
{
    const double *row = weights + readout->first_weight;
    for (size_t o = 0; o < model->outputs; o++, row += readout->width) {
        y[o] = model->kernel->dot(row, readout->values, readout->features);
        if (readout->bypass)
            y[o] += model->kernel->dot(row + readout->features, x, model->regressors);
        if (readout->constant)
            y[o] += row[readout->width - 1];
    }
}

void readout_differentiate(const struct readout *readout, const struct model *model,
                           const double *weights, const double *x, const double *seed,
                           double *by_weights, double *by_x)
{
    const struct kernel *kernel = model->kernel;
    size_t features = readout->features;
    bool bypass = readout->bypass;
    memset(readout->delta, 0, features * sizeof *readout->delta);
    if (by_x)
        memset(by_x, 0, model->regressors * sizeof *by_x);
    for (size_t o = 0; o < model->outputs; o++) {
        size_t at = readout->first_weight + o * readout->width;
        kernel->scale(by_weights + at, seed[o], readout->values, features);
        if (bypass)
            kernel->scale(by_weights + at + features, seed[o], x, model->regressors);
        if (readout->constant)
            by_weights[at + readout->width - 1] = seed[o];
        if (seed[o] == 0)
            continue;
        kernel->add_scaled(readout->delta, seed[o], weights + at, features);
        if (bypass && by_x)
            kernel->add_scaled(by_x, seed[o], weights + at + features, model->regressors);
    }
}

void readout_write_c(const struct readout *readout, const struct model *model, struct text *source)
{
    static const char weigh[] = "        for (int i = 0; i < %zu; i++)\n"
                                "            sum += *w++ * %s[i];\n";
    text_print(source, "    for (int o = 0; o < %zu; o++) {\n        double sum = 0;\n",
               model->outputs);
    if (readout->features)
        text_print(source, weigh, readout->features, "f");
    if (readout->bypass)
        text_print(source, weigh, model->regressors, "x");
    text_print(source, "        y[o] = sum%s;\n    }\n", readout->constant ? " + *w++" : "");
}

const char *readout_activation_c(const struct model *model)
{
    return model->shape.activation == ACTIVATION_TANH ? "tanh(sum)" : "1 / (1 + exp(-sum))";
}

void readout_describe_nodes(struct model *model, size_t nodes, size_t rows, size_t thresholds)
{
    for (size_t j = 0; j < nodes; j++, model->nodes++)
        for (size_t i = 0; i < rows; i++)
            model->about[i * nodes + j] = (struct parameter){.node = model->nodes,
                                                             .listed = j * rows + i,
                                                             .role = PARAMETER_INNER,
                                                             .threshold = i + thresholds >= rows};
}
