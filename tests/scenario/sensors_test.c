// Slow, dead and faulty sensors, and rigs that rest or change their scale.
#include <string.h>

#include "tests/scenario/pitfall.h"

enum { ROWS = 4000, JUDGED = 1000 };

// Each makes a sample of a session from the rig's input and reading.
static void seldom_measured(double *sample, size_t t)
{
    sample[1] = t % 20 ? NAN : sample[1];
}

static void slow_second_input(double *sample, size_t t)
{
    sample[2] = sample[1];
    sample[1] = t % 10 ? NAN : sin((double)t / 300);
}

static void dying_second_input(double *sample, size_t t)
{
    sample[2] = sample[1];
    sample[1] = t < 1500 ? sin((double)(t * t)) : NAN;
}

static void dying_second_output(double *sample, size_t t)
{
    sample[2] = t < 1000 ? 2 * sample[1] : t < 2000 ? 9999 : NAN;
}

static void no_second_output(double *sample, size_t t)
{
    (void)t;
    sample[2] = NAN;
}

static void input_code(double *sample, size_t t)
{
    sample[0] = t >= 1500 && t < 1700 ? 65535 : sample[0];
}

static void garbled_output(double *sample, size_t t)
{
    sample[1] = t >= 1500 && t < 1600 ? 1e6 * sin((double)(t * t)) : sample[1];
}

static const struct trouble {
    const char *settings;
    void (*apply)(double *sample, size_t t);
} troubles[] = {
    {SISO "}", seldom_measured},
    {"{inputs: [u, room], outputs: [y]}", slow_second_input},
    {"{inputs: [u, room], outputs: [y]}", dying_second_input},
    {"{inputs: [u], outputs: [y, z]}", dying_second_output},
    {"{inputs: [u], outputs: [y, z]}", no_second_output},
    {SISO "}", input_code},
    {SISO "}", garbled_output},
};

START_TEST(every_row_is_predicted_more_finely_than_the_sensor_reads)
{
    run = run_start(troubles[_i].settings, ROWS);
    process = process_start(process_named("furnace"), (uint64_t)_i);
    double squares = 0;
    for (size_t t = 0; t < ROWS; t++) {
        double sample[3], truth = process_step(&process, sample);
        troubles[_i].apply(sample, t);
        run_push(&run, sample, 1);
        squares += t < ROWS - JUDGED ? 0 : pow(run_output(&run, t, RESULT_PREDICTED) - truth, 2);
    }
    ck_assert_double_lt(sqrt(squares / JUDGED), 0.6 * process.kind.noise);
    ck_assert_double_lt(run_figure(&run, "inputs.u.high"), 1);
    ck_assert_double_lt(run_figure(&run, "outputs.y.high"), 1.1);
    const msgpack_object *output = run_find(run_status(&run), "outputs.y");
    ck_assert_msg(value_is_text(value_get(output, "verdict"), "adequate"), "%.*s",
                  VALUE_TEXT(run_find(output, "advice.0")));
    ck_assert(
        isfinite(value_number(run_find(run_command(&run, "forecast", "{}"), "outputs.y.sigma.9"))));
    run_free(&run);
}
END_TEST

// In some of these the output sets a new record meanwhile, which must not vouch for the code.
START_TEST(an_inputs_outage_teaches_nothing)
{
    run = run_start(SISO "}", ROWS);
    process = process_start(process_named("furnace"), 4 + (uint64_t)_i);
    for (size_t t = 0; t < ROWS; t++) {
        double sample[2];
        process_step(&process, sample);
        input_code(sample, t);
        run_push(&run, sample, 1);
    }
    ck_assert_double_lt(process_step_error(&process, &run), 0.005);
    ck_assert_double_eq_tol(run_figure(&run, "outputs.y.response_time"), 137, 10);
    run_free(&run);
}
END_TEST

START_TEST(a_fault_code_leaves_the_range_true)
{
    run = run_start(SISO ", lags: [1, 1, 1]}", 1200);
    rig = rig_start(PLANT_MILD, 1);
    for (size_t t = 0; t < 1200; t++) {
        double sample[2];
        rig_step(&rig, t == 1199 ? -1.5 : rig_white(&rig), sample);
        sample[0] = t >= 600 && t < 605 ? -9999 : sample[0];
        run_push(&run, sample, 1);
    }
    ck_assert_double_eq(run_result(&run, 1199)[RESULT_FLAGS], RESULT_OUT_OF_RANGE);
    ck_assert_double_eq(run_figure(&run, "counts.spikes"), 5);
    run_free(&run);
}
END_TEST

START_TEST(a_large_step_that_the_plant_answers_is_believed)
{
    seed = 2;
    pitfall_start_stepped("furnace", 1500);
    pitfall_rest(30, 1000);
    ck_assert_double_eq(run_figure(&run, "inputs.u.high"), 30);
    ck_assert_double_lt(run_rmse(&run, 500), 2 * process.kind.noise);
    run_free(&run);
}
END_TEST

