// A default session has the plant's true response, and says so only when the samples can show it.
#include <stdio.h>
#include <string.h>

#include "tests/scenario/process.h"
#include "tests/unit/suite.h"

#define SISO "{inputs: [u], outputs: [y]"

enum { ROWS = 5000 };

START_TEST(the_response_is_right_and_its_intervals_hold)
{
    const struct process_kind *kind = &process_kinds[(size_t)_i * SUITE_STRIDE];
    size_t rows = kind->slow == 500 || kind->dead > 100 ? 12000 : ROWS;
    struct run run = run_start(SISO "}", rows);
    struct process process = process_start(kind, 1);
    struct process_score score = process_score(&process, &run, rows);
    bool disturbed = kind->load || kind->resolution || kind->ramp;
    ck_assert_msg(score.step_error < (disturbed ? 0.06 : 0.02), "%s: step error %.3f", kind->name,
                  score.step_error);
    ck_assert_msg(score.coverage > (disturbed ? 0.85 : 0.92) &&
                      (disturbed || kind->gain || score.coverage < 0.985),
                  "%s: coverage %.3f", kind->name, score.coverage);
    ck_assert_msg(score.adequate > 0.85, "%s: adequate %.2f", kind->name, score.adequate);
    ck_assert_int_eq(value_count(run_find(run_status(&run), "outputs.y.feedback")),
                     kind->gain != 0);
    // Only a model of the controller could do better than the sensor's noise.
    ck_assert_msg(run_rmse(&run, 2000) > 0.95 * kind->noise, "%s", kind->name);
    run_free(&run);
}
END_TEST

static const msgpack_object *linearized(struct run *run, const char *name)
{
    struct process process = process_start(process_named(name), 2);
    *run = run_start(SISO "}", ROWS);
    process_feed(&process, run, ROWS);
    return run_command(run, "linearize", "{}");
}

START_TEST(poles_and_gains_are_the_plants)
{
    struct run run;
    const msgpack_object *reply = linearized(&run, "furnace");
    ck_assert_double_eq_tol(value_number(run_find(reply, "outputs.y.gain.u")), 1, 0.01);
    ck_assert_double_eq_tol(value_number(run_find(reply, "poles.0.time_constant")), 100, 3);
    ck_assert_double_eq_tol(run_figure(&run, "lags.nk.u"), 16, 2.5);
    ck_assert_double_eq_tol(run_figure(&run, "outputs.y.response_time"), 135, 10);
    run_free(&run);
    reply = linearized(&run, "unstable in a loop");
    ck_assert_double_eq_tol(value_number(run_find(reply, "poles.0.real")), exp(1 / 20.0), 0.003);
    run_free(&run);
    reply = linearized(&run, "drifting sensor");
    ck_assert_double_eq_tol(value_number(run_find(reply, "poles.0.time_constant")), 10, 0.5);
    run_free(&run);
    reply = linearized(&run, "integrator in a loop");
    ck_assert(value_is_true(run_find(reply, "outputs.y.integrates")));
    ck_assert(isnan(value_number(run_find(reply, "outputs.y.gain.u"))));
    run_free(&run);
}
END_TEST

static void expect_advice(struct run *run, const char *part)
{
    const msgpack_object *advice = run_find(run_status(run), "outputs.y.advice.0");
    ck_assert_msg(memmem(advice->via.str.ptr, advice->via.str.size, part, strlen(part)), "%.*s",
                  VALUE_TEXT(advice));
}

static void expect_doubt(struct run *run, const char *cause)
{
    ck_assert(!value_is_text(value_get(run_status(run), "verdict"), "adequate"));
    expect_advice(run, cause);
}

START_TEST(one_sine_is_not_trusted_until_steps_follow)
{
    struct run run = run_start(SISO "}", 3 * ROWS);
    struct process process = process_start(process_named("furnace"), 3);
    for (double sample[2]; process.now < ROWS;) {
        process_drive(&process, sin((double)process.now / 30), sample);
        run_push(&run, sample, 1);
    }
    expect_doubt(&run, "one sine");
    process_feed(&process, &run, ROWS);
    ck_assert(value_is_text(value_get(run_status(&run), "verdict"), "adequate"));
    ck_assert_double_lt(process_step_error(&process, &run), 0.02);
    run_free(&run);
}
END_TEST

START_TEST(a_fixed_set_point_is_not_trusted)
{
    struct run run = run_start(SISO "}", 3000);
    struct process process = process_start(process_named("PI loop with a load"), 4);
    for (double sample[2]; process.now < 3000;) {
        process_drive(&process, 0.5, sample);
        run_push(&run, sample, 1);
    }
    expect_doubt(&run, "fixed set point");
    run_free(&run);
}
END_TEST

START_TEST(inputs_that_move_together_are_not_trusted)
{
    struct run run = run_start("{inputs: [u, twin], outputs: [y]}", 2000);
    struct process process = process_start(process_named("control valve"), 5);
    for (double sample[2]; process.now < 2000;) {
        process_step(&process, sample);
        run_push(&run,
                 (double[]){sample[0], 3 - 2 * sample[0] + 0.02 * random_normal(&process.random),
                            sample[1]},
                 1);
    }
    expect_doubt(&run, "u and twin move together");
    run_free(&run);
}
END_TEST

