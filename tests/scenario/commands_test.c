// What engineers do with a model: forecast, linearize, freeze, reset, set, compare and adopt.
#include <string.h>

#include "tests/scenario/pitfall.h"

enum { TRAINED = 4000 };

static void train(const char *settings, enum plant plant)
{
    seed = 1;
    pitfall_start_white(settings, plant, TRAINED);
}

static double number_at(const msgpack_object *reply, const char *path)
{
    return value_number(run_find(reply, path));
}

START_TEST(a_forecast_follows_the_plant)
{
    train(SISO ", lags: [1, 1, 1]}", PLANT_MILD);
    const msgpack_object *reply =
        run_command(&run, "forecast", "{inputs: [[0.2], [0.5]], steps: 30}");
    ck_assert(!value_is_true(value_get(reply, "unstable")) &&
              !value_is_true(value_get(reply, "out_of_range")));
    ck_assert_double_eq_tol(number_at(reply, "outputs.y.values.29"), (0.25 + 0.075) / 0.4, 0.03);
    ck_assert_double_eq_tol(
        number_at(reply, "outputs.y.sigma.29") / number_at(reply, "outputs.y.sigma.0"), 1.25, 0.05);
    double next = number_at(reply, "outputs.y.values.0");
    run_drive(&run, &rig, 1, 1);
    ck_assert_double_eq_tol(run_output(&run, TRAINED, RESULT_PREDICTED), next,
                            0.1 * rig.process_noise);
    ck_assert(
        value_is_true(value_get(run_command(&run, "forecast", "{inputs: [5]}"), "out_of_range")));
    ck_assert(!run_command(&run, "forecast", "{inputs: [[1, 2]]}"));
    run_free(&run);
}
END_TEST

START_TEST(an_unstable_free_run_is_flagged)
{
    train(SISO
          ", from: {format: narxd-model, version: 1, inputs: [u], "
          "outputs: [y], "
          "lags: [1, 1, 1], model: {family: linear, weights: [0.5, 1.05, 0]}}, preset: textbook, "
          "learner: {method: backprop, rate: 0}}",
          PLANT_MILD);
    ck_assert(value_is_true(value_get(run_command(&run, "forecast", "{steps: 5}"), "unstable")));
    run_free(&run);
}
END_TEST

START_TEST(linearizing_gives_gain_and_poles)
{
    train(SISO ", lags: [2, 1, 1], period: 0.5}", PLANT_LINEAR);
    const msgpack_object *reply = run_command(&run, "linearize", "{}");
    ck_assert_double_eq_tol(number_at(reply, "outputs.y.gain.u"), 2, 0.15);
    ck_assert_double_eq_tol(number_at(reply, "outputs.y.coefficients.y.values.1"), -0.35, 0.03);
    ck_assert_double_eq_tol(number_at(reply, "poles.0.time_constant"), -0.5 / log(0.7), 0.3);
    run_free(&run);

    train(SISO ", lags: [1, 1, 1]}", PLANT_MILD);
    reply = run_command(&run, "linearize", "{at: {u: -0.5}}");
    ck_assert_double_eq_tol(number_at(reply, "point.y"), (-0.25 + 0.075) / 0.4, 0.03);
    ck_assert_double_eq_tol(number_at(reply, "outputs.y.gain.u"), (0.5 - 0.3) / 0.4, 0.1);
    ck_assert(!run_command(&run, "linearize", "{at: {v: 1}}"));
    run_free(&run);
}
END_TEST

