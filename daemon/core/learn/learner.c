#include "daemon/core/learn/learner.h"

#include <string.h>

static size_t whole_doubles(size_t parameters, size_t node_size)
{
    (void)node_size;
    return parameters * (parameters + KERNEL_PAD) / 2;
}

static size_t parallel_doubles(size_t parameters, size_t node_size)
{
    return parameters * (node_size + KERNEL_PAD);
}

static bool init_rpe(struct learner *learner, struct arena *arena)
{
    return rpe_init(&learner->rpe, learner->settings, learner->model, arena);
}

static void reset_rpe(struct learner *learner, double share)
{
    rpe_reset(&learner->rpe, share);
}

static void configure_rpe(struct learner *learner, double rate_share, bool new_forgetting)
{
    (void)rate_share;
    if (new_forgetting)
        rpe_restart_forgetting(&learner->rpe);
}

static void expect_change_rpe(struct learner *learner)
{
    drift_expect_change(&learner->rpe.drift);
}

static double project_rpe(struct learner *learner, const double *psi)
{
    return rpe_project(&learner->rpe, psi);
}

static double spread_rpe(const struct learner *learner, const double *psi)
{
    return covariance_form(&learner->rpe.covariance, psi);
}

static double recently_learnt_rpe(const struct learner *learner, const double *psi)
{
    return learner->settings->forgetting.automatic ? drift_travelled(&learner->rpe.drift, psi) : 0;
}

static void correct_rpe(struct learner *learner, const double *psi, double residual, double noise,
                        double *weights)
{
    rpe_correct(&learner->rpe, psi, residual, noise, weights);
}

static void finish_rpe(struct learner *learner, const struct learner_sample *sample)
{
    (void)sample;
    rpe_finish(&learner->rpe);
}

static void archive_rpe(struct learner *learner, const struct archive *archive)
{
    rpe_archive(&learner->rpe, archive);
}

static size_t no_doubles(size_t parameters, size_t node_size)
{
    (void)parameters, (void)node_size;
    return 0;
}

static bool init_backprop(struct learner *learner, struct arena *arena)
{
    return backprop_init(&learner->backprop, learner->settings, learner->model, arena);
}

static void reset_backprop(struct learner *learner, double share)
{
    (void)share;
    backprop_reset(&learner->backprop);
}

static void configure_backprop(struct learner *learner, double rate_share, bool new_forgetting)
{
    (void)new_forgetting;
    backprop_configure(&learner->backprop, rate_share);
}

static void ignore_change(struct learner *learner)
{
    (void)learner;
}

static double unknown(const struct learner *learner, const double *psi)
{
    (void)learner, (void)psi;
    return 0;
}

static double project_nothing(struct learner *learner, const double *psi)
{
    return unknown(learner, psi);
}

static void wait_for_all_outputs(struct learner *learner, const double *psi, double residual,
                                 double noise, double *weights)
{
    (void)learner, (void)psi, (void)residual, (void)noise, (void)weights;
}

static void finish_backprop(struct learner *learner, const struct learner_sample *sample)
{
    struct predictor *predictor = sample->predictor;
    struct model *model = &predictor->model;
    double *residuals = sample->residuals, *sum = predictor->by_weights, size = residuals[0];
    if (model->outputs > 1) {
        size = sqrt(model->kernel->dot(residuals, residuals, model->outputs));
        model->kernel->scale(residuals, size > 0 ? 1 / size : 0, residuals, model->outputs);
        if (sample->gradients)
            memset(sum, 0, model->parameters * sizeof *sum);
        else
            model_differentiate(model, predictor->weights, predictor->x, residuals, sum, NULL);
        for (size_t o = 0; sample->gradients && o < model->outputs; o++)
            model->kernel->add_scaled(sum, residuals[o], sample->gradients + o * sample->stride,
                                      model->parameters);
    }
    backprop_step(&learner->backprop, model->outputs > 1 ? sum : sample->gradients, size,
                  &predictor->weights);
}

static void archive_backprop(struct learner *learner, const struct archive *archive)
{
    backprop_archive(&learner->backprop, archive);
}

#define RPE_FUNCTIONS                                                                              \
    init_rpe, reset_rpe, configure_rpe, expect_change_rpe, project_rpe, spread_rpe,                \
        recently_learnt_rpe, correct_rpe, finish_rpe, archive_rpe

static const struct learner_type types[] = {
    [LEARNER_RPE] = {.ns_per_parameter = 1, .ns_per_pair = 0.08, whole_doubles, RPE_FUNCTIONS},
    [LEARNER_PARALLEL_RPE] = {.ns_per_parameter = 6, .doubles = parallel_doubles, RPE_FUNCTIONS},
    [LEARNER_BACKPROP] = {.sums_gradients = true,
                          .ns_per_parameter = 1,
                          .doubles = no_doubles,
                          init_backprop,
                          reset_backprop,
                          configure_backprop,
                          ignore_change,
                          project_nothing,
                          unknown,
                          unknown,
                          wait_for_all_outputs,
                          finish_backprop,
                          archive_backprop},
};

const struct learner_type *learner_type_of(enum learner_method method)
{
    return &types[method];
}
