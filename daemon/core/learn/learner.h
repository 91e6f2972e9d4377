// The per-sample learners, behind one interface. A learner sees gradients and residuals, and moves
// a flat vector of weights.
#pragma once

#include "daemon/core/learn/backprop.h"
#include "daemon/core/learn/rpe.h"
#include "daemon/core/model/predictor.h"

// One sample, once every output has been seen.
struct learner_sample {
    struct predictor *predictor;
    double *residuals;       // by output, in scaled units, or 0; may be overwritten
    const double *gradients; // by output, or NULL if the learner asked for none
    size_t stride;
};

struct learner {
    const struct learner_type *type;
    const struct learner_settings *settings;
    const struct model *model;
    union {
        struct rpe rpe;
        struct backprop backprop;
    };
};

// A sample is `project` then `correct` for each output in turn, then `finish`.
struct learner_type {
    // It can differentiate all outputs in one pass at the end, unless the gradient is recursive.
    bool sums_gradients;
    double ns_per_parameter, ns_per_pair;
    size_t (*doubles)(size_t parameters, size_t node_size);
    bool (*init)(struct learner *learner, struct arena *arena);
    // Sets the weights' uncertainty to `share` of a new model's.
    void (*reset)(struct learner *learner, double share);
    // Takes up changed settings. Rates are cut to `rate_share` of them.
    void (*configure)(struct learner *learner, double rate_share, bool new_forgetting);
    // The plant has changed.
    void (*expect_change)(struct learner *learner);
    // The variance that the weights' uncertainty gives a prediction with this gradient, or 0 if the
    // learner keeps none. `spread` gives the same and is slower, but leaves no trace.
    double (*project)(struct learner *learner, const double *psi);
    double (*spread)(const struct learner *learner, const double *psi);
    // How much higher such a prediction is for what was learnt in the last few hundred samples.
    double (*recently_learnt)(const struct learner *learner, const double *psi);
    void (*correct)(struct learner *learner, const double *psi, double residual, double noise,
                    double *weights);
    void (*finish)(struct learner *learner, const struct learner_sample *sample);
    void (*archive)(struct learner *learner, const struct archive *archive);
};

const struct learner_type *learner_type_of(enum learner_method method);
