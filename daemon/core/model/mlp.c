// In memory a hidden layer is one row for each of its inputs, so that a vector spans nodes. Each
// output follows with its weights on the last layer, then on the regressors and the constant.
#include "daemon/core/model/mlp.h"

#include <string.h>

#include "daemon/core/model/readout.h"

struct layer {
    size_t inputs, nodes, first_weight;
    double *values, *slopes, *delta;
};

struct network {
    size_t depth;
    struct layer layers[SHAPE_LAYER_LIMIT];
    size_t top_nodes, first_top_weight;
    size_t output_weights; // for each output
    bool bypass, constant;
};

static struct network lay_out(const struct model_shape *shape, size_t regressors)
{
    bool linear = shape->family == FAMILY_LINEAR;
    struct network net = {.depth = linear ? 0 : shape->hidden.count,
                          .bypass = linear || shape->bypass};
    for (size_t l = 0; l < net.depth; l++) {
        size_t inputs = l ? net.top_nodes : regressors;
        net.top_nodes = shape->hidden.nodes[l];
        net.layers[l] = (struct layer){inputs, net.top_nodes, net.first_top_weight};
        net.first_top_weight += (inputs + 1) * net.top_nodes;
    }
    net.constant = net.bypass || shape->constant;
    net.output_weights = net.top_nodes + (net.bypass ? regressors : 0) + net.constant;
    return net;
}

static size_t count(const struct model_shape *shape, size_t regressors, size_t outputs)
{
    struct network net = lay_out(shape, regressors);
    return net.first_top_weight + outputs * net.output_weights;
}

// What an output adds beside its nodes, from the weights that follow theirs.
static inline double linear_part(const struct model *model, const double *weights, const double *x)
{
    const struct network *net = model->workspace;
    if (net->bypass)
        return model->kernel->dot(weights, x, model->regressors) + weights[model->regressors];
    return net->constant ? *weights : 0;
}

static inline void differentiate_linear_part(const struct model *model, double seed,
                                             const double *x, double *by_weights)
{
    const struct network *net = model->workspace;
    if (net->bypass)
        model->kernel->scale(by_weights, seed, x, model->regressors);
    if (net->constant)
        by_weights[net->output_weights - net->top_nodes - 1] = seed;
}

static double shortcut(const struct model *model, const double *weights, const double *x,
                       double *by_weights)
{
    const struct network *net = model->workspace;
    size_t linear = net->first_top_weight + net->top_nodes;
    double y = linear_part(model, weights + linear, x);
    y += model->kernel->network(weights, x, model->regressors, net->top_nodes,
                                model->shape.activation, by_weights);
    differentiate_linear_part(model, 1, x, by_weights + linear);
    return y;
}

static void prepare(struct model *model, struct arena *arena)
{
    struct network *net = model->workspace = arena_take(arena, 1, sizeof *net);
    if (!net)
        return;
    *net = lay_out(&model->shape, model->regressors);
    model->shortcut = net->depth == 1 && model->outputs == 1 ? shortcut : NULL;
    for (struct layer *layer = net->layers; layer < net->layers + net->depth; layer++) {
        layer->values = arena_doubles(arena, layer->nodes);
        layer->slopes = arena_doubles(arena, layer->nodes);
        layer->delta = arena_doubles(arena, layer->nodes);
        for (size_t j = 0; j < layer->nodes; j++, model->nodes++)
            for (size_t i = 0; i <= layer->inputs; i++)
                model->about[layer->first_weight + i * layer->nodes + j] =
                    (struct parameter){.node = model->nodes,
                                       .listed = layer->first_weight + j * (layer->inputs + 1) + i,
                                       .role = PARAMETER_INNER,
                                       .threshold = i == layer->inputs};
    }
    for (size_t at = net->first_top_weight; at < model->parameters; model->nodes++)
        for (size_t i = 0; i < net->output_weights; i++, at++)
            model->about[at] =
                (struct parameter){.node = model->nodes,
                                   .listed = at,
                                   .role = i < net->top_nodes ? PARAMETER_OUTER : PARAMETER_LINEAR,
                                   .threshold = net->constant && i + 1 == net->output_weights};
}

// With a bypass the nodes start almost silent, so the model is linear until the data bend it.
static void start(const struct model *model, struct random *random, double *weights)
{
    const struct network *net = model->workspace;
    double reach = model->shape.activation == ACTIVATION_SIGMOID ? 2 : 1;
    for (const struct layer *layer = net->layers; layer < net->layers + net->depth; layer++)
        for (size_t i = 0; i < (layer->inputs + 1) * layer->nodes; i++) {
            bool threshold = i >= layer->inputs * layer->nodes;
            double limit = threshold ? reach : reach / sqrt((double)layer->inputs);
            weights[layer->first_weight + i] = random_uniform(random, -limit, limit);
        }
    double limit = net->bypass ? 0.01 : 0.3;
    for (size_t i = net->first_top_weight; i < model->parameters; i++)
        weights[i] =
            model->about[i].role == PARAMETER_OUTER ? random_uniform(random, -limit, limit) : 0;
}

