// Model families: functions from regressors to outputs over one flat vector of parameters.
// Learners and optimisers see only that vector, so any of them trains any family.
#pragma once

#include "daemon/core/base/arena.h"
#include "daemon/core/base/text.h"
#include "daemon/core/kernel/kernel.h"
#include "daemon/core/model/shape.h"
#include "proto/base/random.h"

// What a parameter does, which decides how far a learner lets it move.
enum parameter_role {
    PARAMETER_INNER,  // shapes a nonlinear node
    PARAMETER_OUTER,  // weighs a nonlinear node or term in an output
    PARAMETER_LINEAR, // weighs a regressor, or the constant, in an output
};

struct parameter {
    uint32_t node;   // nodes count from 0; each has its own covariance in the parallel RPE
    uint32_t listed; // its place in model.weights, which may differ from its place in memory
    enum parameter_role role;
    bool threshold;
};

// A model holds no weights, only its shape and scratch space. One thread uses it at a time.
struct model {
    struct model_shape shape;
    const struct model_family *family;
    const struct kernel *kernel;
    size_t regressors, outputs, parameters, nodes;
    struct parameter *about; // one for each parameter
    // A quicker way to a lone output and its gradient, which `prepare` may offer. It leaves nothing
    // for `differentiate`.
    double (*shortcut)(const struct model *model, const double *weights, const double *x,
                       double *by_weights);
    void *workspace; // the family's
};

// Weights, gradients and `x` are arena buffers, or have the same room past their ends.
struct model_family {
    size_t (*count)(const struct model_shape *shape, size_t regressors, size_t outputs);
    // Takes the workspace from the arena, and fills `nodes` and `about`.
    void (*prepare)(struct model *model, struct arena *arena);
    // Starting weights for regressors of about unit variance.
    void (*start)(const struct model *model, struct random *random, double *weights);
    void (*predict)(struct model *model, const double *weights, const double *x, double *y);
    // Differentiates seed' y at the point of the last `predict`, with respect to the weights and,
    // unless `by_x` is NULL, to x.
    void (*differentiate)(struct model *model, const double *weights, const double *x,
                          const double *seed, double *by_weights, double *by_x);
    // `predict` as the body of a C99 function, for every export that has source. It finds the
    // listed weights at `w`, which it may move, and has `x`, `y` and <math.h>.
    void (*write_c)(const struct model *model, struct text *source);
    double work_per_parameter; // of one prediction, in the units of a fit's budget
};

// Defines a family from its file's functions of these names, so that it cannot lack one.
#define MODEL_FAMILY(name, work)                                                                   \
    const struct model_family name = {count, prepare, start, predict, differentiate, write_c, work}

const struct model_family *model_family_of(enum family family);
size_t model_count_parameters(const struct model_shape *shape, size_t regressors, size_t outputs);
// False if the arena ran out of memory.
bool model_init(struct model *model, const struct model_shape *shape, size_t regressors,
                size_t outputs, const struct kernel *kernel, struct arena *arena);

static inline void model_predict(struct model *model, const double *weights, const double *x,
                                 double *y)
{
    model->family->predict(model, weights, x, y);
}

static inline void model_differentiate(struct model *model, const double *weights, const double *x,
                                       const double *seed, double *by_weights, double *by_x)
{
    model->family->differentiate(model, weights, x, seed, by_weights, by_x);
}

// Between the order in memory and the order that users and stored files see.
void model_list_weights(const struct model *model, const double *weights, double *listed);
void model_place_weights(const struct model *model, const double *listed, double *weights);
