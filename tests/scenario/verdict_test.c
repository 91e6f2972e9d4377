// The verdict, its advice, the interval, the alarms and automatic lags.
#include <stdio.h>
#include <string.h>

#include "tests/scenario/rig.h"
#include "tests/unit/suite.h"

static struct run run_with(const char *more, size_t rows)
{
    char settings[200];
    snprintf(settings, sizeof settings, "{inputs: [rack], outputs: [y], %s}", more);
    return run_start(settings, rows);
}

static bool holds_text(const msgpack_object *value, const char *part)
{
    return value && memmem(value->via.str.ptr, value->via.str.size, part, strlen(part));
}

START_TEST(verdicts_and_advice_name_the_fault)
{
    static const struct {
        enum plant plant;
        double noise, noise_memory;
        const char *settings, *verdict, *advice;
    } cases[] = {
        {PLANT_DELAYED, 0, 0, "lags: [0, 1, 3]", "adequate"},
        {PLANT_DELAYED, 0.05, 0, "lags: [0, 1, 3]", "adequate"},
        {PLANT_DELAYED, 0, 0, "lags: [0, 1, 2]", "inadequate", "needs input lag 3 of rack"},
        {PLANT_LINEAR, 0.1, 0, "lags: [2, 1, 1]", "adequate"},
        {PLANT_SQUARED, 0.1, 0, "lags: [1, 1, 1]", "inadequate", "needs input lag 6 of rack"},
        {PLANT_MILD, 0.1, 0, "lags: [1, 1, 1], model: {family: linear}", "inadequate",
         "nonlinear family"},
        {PLANT_MILD, 0.1, 0.8, "lags: [1, 1, 1], learner: {method: backprop}", "inadequate",
         "lags=auto"},
        {PLANT_MILD, 0.1, 0.8, "lags: {na: 1, nb: 1, nk: 1, nc: 1}", "adequate"},
        {PLANT_WANDERING, 0.1, 0, "lags: [2, 2, 1]", "undecided", "no input is seen to drive y"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct run run = run_with(cases[i].settings, 3000);
        struct rig rig = rig_start(cases[i].plant, i);
        rig.process_noise = cases[i].noise;
        rig.noise_memory = cases[i].noise_memory;
        run_drive(&run, &rig, 3000, 1);
        const msgpack_object *output = run_find(run_status(&run), "outputs.y");
        ck_assert_msg(value_is_text(value_get(output, "verdict"), cases[i].verdict),
                      "case %zu: %.*s", i, VALUE_TEXT(value_get(output, "verdict")));
        ck_assert_msg(!cases[i].advice || holds_text(run_find(output, "advice.0"), cases[i].advice),
                      "case %zu", i);
        if (strcmp(cases[i].verdict, "undecided") != 0)
            ck_assert_msg(run_event(&run, "verdict", 0) >= 0, "case %zu", i);
        run_free(&run);
    }
}
END_TEST

START_TEST(a_right_model_is_rarely_doubted_and_its_interval_holds)
{
    enum { WINDOWS = 100, WINDOW = 1000 };
    struct run run = run_with("lags: [1, 1, 1]", WINDOW);
    struct rig rig = rig_start(PLANT_MILD, 11);
    rig.process_noise = 0.1;
    size_t rejected = 0, covered = 0;
    for (size_t window = 0; window <= WINDOWS; window++, run.sink.count = 0) {
        run_drive(&run, &rig, WINDOW, 1);
        rejected += window && !value_is_text(value_get(run_status(&run), "verdict"), "adequate");
        for (size_t t = 0; window && t < WINDOW; t++)
            covered += fabs(run_output(&run, t, RESULT_RESIDUAL)) <
                       1.96 * run_output(&run, t, RESULT_SIGMA);
    }
    ck_assert_uint_le(rejected, 4);
    ck_assert_double_eq_tol((double)covered / (WINDOWS * WINDOW), 0.95, 0.005);
    ck_assert_int_eq(run_event(&run, "plant_changed", 0), -1);
    ck_assert_int_eq(run_event(&run, "verdict", 3000), -1);
    run_free(&run);
}
END_TEST

START_TEST(a_plant_with_no_noise_is_fitted_closely_and_honestly)
{
    struct run run = run_with("lags: [2, 3, 1]", 4000);
    struct rig rig = rig_start(PLANT_CUBIC, 15);
    rig.process_noise = 0;
    run_drive(&run, &rig, 4000, 1);
    ck_assert_double_lt(run_rmse(&run, 1000), 1e-3);
    size_t covered = 0;
    for (size_t t = 3000; t < 4000; t++)
        covered +=
            fabs(run_output(&run, t, RESULT_RESIDUAL)) < 1.96 * run_output(&run, t, RESULT_SIGMA);
    ck_assert_uint_gt(covered, 920);
    run_free(&run);
}
END_TEST

START_TEST(the_fit_stands_beside_its_baselines)
{
    struct run run = run_with("lags: [1, 1, 1]", 3000);
    struct rig rig = rig_start(PLANT_CUBIC, 12);
    run_drive(&run, &rig, 3000, 1);
    ck_assert_double_eq_tol(run_figure(&run, "outputs.y.rmse"), run_rmse(&run, 1000), 1e-12);
    double ahead = run_figure(&run, "outputs.y.ahead.rmse");
    // Noise of 0.02 through a pole of 0.8 settles at 0.033.
    ck_assert_double_eq_tol(ahead, 0.033, 0.006);
    ck_assert_double_gt(run_figure(&run, "outputs.y.linear.rmse"), 0.1);
    ck_assert_double_gt(run_figure(&run, "outputs.y.ahead.linear.rmse"), 4 * ahead);
    ck_assert_double_gt(run_figure(&run, "outputs.y.ahead.last_value.rmse"),
                        2 * run_figure(&run, "outputs.y.last_value.rmse"));
    run_free(&run);
}
END_TEST

START_TEST(inputs_beyond_the_range_learnt_are_flagged)
{
    struct run run = run_with("lags: [1, 1, 1]", 1100);
    struct rig rig = rig_start(PLANT_MILD, 13);
    run_drive(&run, &rig, 1000, 1);
    double sample[2];
    rig_step(&rig, 1.5, sample);
    run_push(&run, sample, 1);
    run_drive(&run, &rig, 10, 1);
    for (size_t t = 500; t < 1011; t++)
        ck_assert_double_eq(run_result(&run, t)[RESULT_FLAGS],
                            t == 1000 || t == 1001 ? RESULT_OUT_OF_RANGE : 0);
    ck_assert_double_gt(run_output(&run, 1001, RESULT_SIGMA),
                        1.2 * run_output(&run, 999, RESULT_SIGMA));
    run_free(&run);
}
END_TEST

START_TEST(automatic_lags_find_delays_and_orders)
{
    static const struct {
        enum plant plant;
        double nk, last_input_lag, least_na;
    } cases[] = {{PLANT_DELAYED, 3, 3, 1},
                 {PLANT_LINEAR, 1, 1, 2},
                 {PLANT_PIPELINE, 40, 40, 1},
                 {PLANT_SQUARED, 1, 6, 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct run run = run_with("lags: auto", 6000);
        struct rig rig = rig_start(cases[i].plant, 20 + i);
        run_drive(&run, &rig, 6000, 1);
        double nk = run_figure(&run, "lags.nk.rack"), nb = run_figure(&run, "lags.nb.rack");
        ck_assert_double_eq(nk, cases[i].nk);
        ck_assert_double_eq_tol(nk + nb - 1, cases[i].last_input_lag + 0.5, 1);
        ck_assert_double_ge(run_figure(&run, "lags.na.y"), cases[i].least_na);
        ck_assert_double_lt(run_rmse(&run, 1000), 1.3 * rig.process_noise);
        ck_assert_int_ge(run_event(&run, "lags", 0), 0);
        run_free(&run);
    }
}
END_TEST

START_TEST(a_time_series_is_learnt_and_tested)
{
    struct run run = run_start("{outputs: [y]}", 3000);
    struct rig rig = rig_start(PLANT_LINEAR, 14);
    for (size_t t = 0; t < 3000; t++) {
        double sample[2];
        rig_step(&rig, 0, sample);
        run_push(&run, &sample[1], 1);
    }
    ck_assert_double_lt(run_rmse(&run, 1000), 1.1 * rig.process_noise);
    const msgpack_object *output = run_find(run_status(&run), "outputs.y");
    ck_assert(value_is_text(value_get(output, "verdict"), "adequate"));
    ck_assert(value_is_text(run_find(output, "tests.2.test"), "e2e2"));
    run_free(&run);
}
END_TEST

TEST_SUITE(verdict, verdicts_and_advice_name_the_fault,
           a_right_model_is_rarely_doubted_and_its_interval_holds,
           a_plant_with_no_noise_is_fitted_closely_and_honestly,
           the_fit_stands_beside_its_baselines, inputs_beyond_the_range_learnt_are_flagged,
           automatic_lags_find_delays_and_orders, a_time_series_is_learnt_and_tested)
