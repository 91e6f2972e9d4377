// The recursive prediction error method (equations 40 to 44), whole or parallel.
//
// A sample is rpe_project then rpe_correct for each output in turn, then rpe_finish. Taking the
// outputs one at a time gives exactly the matrix form of equation 41.
#pragma once

#include "daemon/core/learn/drift.h"
#include "daemon/core/learn/settings.h"

struct rpe {
    const struct learner_settings *settings;
    const struct model *model;
    struct covariance covariance;
    struct drift drift;
    double *ceilings; // on each variance
    double *earlier;  // the weights before this sample, with several outputs
    double *scratch;
    double lambda; // for this sample
    double spread; // psi' P psi
    bool corrected;
    uint64_t since_bounding; // samples learnt since the covariance was last bounded
};

// Keeps both pointers. False if the arena ran out of memory.
bool rpe_init(struct rpe *rpe, const struct learner_settings *settings, const struct model *model,
              struct arena *arena);
// Sets the covariance to `share` of its starting value.
void rpe_reset(struct rpe *rpe, double share);
void rpe_restart_forgetting(struct rpe *rpe);

// Returns psi' P psi: the variance that the weights' uncertainty gives the prediction.
double rpe_project(struct rpe *rpe, const double *psi);
// `noise` is Lambda of equation 27.
void rpe_correct(struct rpe *rpe, const double *psi, double residual, double noise,
                 double *weights);
void rpe_finish(struct rpe *rpe);

void rpe_archive(struct rpe *rpe, const struct archive *archive);