static void predict(struct model *model, const double *weights, const double *x, double *y)
{
    const struct network *net = model->workspace;
    const struct kernel *kernel = model->kernel;
    const double *below = x;
    for (const struct layer *layer = net->layers; layer < net->layers + net->depth; layer++) {
        kernel->layer(weights + layer->first_weight, below, layer->inputs, layer->nodes,
                      model->shape.activation, layer->values, layer->slopes);
        below = layer->values;
    }
    const double *top = weights + net->first_top_weight;
    for (size_t o = 0; o < model->outputs; o++, top += net->output_weights)
        y[o] =
            kernel->dot(top, below, net->top_nodes) + linear_part(model, top + net->top_nodes, x);
}

// sum = the seed's blend of each output's `length` weights from `first` on.
static void blend_outputs(const struct model *model, const double *first, size_t length,
                          const double *seed, double *sum)
{
    const struct network *net = model->workspace;
    model->kernel->scale(sum, seed[0], first, length);
    for (size_t o = 1; o < model->outputs; o++)
        if (seed[o] != 0)
            model->kernel->add_scaled(sum, seed[o], first + o * net->output_weights, length);
}

// Equation 20a, before the slopes: d/d(each input of the layer), from d/d(each node's sum).
static double input_delta(const struct kernel *kernel, const struct layer *layer,
                          const double *weights, size_t input)
{
    return kernel->dot(weights + layer->first_weight + input * layer->nodes, layer->delta,
                       layer->nodes);
}

static void differentiate_by_x(const struct model *model, const double *weights, const double *seed,
                               double *by_x)
{
    const struct network *net = model->workspace;
    if (net->bypass)
        blend_outputs(model, weights + net->first_top_weight + net->top_nodes, model->regressors,
                      seed, by_x);
    else
        memset(by_x, 0, model->regressors * sizeof *by_x);
    for (size_t i = 0; net->depth && i < model->regressors; i++)
        by_x[i] += input_delta(model->kernel, net->layers, weights, i);
}

static void differentiate(struct model *model, const double *weights, const double *x,
                          const double *seed, double *by_weights, double *by_x)
{
    const struct network *net = model->workspace;
    const struct kernel *kernel = model->kernel;
    const double *top_values = net->depth ? net->layers[net->depth - 1].values : x;
    if (net->depth)
        blend_outputs(model, weights + net->first_top_weight, net->top_nodes, seed,
                      net->layers[net->depth - 1].delta);
    for (size_t l = net->depth; l-- > 0;) {
        const struct layer *layer = &net->layers[l];
        // Going down, a layer's last row would spill over the finished layer above it.
        double *above = by_weights + layer->first_weight + (layer->inputs + 1) * layer->nodes;
        double kept[KERNEL_PAD];
        if (l + 1 < net->depth)
            memcpy(kept, above, sizeof kept);
        kernel->layer_gradient(l ? layer[-1].values : x, layer->inputs, layer->nodes, layer->slopes,
                               layer->delta, by_weights + layer->first_weight);
        if (l + 1 < net->depth)
            memcpy(above, kept, sizeof kept);
        for (size_t i = 0; l && i < layer->inputs; i++)
            layer[-1].delta[i] = input_delta(kernel, layer, weights, i);
    }
    double *top = by_weights + net->first_top_weight;
    for (size_t o = 0; o < model->outputs; o++, top += net->output_weights) {
        kernel->scale(top, seed[o], top_values, net->top_nodes);
        differentiate_linear_part(model, seed[o], x, top + net->top_nodes);
    }
    if (by_x)
        differentiate_by_x(model, weights, seed, by_x);
}

static void write_c(const struct model *model, struct text *source)
{
    const struct network *net = model->workspace;
    if (net->depth)
        text_put(source, "    const double *f = x;\n");
    for (size_t l = 0; l < net->depth; l++)
        text_print(source,
                   "    double layer%1$zu[%2$zu];\n"
                   "    for (int node = 0; node < %2$zu; node++) {\n"
                   "        double sum = 0;\n"
                   "        for (int i = 0; i < %3$zu; i++)\n"
                   "            sum += *w++ * f[i];\n"
                   "        sum += *w++;\n"
                   "        layer%1$zu[node] = %4$s;\n"
                   "    }\n"
                   "    f = layer%1$zu;\n",
                   l, net->layers[l].nodes, net->layers[l].inputs, readout_activation_c(model));
    struct readout top = {net->top_nodes, .bypass = net->bypass, .constant = net->constant};
    readout_write_c(&top, model, source);
}

MODEL_FAMILY(mlp_family, 5);
