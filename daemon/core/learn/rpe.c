#include "daemon/core/learn/rpe.h"

#include <math.h>
#include <string.h>

// Starting variances, for regressors and a target of unit variance.
static const double INNER_VARIANCE = 0.5;
static const double OUTER_VARIANCE = 1;
static const double LINEAR_VARIANCE = 5;
static const double CEILING = 4; // times the starting variance

// Beyond this many deviations a residual's pull grows no further (Huber's rule).
static const double ROBUST_DEVIATIONS = 3.5;
// No one sample may shrink a variance by more than rounding can bear.
static const double LEAST_NOISE_SHARE = 1e-9;
// Added to the diagonal, to outweigh the rounding errors that forgetting would amplify.
static const double ROUNDING_MARGIN = 1e-13;

enum { BOUNDING_INTERVAL = 8 };

static double starting_variance(const struct rpe *rpe, size_t parameter)
{
    const struct parameter *about = &rpe->model->about[parameter];
    if (rpe->settings->p0 > 0)
        return rpe->settings->p0;
    if (about->role == PARAMETER_INNER)
        return INNER_VARIANCE / (about->threshold ? 1 : (double)rpe->model->regressors);
    return about->role == PARAMETER_OUTER ? OUTER_VARIANCE : LINEAR_VARIANCE;
}

bool rpe_init(struct rpe *rpe, const struct learner_settings *settings, const struct model *model,
              struct arena *arena)
{
    *rpe = (struct rpe){.settings = settings, .model = model};
    rpe->ceilings = arena_doubles(arena, model->parameters);
    rpe->earlier = arena_doubles(arena, model->parameters);
    rpe->scratch = arena_doubles(arena, model->parameters);
    if (!covariance_init(&rpe->covariance, model, settings->method == LEARNER_PARALLEL_RPE,
                         arena) ||
        !drift_init(&rpe->drift, model, arena))
        return false;
    rpe_reset(rpe, 1);
    return true;
}

static void advance_forgetting(struct rpe *rpe)
{
    double rate = rpe->settings->forgetting.rate;
    rpe->lambda = rpe->settings->forgetting.automatic ? 1 : rate * rpe->lambda + (1 - rate);
}

void rpe_restart_forgetting(struct rpe *rpe)
{
    rpe->lambda = rpe->settings->forgetting.start;
    advance_forgetting(rpe);
}

void rpe_reset(struct rpe *rpe, double share)
{
    for (size_t i = 0; i < rpe->model->parameters; i++) {
        rpe->scratch[i] = share * starting_variance(rpe, i);
        rpe->ceilings[i] = CEILING * starting_variance(rpe, i);
    }
    covariance_reset(&rpe->covariance, rpe->scratch);
    drift_reset(&rpe->drift);
    rpe_restart_forgetting(rpe);
}

double rpe_project(struct rpe *rpe, const double *psi)
{
    return rpe->spread = covariance_project(&rpe->covariance, psi);
}

// The variance that the innovation is taken to have.
static double total_variance(const struct rpe *rpe, double innovation, double noise)
{
    double total = rpe->lambda * noise + rpe->spread;
    if (!rpe->settings->guards)
        return total;
    total += LEAST_NOISE_SHARE * rpe->spread;
    if (innovation * innovation <= ROBUST_DEVIATIONS * ROBUST_DEVIATIONS * total)
        return total;
    return fabs(innovation) * sqrt(total) / ROBUST_DEVIATIONS;
}

void rpe_correct(struct rpe *rpe, const double *psi, double residual, double noise, double *weights)
{
    const struct model *model = rpe->model;
    struct covariance *covariance = &rpe->covariance;
    double innovation = residual;
    if (rpe->corrected) {
        // Earlier outputs have moved the weights since this one was predicted.
        for (size_t i = 0; i < model->parameters; i++)
            rpe->scratch[i] = weights[i] - rpe->earlier[i];
        innovation -= model->kernel->dot(psi, rpe->scratch, model->parameters);
    } else if (model->outputs > 1) {
        memcpy(rpe->earlier, weights, model->parameters * sizeof *weights);
    }
    double total = total_variance(rpe, innovation, noise);
    model->kernel->add_scaled(weights, covariance->scale * innovation / total,
                              covariance->direction, kernel_padded(model->parameters));
    covariance_absorb(covariance, total);
    if (rpe->settings->forgetting.automatic)
        drift_observe(&rpe->drift, covariance, psi, innovation, total, noise);
    rpe->corrected = true;
}

// The beta I of equation 37, spent only where it is needed: a parameter whose variance has passed
// its ceiling is "measured" to be what it already is, which brings the variance back down.
static void bound_variances(struct rpe *rpe)
{
    struct covariance *covariance = &rpe->covariance;
    memset(rpe->scratch, 0, rpe->model->parameters * sizeof *rpe->scratch);
    for (size_t i = 0; i < rpe->model->parameters; i++) {
        double variance = covariance_variance(covariance, i);
        covariance_add(covariance, i, ROUNDING_MARGIN * variance);
        if (variance <= rpe->ceilings[i])
            continue;
        rpe->scratch[i] = 1;
        variance = covariance_project(covariance, rpe->scratch);
        rpe->scratch[i] = 0;
        covariance_absorb(covariance,
                          variance * variance / (variance - rpe->ceilings[i] / CEILING));
    }
}

void rpe_finish(struct rpe *rpe)
{
    if (!rpe->corrected)
        return;
    rpe->corrected = false;
    covariance_forget(&rpe->covariance, rpe->lambda);
    advance_forgetting(rpe);
    // Between two boundings, forgetting may at most double a variance.
    double samples = (double)++rpe->since_bounding;
    if (samples < BOUNDING_INTERVAL && samples * (1 - rpe->lambda) < 0.4)
        return;
    rpe->since_bounding = 0;
    if (rpe->settings->forgetting.automatic)
        drift_apply(&rpe->drift, &rpe->covariance, rpe->ceilings, samples, rpe->settings->mobility);
    else if (rpe->settings->guards)
        bound_variances(rpe);
}

void rpe_archive(struct rpe *rpe, const struct archive *archive)
{
    covariance_archive(&rpe->covariance, archive);
    drift_archive(&rpe->drift, archive);
    ARCHIVE_ARRAY(archive, rpe, ceilings, rpe->model->parameters);
    ARCHIVE(archive, rpe, lambda);
    archive_count(archive, "untended", &rpe->since_bounding);
}
