// The last layer of every family but the mlp. Each output weighs the family's features, then the
// regressors and a constant if the shape has them. These weights end the model's parameters.
#pragma once

#include "daemon/core/model/model.h"

// Beyond this a Gaussian feature is silent, and its derivatives would turn denormal.
static const double LARGEST_EXPONENT = 60;

struct readout {
    size_t features, first_weight;
    size_t width; // weights for each output
    bool bypass, constant;
    double *values; // the features, which the family fills
    double *delta;  // d(seed' y)/d(features), after readout_differentiate
};

size_t readout_count(const struct model_shape *shape, size_t features, size_t regressors,
                     size_t outputs);
// Describes the readout's parameters as one node for each output, after the model's other nodes.
struct readout readout_prepare(struct model *model, size_t features, struct arena *arena);
void readout_start(const struct readout *readout, const struct model *model, struct random *random,
                   double *weights);
void readout_predict(const struct readout *readout, const struct model *model,
                     const double *weights, const double *x, double *y);
// Writes exactly the readout's part of `by_weights`, and the bypass's share of `by_x`.
void readout_differentiate(const struct readout *readout, const struct model *model,
                           const double *weights, const double *x, const double *seed,
                           double *by_weights, double *by_x);

// Ends a family's C, which has left its features in `f` and `w` at the readout's weights.
void readout_write_c(const struct readout *readout, const struct model *model, struct text *source);
// The shape's activation of `sum`, in C.
const char *readout_activation_c(const struct model *model);

// Describes `rows` rows of one inner parameter for each of `nodes` nodes, which begin the model's
// parameters and are listed node by node. The last `thresholds` rows are thresholds.
void readout_describe_nodes(struct model *model, size_t nodes, size_t rows, size_t thresholds);
