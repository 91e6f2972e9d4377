// In memory: a row of centres for each regressor, a row of sharpnesses for each, then the readout,
// whose features are each rule's share times each regressor and times 1.
#include "daemon/core/model/fuzzy.h"

#include "daemon/core/model/readout.h"

struct fuzzy {
    struct readout readout;
    size_t rules;
    double *shares, *pull;
};

static size_t count(const struct model_shape *shape, size_t regressors, size_t outputs)
{
    size_t rules = shape->hidden.nodes[0];
    return 2 * rules * regressors +
           readout_count(shape, rules * (regressors + 1), regressors, outputs);
}

static void prepare(struct model *model, struct arena *arena)
{
    size_t rules = model->shape.hidden.nodes[0];
    struct fuzzy *fuzzy = model->workspace = arena_take(arena, 1, sizeof *fuzzy);
    if (!fuzzy)
        return;
    readout_describe_nodes(model, rules, 2 * model->regressors, model->regressors);
    fuzzy->readout = readout_prepare(model, rules * (model->regressors + 1), arena);
    fuzzy->rules = rules;
    fuzzy->shares = arena_doubles(arena, rules);
    fuzzy->pull = arena_doubles(arena, rules);
}

static void start(const struct model *model, struct random *random, double *weights)
{
    const struct fuzzy *fuzzy = model->workspace;
    size_t centers = fuzzy->rules * model->regressors;
    for (size_t i = 0; i < centers; i++) {
        weights[i] = random_uniform(random, -1.5, 1.5);
        weights[centers + i] = 1 / sqrt((double)model->regressors);
    }
    readout_start(&fuzzy->readout, model, random, weights);
}

// Strengths are taken relative to the strongest, so far from every centre they still sum to 1.
static void fire(const struct model *model, const double *weights, const double *x)
{
    const struct fuzzy *fuzzy = model->workspace;
    size_t rules = fuzzy->rules;
    const double *sharpness = weights + model->regressors * rules;
    double *shares = fuzzy->shares, least = INFINITY, total = 0;
    for (size_t j = 0; j < rules; j++) {
        double exponent = 0;
        for (size_t i = 0; i < model->regressors; i++) {
            double distance = sharpness[i * rules + j] * (x[i] - weights[i * rules + j]);
            exponent += distance * distance;
        }
        shares[j] = exponent;
        least = exponent < least ? exponent : least;
    }
    for (size_t j = 0; j < rules; j++)
        shares[j] = shares[j] - least > LARGEST_EXPONENT ? -LARGEST_EXPONENT : least - shares[j];
    model->kernel->exp(shares, rules);
    for (size_t j = 0; j < rules; j++)
        total += shares[j];
    for (size_t j = 0; j < rules; j++)
        shares[j] /= total;
}

static void predict(struct model *model, const double *weights, const double *x, double *y)
{
    const struct fuzzy *fuzzy = model->workspace;
    fire(model, weights, x);
    double *features = fuzzy->readout.values;
    for (size_t j = 0; j < fuzzy->rules; j++, features += model->regressors + 1) {
        model->kernel->scale(features, fuzzy->shares[j], x, model->regressors);
        features[model->regressors] = fuzzy->shares[j];
    }
    readout_predict(&fuzzy->readout, model, weights, x, y);
}

static void differentiate(struct model *model, const double *weights, const double *x,
                          const double *seed, double *by_weights, double *by_x)
{
    const struct fuzzy *fuzzy = model->workspace;
    size_t rules = fuzzy->rules, regressors = model->regressors, centers = rules * regressors;
    readout_differentiate(&fuzzy->readout, model, weights, x, seed, by_weights, by_x);
    // A stronger rule pulls the output from the blend toward its own model.
    double blend = 0;
    for (size_t j = 0; j < rules; j++) {
        const double *linear = fuzzy->readout.delta + j * (regressors + 1);
        fuzzy->pull[j] = model->kernel->dot(linear, x, regressors) + linear[regressors];
        blend += fuzzy->shares[j] * fuzzy->pull[j];
        if (by_x)
            model->kernel->add_scaled(by_x, fuzzy->shares[j], linear, regressors);
    }
    for (size_t j = 0; j < rules; j++)
        fuzzy->pull[j] = 2 * fuzzy->shares[j] * (fuzzy->pull[j] - blend);
    for (size_t i = 0, at = 0; i < regressors; i++) {
        double sum = 0;
        for (size_t j = 0; j < rules; j++, at++) {
            double offset = x[i] - weights[at], sharpness = weights[centers + at];
            double common = fuzzy->pull[j] * sharpness * offset;
            sum += by_weights[at] = common * sharpness;
            by_weights[centers + at] = -common * offset;
        }
        if (by_x)
            by_x[i] -= sum;
    }
}

static void write_c(const struct model *model, struct text *source)
{
    const struct fuzzy *fuzzy = model->workspace;
    text_print(
        source,
        "    enum { rules = %zu, regressors = %zu };\n"
        "    double f[rules * (regressors + 1)], firing[rules], least = HUGE_VAL, total = 0;\n"
        "    for (int rule = 0; rule < rules; rule++, w += 2 * regressors) {\n"
        "        firing[rule] = 0;\n"
        "        for (int i = 0; i < regressors; i++)\n"
        "            firing[rule] += pow(w[regressors + i] * (x[i] - w[i]), 2);\n"
        "        least = fmin(least, firing[rule]);\n"
        "    }\n"
        "    for (int rule = 0; rule < rules; rule++)\n"
        "        total += firing[rule] = exp(least - firing[rule]);\n"
        "    for (int rule = 0, at = 0; rule < rules; rule++)\n"
        "        for (int i = 0; i <= regressors; i++)\n"
        "            f[at++] = firing[rule] / total * (i < regressors ? x[i] : 1);\n",
        fuzzy->rules, model->regressors);
    readout_write_c(&fuzzy->readout, model, source);
}

MODEL_FAMILY(fuzzy_family, 14);
