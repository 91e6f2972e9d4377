// Odd channels, true steps, bounded covariance and recovery.
#include <stdio.h>

#include "daemon/core/online/parts.h"
#include "tests/scenario/pitfall.h"

#define FIXED_LAGS SISO ", lags: [2, 3, 1]"

START_TEST(units_and_offsets_change_nothing)
{
    struct run plain = run_start(FIXED_LAGS "}", 2000), odd = run_start(FIXED_LAGS "}", 2000);
    rig = rig_start(PLANT_SATURATED, 1);
    for (size_t t = 0; t < 2000; t++) {
        double sample[2];
        rig_step(&rig, rig_white(&rig), sample);
        run_push(&plain, sample, 1);
        run_push(&odd, (double[]){2e7 + 1e4 * sample[0], 1e-3 + 1e-9 * sample[1]}, 1);
    }
    ck_assert_double_eq_tol(run_rmse(&odd, 500) * 1e9 / run_rmse(&plain, 500), 1, 0.02);
    run_free(&plain);
    run_free(&odd);
}
END_TEST

START_TEST(twin_constant_and_dead_channels_do_no_harm)
{
    run = run_start("{inputs: [u, twin, fixed], outputs: [y, dead], lags: [1, 1, 1]}", 9000);
    rig = rig_start(PLANT_MILD, 2);
    for (size_t t = 0; t < 9000; t++) {
        double sample[2];
        rig_step(&rig, rig_white(&rig), sample);
        double twin = t < 3000 ? sample[0] : rig_white(&rig);
        run_push(&run, (double[]){sample[0], twin, 5, sample[1], 0}, 1);
        if (t == 2999)
            ck_assert_double_lt(pitfall_error(1000), 1.2);
        if (t > 100)
            ck_assert_double_lt(fabs(run_output(&run, t, RESULT_RESIDUAL)), 1);
    }
    ck_assert_double_lt(pitfall_error(1000), 1.2);
    ck_assert(value_is_text(run_find(run_status(&run), "outputs.dead.verdict"), "undecided"));
    run_free(&run);
}
END_TEST

START_TEST(a_spike_teaches_nothing)
{
    seed = 3;
    pitfall_start_white(FIXED_LAGS "}", PLANT_MILD, 2000);
    const struct predictor *selected = run.session->ensemble.selections->selected->predictor;
    struct predictor *before = predictor_copy(selected);
    double sample[2];
    rig_step(&rig, 0.5, sample);
    run_push(&run, (double[]){0.5, 9999}, 1);
    ck_assert_double_eq(run_result(&run, 2000)[RESULT_FLAGS], RESULT_SPIKE);
    ck_assert_mem_eq(before->weights, selected->weights, before->model.parameters * sizeof(double));
    run_drive(&run, &rig, 5, 1);
    ck_assert_double_lt(pitfall_error(5), 3);
    ck_assert_double_eq(run_figure(&run, "counts.spikes"), 1);
    predictor_free(before);
    run_free(&run);
}
END_TEST

START_TEST(a_stuck_sensor_is_announced_and_not_trusted)
{
    seed = 3;
    pitfall_start_white(FIXED_LAGS "}", PLANT_MILD, 2000);
    for (size_t t = 0; t < 100; t++)
        run_push(&run, (double[]){rig_white(&rig), 9999}, 1);
    ck_assert_uint_eq(run.events[run_event(&run, "spike", 2000)].seq, 2000);
    ck_assert(value_is_text(value_get(run_status(&run), "verdict"), "undecided"));
    run_free(&run);
}
END_TEST

START_TEST(a_true_step_is_followed)
{
    run = run_start(FIXED_LAGS "}", 6000);
    rig = rig_start(PLANT_LINEAR, 4);
    for (size_t t = 0; t < 6000; t++) {
        double sample[2];
        rig_step(&rig, rig_white(&rig), sample);
        sample[1] += t < 2000 ? 0 : 40;
        run_push(&run, sample, 1);
        if (t == 2300)
            ck_assert_double_lt(pitfall_error(100), 10);
    }
    ck_assert_double_lt(pitfall_error(500), 1.3);
    ck_assert_double_eq(run_figure(&run, "counts.spikes"), 0);
    run_free(&run);
}
END_TEST

START_TEST(lone_pulses_that_the_plant_answers_are_learnt)
{
    run = run_start(FIXED_LAGS "}", 4000);
    rig = rig_start(PLANT_LINEAR, 5);
    for (size_t t = 0; t < 4000; t++) {
        double sample[2];
        rig_step(&rig, t % 100 == 60 ? 5 : 0, sample);
        run_push(&run, sample, 1);
    }
    ck_assert_double_lt(pitfall_error(1000), 1.5);
    run_free(&run);
}
END_TEST

