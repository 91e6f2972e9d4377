// The learners against their equations, written out plainly.
#include <string.h>

#include "daemon/core/learn/estimator.h"
#include "tests/unit/suite.h"

enum { OUTPUTS = 2, STRIDE = 5, ROWS = 60, MOST = 32 };

struct bench {
    struct estimator *estimator;
    struct predictor *plain; // holds the weights of the written-out learner
    size_t count;
    double rows[ROWS][STRIDE];
    double psi[OUTPUTS][MOST + KERNEL_PAD], error[OUTPUTS];
};

static void prepare(struct bench *bench, const struct learner_settings *settings, size_t noise_lags)
{
    struct random random = {3};
    struct lags lags = lags_uniform(1, OUTPUTS, 1, 1, 1);
    lags.of[1 + OUTPUTS].count = noise_lags;
    struct model_shape shape = {.family = FAMILY_MLP, .hidden = {1, {3}}};
    bench->plain = predictor_create(&lags, &shape, kernel_select());
    bench->plain->model.family->start(&bench->plain->model, &random, bench->plain->weights);
    bench->estimator = estimator_create(predictor_copy(bench->plain), settings);
    bench->count = bench->plain->model.parameters;
    for (size_t t = 0; t < ROWS; t++)
        for (size_t c = 0; c < STRIDE; c++)
            bench->rows[t][c] = c <= OUTPUTS ? random_uniform(&random, -1, 1) : 0;
}

static void finish(struct bench *bench)
{
    estimator_free(bench->estimator);
    predictor_free(bench->plain);
}

// Steps the real learner, and checks that the plain one predicts the same.
static void step_both(struct bench *bench, size_t t)
{
    double predicted[OUTPUTS];
    predictor_gather(bench->plain, bench->rows[t], STRIDE);
    predictor_evaluate(bench->plain, predicted);
    ck_assert(estimator_step(bench->estimator, bench->rows[t], STRIDE, true));
    for (size_t o = 0; o < OUTPUTS; o++) {
        ck_assert_double_eq_tol(bench->estimator->predicted[o], predicted[o], 1e-8);
        predictor_differentiate(bench->plain, o, bench->psi[o], NULL);
        bench->error[o] = bench->rows[t][1 + o] - predicted[o];
    }
}

// Equations 41 and 42 with a 2 by 2 inverse.
static void matrix_update(struct bench *bench, double p[MOST][MOST], double lambda)
{
    double gain[OUTPUTS][MOST] = {0}, s[OUTPUTS][OUTPUTS] = {{lambda, 0}, {0, lambda}};
    for (size_t o = 0; o < OUTPUTS; o++)
        for (size_t i = 0; i < bench->count; i++) {
            for (size_t j = 0; j < bench->count; j++)
                gain[o][i] += p[i][j] * bench->psi[o][j];
            for (size_t other = 0; other < OUTPUTS; other++)
                s[other][o] += bench->psi[other][i] * gain[o][i];
        }
    double determinant = s[0][0] * s[1][1] - s[0][1] * s[1][0];
    for (size_t i = 0; i < bench->count; i++) {
        double first = (gain[0][i] * s[1][1] - gain[1][i] * s[1][0]) / determinant;
        double second = (gain[1][i] * s[0][0] - gain[0][i] * s[0][1]) / determinant;
        bench->plain->weights[i] += first * bench->error[0] + second * bench->error[1];
        for (size_t j = 0; j < bench->count; j++)
            p[i][j] = (p[i][j] - first * gain[0][j] - second * gain[1][j]) / lambda;
    }
}

START_TEST(several_outputs_follow_the_matrix_form)
{
    struct learner_settings settings = learner_settings_textbook();
    struct bench bench;
    prepare(&bench, &settings, 0);
    double p[MOST][MOST] = {0}, lambda = 0.95;
    for (size_t i = 0; i < bench.count; i++)
        p[i][i] = 100;
    for (size_t t = 1; t < ROWS / 2; t++) {
        step_both(&bench, t);
        lambda = 0.99 * lambda + 0.01;
        matrix_update(&bench, p, lambda);
    }
    finish(&bench);
}
END_TEST

