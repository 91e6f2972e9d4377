// The layer's inputs are x, then x[i] x[k] for each i and each k from i on.
#include "daemon/core/model/higher_order.h"

#include <string.h>

#include "daemon/core/model/readout.h"

struct higher_order {
    struct readout readout;
    size_t inputs;
    double *expanded, *slopes;
};

static size_t count_inputs(size_t regressors)
{
    return regressors + regressors * (regressors + 1) / 2;
}

static size_t count(const struct model_shape *shape, size_t regressors, size_t outputs)
{
    size_t nodes = shape->hidden.nodes[0];
    return nodes * (count_inputs(regressors) + 1) +
           readout_count(shape, nodes, regressors, outputs);
}

static void prepare(struct model *model, struct arena *arena)
{
    size_t nodes = model->shape.hidden.nodes[0];
    struct higher_order *net = model->workspace = arena_take(arena, 1, sizeof *net);
    if (!net)
        return;
    net->inputs = count_inputs(model->regressors);
    readout_describe_nodes(model, nodes, net->inputs + 1, 1);
    net->readout = readout_prepare(model, nodes, arena);
    net->expanded = arena_doubles(arena, net->inputs);
    net->slopes = arena_doubles(arena, nodes);
}

static void start(const struct model *model, struct random *random, double *weights)
{
    const struct higher_order *net = model->workspace;
    double reach = model->shape.activation == ACTIVATION_SIGMOID ? 2 : 1;
    double regressors = (double)model->regressors;
    for (size_t i = 0; i < net->readout.first_weight; i++) {
        size_t input = i / net->readout.features;
        double limit = reach;
        if (input < net->inputs)
            limit /= input < model->regressors ? sqrt(regressors) : 4 * regressors;
        weights[i] = random_uniform(random, -limit, limit);
    }
    readout_start(&net->readout, model, random, weights);
}

static void predict(struct model *model, const double *weights, const double *x, double *y)
{
    const struct higher_order *net = model->workspace;
    size_t regressors = model->regressors;
    memcpy(net->expanded, x, regressors * sizeof *x);
    for (size_t i = 0, at = regressors; i < regressors; at += regressors - i++)
        model->kernel->scale(net->expanded + at, x[i], x + i, regressors - i);
    model->kernel->layer(weights, net->expanded, net->inputs, net->readout.features,
                         model->shape.activation, net->readout.values, net->slopes);
    readout_predict(&net->readout, model, weights, x, y);
}

static void differentiate(struct model *model, const double *weights, const double *x,
                          const double *seed, double *by_weights, double *by_x)
{
    const struct higher_order *net = model->workspace;
    const struct kernel *kernel = model->kernel;
    size_t nodes = net->readout.features, regressors = model->regressors;
    double *delta = net->readout.delta, *top = by_weights + net->readout.first_weight;
    readout_differentiate(&net->readout, model, weights, x, seed, by_weights, by_x);
    // The layer's last row spills over the start of the readout.
    double kept[KERNEL_PAD];
    memcpy(kept, top, sizeof kept);
    kernel->layer_gradient(net->expanded, net->inputs, nodes, net->slopes, delta, by_weights);
    memcpy(top, kept, sizeof kept);
    const double *pair = weights + regressors * nodes;
    for (size_t i = 0; by_x && i < regressors; i++) {
        by_x[i] += kernel->dot(weights + i * nodes, delta, nodes);
        for (size_t k = i; k < regressors; k++, pair += nodes) {
            double by_product = kernel->dot(pair, delta, nodes);
            by_x[i] += by_product * x[k];
            by_x[k] += by_product * x[i];
        }
    }
}

static void write_c(const struct model *model, struct text *source)
{
    const struct higher_order *net = model->workspace;
    text_print(source,
               "    enum { nodes = %zu, regressors = %zu };\n"
               "    double f[nodes];\n"
               "    for (int node = 0; node < nodes; node++) {\n"
               "        double sum = 0;\n"
               "        for (int i = 0; i < regressors; i++)\n"
               "            sum += *w++ * x[i];\n"
               "        for (int i = 0; i < regressors; i++)\n"
               "            for (int k = i; k < regressors; k++)\n"
               "                sum += *w++ * x[i] * x[k];\n"
               "        sum += *w++;\n"
               "        f[node] = %s;\n"
               "    }\n",
               net->readout.features, model->regressors, readout_activation_c(model));
    readout_write_c(&net->readout, model, source);
}

MODEL_FAMILY(higher_order_family, 8);
