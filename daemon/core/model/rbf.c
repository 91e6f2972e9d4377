// In memory: a row of centres for each regressor, a row of sharpnesses, then the readout.
#include "daemon/core/model/rbf.h"

#include "daemon/core/model/readout.h"

struct rbf {
    struct readout readout;
    double *distances; // squared
};

static size_t count(const struct model_shape *shape, size_t regressors, size_t outputs)
{
    size_t nodes = shape->hidden.nodes[0];
    return nodes * (regressors + 1) + readout_count(shape, nodes, regressors, outputs);
}

static void prepare(struct model *model, struct arena *arena)
{
    size_t nodes = model->shape.hidden.nodes[0];
    struct rbf *rbf = model->workspace = arena_take(arena, 1, sizeof *rbf);
    if (!rbf)
        return;
    readout_describe_nodes(model, nodes, model->regressors + 1, 1);
    rbf->readout = readout_prepare(model, nodes, arena);
    rbf->distances = arena_doubles(arena, nodes);
}

// Squared distances grow with the number of regressors, so the nodes widen with it.
static void start(const struct model *model, struct random *random, double *weights)
{
    const struct rbf *rbf = model->workspace;
    size_t centers = rbf->readout.features * model->regressors;
    for (size_t i = 0; i < centers; i++)
        weights[i] = random_uniform(random, -1.5, 1.5);
    for (size_t i = centers; i < rbf->readout.first_weight; i++)
        weights[i] = random_uniform(random, 0.5, 1) / sqrt((double)model->regressors);
    readout_start(&rbf->readout, model, random, weights);
}

static void predict(struct model *model, const double *weights, const double *x, double *y)
{
    const struct rbf *rbf = model->workspace;
    size_t nodes = rbf->readout.features;
    const double *sharpness = weights + model->regressors * nodes;
    for (size_t j = 0; j < nodes; j++) {
        double distance = 0;
        for (size_t i = 0; i < model->regressors; i++)
            distance += (x[i] - weights[i * nodes + j]) * (x[i] - weights[i * nodes + j]);
        double exponent = sharpness[j] * sharpness[j] * distance;
        rbf->distances[j] = distance;
        rbf->readout.values[j] = exponent > LARGEST_EXPONENT ? -LARGEST_EXPONENT : -exponent;
    }
    model->kernel->exp(rbf->readout.values, nodes);
    readout_predict(&rbf->readout, model, weights, x, y);
}

static void differentiate(struct model *model, const double *weights, const double *x,
                          const double *seed, double *by_weights, double *by_x)
{
    const struct rbf *rbf = model->workspace;
    size_t nodes = rbf->readout.features, last_row = model->regressors * nodes;
    double *pull = rbf->readout.delta;
    readout_differentiate(&rbf->readout, model, weights, x, seed, by_weights, by_x);
    for (size_t j = 0; j < nodes; j++) {
        double sharpness = weights[last_row + j];
        double common = 2 * sharpness * rbf->readout.values[j] * pull[j];
        by_weights[last_row + j] = -common * rbf->distances[j];
        pull[j] = common * sharpness;
    }
    for (size_t i = 0; i < model->regressors; i++) {
        double sum = 0;
        for (size_t j = 0; j < nodes; j++)
            sum += by_weights[i * nodes + j] = pull[j] * (x[i] - weights[i * nodes + j]);
        if (by_x)
            by_x[i] -= sum;
    }
}

static void write_c(const struct model *model, struct text *source)
{
    const struct rbf *rbf = model->workspace;
    text_print(source,
               "    enum { nodes = %zu, regressors = %zu };\n"
               "    double f[nodes];\n"
               "    for (int node = 0; node < nodes; node++, w++) {\n"
               "        double distance = 0;\n"
               "        for (int i = 0; i < regressors; i++, w++)\n"
               "            distance += (x[i] - *w) * (x[i] - *w);\n"
               "        f[node] = exp(-*w * *w * distance);\n"
               "    }\n",
               rbf->readout.features, model->regressors);
    readout_write_c(&rbf->readout, model, source);
}

MODEL_FAMILY(rbf_family, 14);