// The smooth wander predicts itself well one step ahead, with or without an input beside it.
START_TEST(an_output_that_nothing_drives_is_not_trusted)
{
    struct run driven = run_start(SISO "}", 3000),
               alone = run_start("{outputs: [y], lags: [1, 0, 0]}", 3000);
    struct process process = process_start(process_named("furnace"), 6);
    for (double sample[2], walk = 0, smooth = 0; process.now < 3000;) {
        process_step(&process, sample);
        walk += random_normal(&process.random);
        sample[1] = smooth += (walk - smooth) / 10;
        run_push(&driven, sample, 1);
        run_push(&alone, sample + 1, 1);
    }
    expect_doubt(&driven, "no input is seen to drive y");
    expect_doubt(&alone, "");
    run_free(&driven);
    run_free(&alone);
}
END_TEST

// As from two converters that take turns.
START_TEST(pickup_at_half_the_rate_is_not_taken_for_a_pole)
{
    struct run run = run_start(SISO ", model: {family: linear}}", 2500);
    struct process process = process_start(process_named("furnace"), 12);
    for (double sample[2]; process.now < 2500;) {
        process_step(&process, sample);
        sample[1] += process.now % 2 ? 0.01 : -0.01;
        run_push(&run, sample, 1);
    }
    const msgpack_object *poles = value_get(run_command(&run, "linearize", "{}"), "poles");
    for (size_t i = 0; i < value_count(poles); i++)
        ck_assert_double_gt(value_number(value_get(value_at(poles, i), "real")), -0.98);
    run_free(&run);
}
END_TEST

START_TEST(an_angle_that_wraps_is_named)
{
    struct run run = run_start(SISO "}", 2000);
    struct process process = process_start(process_named("control valve"), 9);
    for (double sample[2], angle = 0; process.now < 2000;) {
        angle += 2 + process_step(&process, sample);
        run_push(&run, (double[]){sample[0], fmod(angle, 360)}, 1);
    }
    expect_doubt(&run, "an angle that wraps");
    run_free(&run);
}
END_TEST

START_TEST(a_period_at_odds_with_the_time_is_named)
{
    struct run run = run_start(SISO ", time: t, period: 0.05}", 800);
    struct rig rig = rig_start(PLANT_LINEAR, 10);
    for (double sample[3]; rig.now < 800;) {
        sample[0] = 0.004 * (double)rig.now;
        rig_step(&rig, rig_white(&rig), sample + 1);
        run_push(&run, sample, 1);
    }
    expect_advice(&run, "period is 0.05 s, but t advances by 0.004");
    run_free(&run);
}
END_TEST

START_TEST(a_decimated_forecast_starts_now)
{
    struct run run = run_start(SISO ", decimate: 10}", 1000);
    struct process process = process_start(process_named("furnace"), 11);
    double sample[2];
    process_feed(&process, &run, 8000);
    for (size_t t = 0; t < 450; t++) {
        process_drive(&process, t < 400 ? -0.8 : 0.8, sample);
        run_push(&run, sample, 1);
    }
    const msgpack_object *reply = run_command(&run, "forecast", "{steps: 5}");
    for (size_t t = 0; t < 41; t++) // the next result is due in one sample
        process_drive(&process, 0.8, sample);
    ck_assert_double_eq_tol(value_number(run_find(reply, "outputs.y.values.4")), process.output,
                            0.05);
    run_free(&run);
}
END_TEST

START_TEST(setting_one_lag_leaves_the_others_automatic)
{
    struct run run = run_start(SISO ", lags: {na: 2, nc: 2}}", 3000);
    struct process process = process_start(process_named("control valve"), 7);
    process_feed(&process, &run, 3000);
    ck_assert_double_eq(run_figure(&run, "lags.na.y"), 2);
    ck_assert_double_eq(run_figure(&run, "lags.nc.y"), 2);
    ck_assert_double_eq_tol(run_figure(&run, "lags.nk.u"), 26, 1.5);
    ck_assert_double_lt(process_step_error(&process, &run), 0.03);
    run_free(&run);
}
END_TEST

START_TEST(an_adopted_model_goes_on_following_the_delay)
{
    struct run run = run_start(SISO "}", 7000);
    struct process process = process_start(process_named("control valve"), 8);
    process_feed(&process, &run, 2000);
    ck_assert(run_command_on(&run, "adopt", run_command(&run, "model", "{}")));
    process_feed(&process, &run, 1000);
    process.kind.dead = 10;
    process_feed(&process, &run, 3000);
    ck_assert_double_lt(run_rmse(&run, 1000), 1.2 * process.kind.noise);
    ck_assert_double_lt(process_step_error(&process, &run), 0.03);
    run_free(&run);
}
END_TEST

__attribute__((constructor)) static void register_response(void)
{
    const TTest *const tests[] = {poles_and_gains_are_the_plants,
                                  pickup_at_half_the_rate_is_not_taken_for_a_pole,
                                  an_angle_that_wraps_is_named,
                                  a_period_at_odds_with_the_time_is_named,
                                  a_decimated_forecast_starts_now,
                                  one_sine_is_not_trusted_until_steps_follow,
                                  a_fixed_set_point_is_not_trusted,
                                  inputs_that_move_together_are_not_trusted,
                                  an_output_that_nothing_drives_is_not_trusted,
                                  setting_one_lag_leaves_the_others_automatic,
                                  an_adopted_model_goes_on_following_the_delay};
    int kinds = 0;
    while (process_kinds[kinds].name)
        kinds++;
    tcase_add_loop_test(suite_register("response", tests, sizeof tests / sizeof *tests),
                        the_response_is_right_and_its_intervals_hold, 0, kinds / SUITE_STRIDE);
}
