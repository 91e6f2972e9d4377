// Automatic forgetting: each parameter is taken to follow a random walk, whose size is learnt.
//
// Parameters form groups by role. While a group's recent steps keep predicting the next error, it
// is lagging behind the plant, and its walk grows. While they oppose it, the group is chasing
// noise, and its walk shrinks.
#pragma once

#include "daemon/core/learn/covariance.h"

struct drift_group {
    double log_gain;
    double noise;            // of the outputs that the group serves
    double agreement, power; // sums since the last adjustment
    double usual_power;
};

struct drift {
    const struct model *model;
    size_t group_count;
    size_t *group_start; // then the number of parameters
    struct drift_group *groups;
    double *trend;  // by parameter: where a faster learner would be, as seen from this one
    double *travel; // by parameter: how far it has come in the last few hundred samples
};

// False if the arena ran out of memory.
bool drift_init(struct drift *drift, const struct model *model, struct arena *arena);
void drift_reset(struct drift *drift);

// How much higher the prediction with this gradient is for the recent travel.
double drift_travelled(const struct drift *drift, const double *psi);
// Notes one update, whose gain is covariance->direction * covariance->scale / total.
void drift_observe(struct drift *drift, const struct covariance *covariance, const double *psi,
                   double innovation, double total, double noise);
// Adjusts the walks, and adds `samples` steps of them to each variance that is under its ceiling.
void drift_apply(struct drift *drift, struct covariance *covariance, const double *ceilings,
                 double samples, double mobility);
// Lets the next few hundred samples move the model a long way.
void drift_expect_change(struct drift *drift);

void drift_archive(struct drift *drift, const struct archive *archive);