// The output's range comes of its own start, so it says nothing of the input's. About zero the
// input's level is no guide either, and the step is believed only when another follows.
START_TEST(a_first_step_after_a_wavering_start_leaves_no_wrong_rows)
{
    run = run_start(SISO "}", ROWS);
    process = process_start(process_named("furnace"), 13);
    double offset = _i ? -0.9 : 0;
    for (double sample[2]; process.now < ROWS;) {
        size_t t = process.now;
        if (t < 1400)
            process_drive(&process, t < 300 ? 0.9 : t < 600 ? 0.905 : -0.9, sample);
        else
            process_step(&process, sample);
        sample[0] += offset;
        run_push(&run, sample, 1);
        ck_assert(_i || t != 1050 || run_figure(&run, "inputs.u.low") < 0);
    }
    ck_assert(run_command(&run, "freeze", "{}"));
    ck_assert_double_lt(process_step_error(&process, &run), 0.01);
    run_free(&run);
}
END_TEST

START_TEST(a_slow_transient_is_not_idle)
{
    run = run_start(SISO "}", 1200);
    process = process_start(process_named("oversampled"), 3);
    for (double sample[2]; process.now < 1200;) {
        process_drive(&process, process.now < 20 ? 0 : 0.5, sample);
        run_push(&run, sample, 1);
    }
    ck_assert_double_lt(run_figure(&run, "counts.idle"), 150);
    run_free(&run);
}
END_TEST

START_TEST(signals_that_shrink_are_still_learnt_from)
{
    seed = 4;
    pitfall_start_white(SISO ", lags: [1, 1, 1]}", PLANT_MILD, 2000);
    rig.process_noise /= 100;
    run_drive(&run, &rig, 3000, 0.01);
    ck_assert_int_eq(session_facts(run.session).state, RESULT_LEARNING);
    ck_assert_double_lt(pitfall_error(500), 1.3);
    run_free(&run);
}
END_TEST

START_TEST(after_days_of_zeros_it_learns_as_a_fresh_session)
{
    struct run late = run_start(SISO "}", 20300), fresh = run_start(SISO "}", 300);
    for (size_t t = 0; t < 20000; t++)
        run_push(&late, (double[]){0, 0}, 1);
    rig = rig_start(PLANT_MILD, 5);
    struct rig twin = rig;
    run_drive(&late, &rig, 300, 1);
    run_drive(&fresh, &twin, 300, 1);
    ck_assert_double_lt(run_rmse(&late, 299), 1.5 * run_rmse(&fresh, 299));
    ck_assert_double_lt(run_rmse(&late, 100), 1.5 * run_rmse(&fresh, 100));
    run_free(&late);
    run_free(&fresh);
}
END_TEST

START_TEST(a_long_rest_does_not_push_out_the_rows_that_show_the_plant)
{
    seed = 6;
    pitfall_start_stepped("control valve", 1500);
    pitfall_rest(0.2, 23500);
    process_feed(&process, &run, 600);
    ck_assert_double_lt(process_step_error(&process, &run), 0.03);
    ck_assert(value_is_text(value_get(run_status(&run), "verdict"), "adequate"));
    run_free(&run);
}
END_TEST

START_TEST(a_plant_with_no_noise_raises_no_alarm)
{
    run = run_start(SISO "}", 1000);
    rig = rig_start(PLANT_BILINEAR, 7);
    rig.process_noise = 0;
    for (size_t round = 0; round < 40; round++, run.sink.count = 0)
        run_drive(&run, &rig, 1000, 1);
    ck_assert_double_eq(run_figure(&run, "counts.plant_changes"), 0);
    run_free(&run);
}
END_TEST

__attribute__((constructor)) static void register_sensors(void)
{
    const TTest *const tests[] = {a_fault_code_leaves_the_range_true,
                                  a_large_step_that_the_plant_answers_is_believed,
                                  a_slow_transient_is_not_idle,
                                  signals_that_shrink_are_still_learnt_from,
                                  after_days_of_zeros_it_learns_as_a_fresh_session,
                                  a_long_rest_does_not_push_out_the_rows_that_show_the_plant,
                                  a_plant_with_no_noise_raises_no_alarm};
    TCase *cases = suite_register("sensors", tests, sizeof tests / sizeof *tests);
    tcase_add_loop_test(cases, a_first_step_after_a_wavering_start_leaves_no_wrong_rows, 0, 2);
    tcase_add_loop_test(cases, an_inputs_outage_teaches_nothing, 0, 3);
    tcase_add_loop_test(cases, every_row_is_predicted_more_finely_than_the_sensor_reads, 0,
                        sizeof troubles / sizeof *troubles);
}