// By Cholesky's method, column by column as the learner sees them.
static void check_covariance(struct covariance *covariance, const double *ceilings)
{
    enum { MOST = 64 };
    static double p[MOST][MOST];
    size_t count = covariance->model->parameters;
    for (size_t i = 0; i < count; i++) {
        double unit[MOST + KERNEL_PAD] = {0};
        unit[i] = 1;
        ck_assert_double_le(covariance_project(covariance, unit), 2 * ceilings[i]);
        for (size_t j = 0; j < count; j++)
            p[i][j] = covariance->direction[j];
        for (size_t j = 0; j < i; j++)
            ck_assert_double_eq(p[i][j], p[j][i]);
    }
    for (size_t k = 0; k < count; k++) {
        ck_assert_double_gt(p[k][k], 0);
        for (size_t i = k + 1; i < count; i++)
            for (size_t j = k + 1; j <= i; j++)
                p[i][j] -= p[i][k] * p[j][k] / p[k][k];
    }
}

START_TEST(the_covariance_stays_symmetric_positive_and_bounded)
{
    static const char *const factors[] = {"auto", "1", "0.999", "0.98", "0.8", "0.01"};
    for (size_t f = 0; f < sizeof factors / sizeof *factors; f++) {
        char settings[200];
        snprintf(settings, sizeof settings,
                 FIXED_LAGS ", model: {hidden: 3}, learner: {forgetting: %s}}", factors[f]);
        run = run_start(settings, 4000);
        rig = rig_start(PLANT_MILD, f);
        for (size_t t = 0; t < 4000; t++) {
            double sample[2];
            // One sine excites few directions, yet the rig is never idle.
            rig_step(&rig, t < 500 ? rig_white(&rig) : sin(0.3 * (double)t), sample);
            run_push(&run, sample, 1);
            ck_assert(t == 0 || isfinite(run_output(&run, t, RESULT_PREDICTED)));
            const struct ensemble *ensemble = &run.session->ensemble;
            for (size_t i = 0; t % 500 == 499 && i < ensemble->count; i++) {
                struct rpe *rpe = &ensemble->candidates[i]->estimator->learner.rpe;
                check_covariance(&rpe->covariance, rpe->ceilings);
            }
        }
        run_free(&run);
    }
}
END_TEST

START_TEST(a_diverged_model_recovers_and_says_so)
{
    seed = 6;
    pitfall_start_white(FIXED_LAGS ", learner: {method: backprop}}", PLANT_MILD, 2000);
    ck_assert(run_command(&run, "set", "{settings: {learner: {rate: 3}}}"));
    run_drive(&run, &rig, 10000, 1);
    int diverged = run_event(&run, "diverged", 2000);
    ck_assert_int_ge(diverged, 0);
    ck_assert_double_eq(run_result(&run, run.events[diverged].seq)[RESULT_STATE],
                        RESULT_RECOVERING);
    ck_assert_int_gt(run_event(&run, "recovered", 2000), diverged);
    for (size_t t = 2000; t < 12000; t++)
        ck_assert(isfinite(run_output(&run, t, RESULT_PREDICTED)));
    ck_assert_double_lt(run_rmse(&run, 1000), 0.2);
    run_free(&run);
}
END_TEST

START_TEST(a_missing_value_spoils_only_the_rows_that_need_it)
{
    run = run_start("{inputs: [u], outputs: [y], lags: [1, 2, 3]}", 600);
    rig = rig_start(PLANT_DELAYED, 7);
    for (size_t t = 0; t < 600; t++) {
        double sample[2];
        rig_step(&rig, rig_white(&rig), sample);
        run_push(&run, (double[]){t == 400 ? NAN : sample[0], t == 500 ? NAN : sample[1]}, 1);
    }
    for (size_t t = 100; t < 600; t++)
        ck_assert_int_eq(isnan(run_output(&run, t, RESULT_PREDICTED)) != 0, t == 403 || t == 404);
    run_free(&run);
}
END_TEST

TEST_SUITE(guards, units_and_offsets_change_nothing, twin_constant_and_dead_channels_do_no_harm,
           a_spike_teaches_nothing, a_stuck_sensor_is_announced_and_not_trusted,
           a_true_step_is_followed, lone_pulses_that_the_plant_answers_are_learnt,
           the_covariance_stays_symmetric_positive_and_bounded,
           a_diverged_model_recovers_and_says_so, a_missing_value_spoils_only_the_rows_that_need_it)