START_TEST(the_parallel_form_keeps_one_block_for_each_node)
{
    struct learner_settings settings = learner_settings_textbook();
    settings.method = LEARNER_PARALLEL_RPE;
    settings.forgetting = (struct forgetting){1, 1};
    struct bench bench;
    prepare(&bench, &settings, 0);
    const struct parameter *about = bench.plain->model.about;
    double p[MOST][MOST] = {0};
    for (size_t i = 0; i < bench.count; i++)
        p[i][i] = 100;
    for (size_t t = 1; t < ROWS; t++) {
        // With the second output missing, the matrix form is the scalar one.
        double second = bench.rows[t][2];
        bench.rows[t][2] = NAN;
        step_both(&bench, t);
        bench.rows[t][2] = second;
        bench.error[1] = 0;
        memset(bench.psi[1], 0, sizeof bench.psi[1]);
        matrix_update(&bench, p, 1);
        for (size_t i = 0; i < bench.count; i++)
            for (size_t j = 0; j < bench.count; j++)
                p[i][j] *= about[i].node == about[j].node;
    }
    finish(&bench);
}
END_TEST

START_TEST(backprop_has_constants_of_its_own_for_thresholds)
{
    struct learner_settings settings = learner_settings_textbook();
    settings.method = LEARNER_BACKPROP;
    settings.rate = (struct backprop_constant){0.1, 0.3};
    settings.momentum = (struct backprop_constant){0.8, 0.2};
    struct bench bench;
    prepare(&bench, &settings, 0);
    double change[MOST] = {0};
    for (size_t t = 1; t < ROWS; t++) {
        step_both(&bench, t);
        for (size_t i = 0; i < bench.count; i++) {
            bool threshold = bench.plain->model.about[i].threshold;
            double slope = bench.error[0] * bench.psi[0][i] + bench.error[1] * bench.psi[1][i];
            change[i] = (threshold ? 0.3 : 0.1) * slope + (threshold ? 0.2 : 0.8) * change[i];
            bench.plain->weights[i] += change[i];
        }
    }
    finish(&bench);
}
END_TEST

// The last row's prediction, with every residual worked out again for the present weights.
static double filter(struct bench *bench)
{
    struct estimator *estimator = bench->estimator;
    for (size_t t = 2; t < ROWS; t++) {
        estimator_step(estimator, bench->rows[t], STRIDE, false);
        bench->rows[t][1 + OUTPUTS] = bench->rows[t][1] - estimator->predicted[0];
    }
    return estimator->predicted[0];
}

START_TEST(a_noise_model_has_the_recursive_gradient)
{
    struct learner_settings settings = learner_settings_textbook();
    struct bench bench;
    prepare(&bench, &settings, 2);
    struct estimator *estimator = bench.estimator;
    double *weights = estimator->predictor->weights;
    for (size_t i = 0; i < bench.count; i++)
        weights[i] *= 3;
    filter(&bench);
    memcpy(bench.psi[0], estimator->gradients + estimator->newest * OUTPUTS * estimator->stride,
           bench.count * sizeof(double));
    for (size_t i = 0; i < bench.count; i++) {
        weights[i] += 1e-6;
        double above = filter(&bench);
        weights[i] -= 2e-6;
        ck_assert_double_eq_tol(bench.psi[0][i], (above - filter(&bench)) / 2e-6, 1e-7);
        weights[i] += 1e-6;
    }
    finish(&bench);
}
END_TEST

TEST_SUITE(learner, several_outputs_follow_the_matrix_form,
           the_parallel_form_keeps_one_block_for_each_node,
           backprop_has_constants_of_its_own_for_thresholds,
           a_noise_model_has_the_recursive_gradient)