START_TEST(a_frozen_model_shows_a_fault_until_it_resumes)
{
    train(SISO ", lags: [1, 1, 1]}", PLANT_MILD);
    ck_assert_double_eq(number_at(run_command(&run, "freeze", "{}"), "seq"), TRAINED);
    rig.gain = 1.2;
    run_drive(&run, &rig, 2000, 1);
    ck_assert_double_eq(run_result(&run, TRAINED)[RESULT_STATE], RESULT_FROZEN);
    ck_assert_double_gt(pitfall_error(500), 3);
    ck_assert_double_lt(run_output(&run, TRAINED + 1999, RESULT_SIGMA), 1.5 * rig.process_noise);
    ck_assert_uint_lt(run.events[run_event(&run, "plant_changed", TRAINED)].seq, TRAINED + 50);
    ck_assert(run_command(&run, "resume", "{}") && run_command(&run, "reset", "{}"));
    run_drive(&run, &rig, 1000, 1);
    ck_assert_double_lt(pitfall_error(500), 1.2);
    ck_assert(run_command(&run, "reset", "{what: all}"));
    ck_assert(!run_command(&run, "freeze", "{}"));
    ck_assert_int_eq(run.error.code, ERROR_NOT_READY);
    ck_assert_double_eq(run_figure(&run, "seq"), TRAINED + 3000);
    run_free(&run);
}
END_TEST

START_TEST(a_slow_fault_shows_as_drift)
{
    train(SISO ", lags: [1, 1, 1]}", PLANT_MILD);
    ck_assert(run_command(&run, "reference", "{}"));
    run_drive(&run, &rig, 2000, 1);
    ck_assert_int_eq(run_event(&run, "drift", 0), -1);
    for (size_t t = 0; t < 6000; t++, rig.gain += 0.2 / 6000)
        run_drive(&run, &rig, 1, 1);
    ck_assert_double_lt(pitfall_error(1000), 1.2);
    ck_assert_int_ge(run_event(&run, "drift", 0), 0);
    ck_assert_double_gt(run_figure(&run, "outputs.y.reference.drift"), 2);
    run_free(&run);
}
END_TEST

START_TEST(only_live_settings_change)
{
    train(SISO "}", PLANT_MILD);
    ck_assert(!run_command(&run, "set",
                           "{settings: {validation: {window: 100}, learner: {method: backprop}}}"));
    ck_assert_ptr_nonnull(strstr(run.error.text, "learner.method"));
    ck_assert(!run_command(&run, "set", "{settings: {period: 2, validation: {window: 100000}}}"));
    ck_assert_double_eq(run_figure(&run, "settings.period"), 0);
    ck_assert(run_command(&run, "set", "{settings: {validation: {window: 100}}}"));
    ck_assert_double_eq(run_figure(&run, "outputs.y.window"), 100);
    run_free(&run);
}
END_TEST

START_TEST(an_adopted_model_is_good_at_once)
{
    train(SISO ", lags: [1, 1, 1]}", PLANT_MILD);
    struct run other = run_start(SISO ", lags: [0, 1, 5]}", 600);
    run_drive(&other, &rig, 300, 1);
    ck_assert(run_command_on(&other, "adopt", run_command(&run, "model", "{}")));
    run_drive(&other, &rig, 300, 1);
    ck_assert_double_lt(run_rmse(&other, 300), 1.15 * rig.process_noise);
    ck_assert_double_eq_tol(run_output(&other, 300, RESULT_SIGMA), rig.process_noise, 0.005);
    run_free(&other);
    run_free(&run);
}
END_TEST

START_TEST(predictions_ahead_owe_nothing_to_later_outputs)
{
    enum { STEPS = 5 };
    train(SISO ", lags: [1, 1, 1], ahead: 5}", PLANT_MILD);
    double expected =
        number_at(run_command(&run, "forecast", "{inputs: [0.3], steps: 5}"), "outputs.y.values.4");
    pitfall_hold(0.3, STEPS);
    ck_assert_double_eq(run_result(&run, TRAINED + STEPS - 1)[layout_ahead_column(&run.layout, 0)],
                        expected);
    run_free(&run);
}
END_TEST

TEST_SUITE(commands, a_forecast_follows_the_plant, an_unstable_free_run_is_flagged,
           linearizing_gives_gain_and_poles, a_frozen_model_shows_a_fault_until_it_resumes,
           a_slow_fault_shows_as_drift, only_live_settings_change, an_adopted_model_is_good_at_once,
           predictions_ahead_owe_nothing_to_later_outputs)
