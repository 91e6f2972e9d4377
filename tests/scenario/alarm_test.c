// A default session names a fault soon after it begins, and at no other time.
#include <math.h>
#include <string.h>

#include "tests/scenario/faults.h"
#include "tests/unit/suite.h"

enum { HEALTHY = 5200 };

// Learnt once, since each test runs in a process of its own.
static struct run proven, run;
static struct process healthy, process;

static void learn(void)
{
    proven = run_start("{inputs: [u], outputs: [y], units: {y: bar}}", HEALTHY);
    healthy = process_start(process_named("friction"), 6);
    process_feed(&healthy, &proven, HEALTHY);
}

static void forget(void)
{
    run_free(&proven);
}

// The searches that a fault sets off would take most of the time.
static void begin(void)
{
    run = run_fork(&proven, 60000);
    process = healthy;
    ck_assert(run_verb(&run, "freeze", "{}"));
}

static void end(void)
{
    run_free(&run);
}

static void expect_alarm(const char *fault)
{
    const msgpack_object *alarms = value_get(run_status(&run), "alarms");
    ck_assert_int_eq(value_count(alarms), fault != NULL);
    ck_assert_msg(!fault || value_is_text(run_find(alarms, "0.fault"), fault), "%.*s",
                  VALUE_TEXT(run_find(alarms, "0.text")));
}

static double delay(void)
{
    int found = run_event(&run, "alarm", 0);
    return found < 0 ? INFINITY : (double)run.events[found].seq - HEALTHY;
}

static void rest(double level, size_t count)
{
    for (double sample[2]; count > 0; count--) {
        process_drive(&process, level, sample);
        run_push(&run, sample, 1);
    }
}

START_TEST(a_fault_is_named_and_lasts_until_it_is_mended)
{
    static const struct {
        double delay, size, tolerance;
    } expected[PROCESS_FAULTS] = {{60, 0.04, 0.005}, {20, 0, 1},          {250, -1, 0.05},
                                  {250, -0.2, 0.04}, {2000, -0.12, 0.07}, {200, 0.02, 0.003}};
    process_feed_faulty(&process, &run, _i, 3000);
    run_reload(&run);
    expect_alarm(process_faults[_i].named);
    ck_assert_double_le(delay(), expected[_i].delay);
    ck_assert_double_eq_tol(run_figure(&run, "alarms.0.size"), expected[_i].size,
                            expected[_i].tolerance);
    ck_assert_double_eq_tol(run_figure(&run, "alarms.0.since"), HEALTHY, expected[_i].delay);
    ck_assert_int_eq(run_event(&run, "alarm_ended", 0), -1);
    process_mend(&process);
    process_feed(&process, &run, 1500);
    expect_alarm(NULL);
    ck_assert_int_ge(run_event(&run, "alarm_ended", 0), 0);
    ck_assert_double_eq(run_figure(&run, "counts.alarms"), 1);
}
END_TEST

START_TEST(rests_spikes_gaps_and_new_ranges_raise_none)
{
    ck_assert(value_is_true(value_get(run_status(&run), "monitoring")));
    for (size_t round = 0; round < 8; round++) {
        double sample[2];
        process_feed(&process, &run, 1000);
        rest(-0.9 + 0.25 * (double)round, 2500);
        process_step(&process, sample);
        sample[1] += round % 2 ? 0.07 : 0.5;
        run_push(&run, sample, 1);
        rest(round % 2 ? 1.6 : -1.6, 200);
        process_feed(&process, &run, 500);
        for (size_t t = 0; t < 300; t++)
            process_step(&process, sample);
        ck_assert(run_verb(&run, "gap", "{lost: 300}"));
    }
    ck_assert_double_eq(run_figure(&run, "counts.alarms"), 0);
}
END_TEST

START_TEST(a_sensor_that_sticks_on_a_steady_plant_teaches_nothing)
{
    ck_assert(run_verb(&run, "resume", "{}"));
    rest(0.3, 1000);
    process.sensor_stuck = true;
    rest(0.3, 30);
    expect_alarm("stuck_sensor");
    process_feed(&process, &run, 1500);
    ck_assert(!value_is_text(value_get(run_status(&run), "verdict"), "adequate"));
    double sample[2], truth = process_step(&process, sample);
    run_push(&run, sample, 1);
    ck_assert_double_eq_tol(run_output(&run, run.sink.count - 1, RESULT_PREDICTED), truth, 0.02);
}
END_TEST

START_TEST(a_sensor_on_its_stop_is_not_stuck)
{
    double stop = run_figure(&run, "outputs.y.low");
    for (double sample[2]; process.now < HEALTHY + 600;) {
        process_drive(&process, -1.5, sample);
        run_push(&run, (double[]){sample[0], fmax(sample[1], stop - 0.1)}, 1);
    }
    expect_alarm(NULL);
}
END_TEST

START_TEST(a_channel_that_dies_is_named_and_not_blamed_on_the_plant)
{
    for (double sample[2]; process.now < HEALTHY + 1000;) {
        process_step(&process, sample);
        sample[_i] = NAN;
        run_push(&run, sample, 1);
    }
    expect_alarm("no_signal");
    ck_assert(value_is_text(run_find(run_status(&run), "alarms.0.channel"), _i ? "y" : "u"));
    process_feed(&process, &run, 1000);
    expect_alarm(NULL);
    ck_assert_double_eq(run_figure(&run, "counts.alarms"), 1);
}
END_TEST

START_TEST(a_gain_alarm_outlasts_the_learner_and_a_rest_until_it_is_accepted)
{
    ck_assert(run_verb(&run, "resume", "{}"));
    process_feed_faulty(&process, &run, PROCESS_GAIN_STEP, 2000);
    ck_assert_double_lt(run_rmse(&run, 500), 1.2 * process.kind.noise);
    rest(0, 3000);
    expect_alarm("gain");
    ck_assert_double_eq(run_figure(&run, "counts.plant_changes"), 1);
    ck_assert(run_verb(&run, "accept", "{}"));
    process_feed(&process, &run, 4000);
    expect_alarm(NULL);
    ck_assert(value_is_true(value_get(run_status(&run), "monitoring")));
    process_mend(&process);
    process_feed(&process, &run, 600);
    expect_alarm("gain");
    ck_assert_double_gt(run_figure(&run, "alarms.0.size"), 0.15);
}
END_TEST

START_TEST(limits_are_in_the_plants_units)
{
    ck_assert(!run_verb(&run, "set", "{settings: {alarms: {limits: {y: {low: 2, high: 1}}}}}"));
    ck_assert_ptr_nonnull(strstr(run.error.text, "alarms.limits.y"));
    ck_assert(run_verb(&run, "set", "{settings: {alarms: {limits: {y: {tolerance: 0.06}}}}}"));
    run_reload(&run);
    process_feed_faulty(&process, &run, PROCESS_BIAS, 1000);
    expect_alarm(NULL);
    process.bias = 0.12;
    process_feed(&process, &run, 1500);
    expect_alarm("bias");
    ck_assert(run_verb(&run, "reference", "{keep: false}"));
    rest(0, 500);
    ck_assert(run_verb(&run, "set", "{settings: {alarms: {limits: {y: {high: 0.5}}}}}"));
    run.event_count = 0;
    rest(0.46, 1000); // the noise crosses the limit again and again
    expect_alarm("limit");
    ck_assert_ptr_nonnull(strstr(run.events[run_event(&run, "alarm", 0)].text, "limit of 0.5 bar"));
    ck_assert_int_eq(run_event(&run, "alarm_ended", 0), -1);
    ck_assert(run_verb(&run, "accept", "{}"));
    rest(0.8, 200);
    expect_alarm(NULL);
    rest(0, 300);
    rest(0.8, 200);
    expect_alarm("limit");
}
END_TEST

START_TEST(the_input_and_output_at_fault_are_named)
{
    struct run both = run_start("{inputs: [a, b], outputs: [y, z]}", 4500);
    struct rig first = rig_start(PLANT_LINEAR, 1), second = rig_start(PLANT_LINEAR, 2);
    for (double one[2], two[2]; first.now < 4500;) {
        second.gain = first.now < 4200 ? 1 : 1.3;
        rig_step(&first, rig_white(&first), one);
        rig_step(&second, rig_white(&second), two);
        run_push(&both, (double[]){one[0], two[0], one[1], one[1] + two[1]}, 1);
    }
    const msgpack_object *alarms = value_get(run_status(&both), "alarms");
    ck_assert_int_eq(value_count(alarms), 1);
    ck_assert(value_is_text(run_find(alarms, "0.channel"), "b"));
    ck_assert(value_is_text(run_find(alarms, "0.output"), "z"));
    ck_assert_double_eq_tol(value_number(run_find(alarms, "0.size")), 0.3, 0.05);
    run_free(&both);
}
END_TEST

// A reference is renewed at the check after sample 4,000, and a frozen session takes one at once.
START_TEST(a_fault_that_begins_as_a_reference_is_taken_is_not_taken_with_it)
{
    struct run early = run_start("{inputs: [u], outputs: [y], lags: [2, 1, 1]}", 4200);
    struct rig rig = rig_start(PLANT_LINEAR, 4);
    size_t onset = _i ? 4000 : 1500;
    run_drive(&early, &rig, onset, 1);
    ck_assert(run_verb(&early, "freeze", "{}"));
    for (double sample[2]; rig.now < onset + 200;) {
        rig_step(&rig, rig_white(&rig), sample);
        sample[1] += 0.3;
        run_push(&early, sample, 1);
    }
    ck_assert(value_is_text(run_find(run_status(&early), "alarms.0.fault"), "bias"));
    run_free(&early);
}
END_TEST

START_TEST(noise_that_comes_in_bursts_must_outlast_them)
{
    struct run bursty = run_start("{inputs: [u], outputs: [y], lags: [2, 1, 1]}", 30000);
    struct rig rig = rig_start(PLANT_LINEAR, 3);
    for (size_t round = 0; round < 50; round++) {
        rig.process_noise = 0.02;
        run_drive(&bursty, &rig, 450, 1);
        rig.process_noise = round == 45 ? 0.5 : 0.06;
        run_drive(&bursty, &rig, round == 45 ? 100 : 10, 1);
    }
    ck_assert_double_eq(run_figure(&bursty, "counts.alarms"), 0);
    rig.process_noise = 0.1;
    run_drive(&bursty, &rig, 1500, 1);
    ck_assert(value_is_text(run_find(run_status(&bursty), "alarms.0.fault"), "noise"));
    run_free(&bursty);
}
END_TEST

__attribute__((constructor)) static void register_alarm(void)
{
    const TTest *const tests[] = {rests_spikes_gaps_and_new_ranges_raise_none,
                                  a_sensor_that_sticks_on_a_steady_plant_teaches_nothing,
                                  a_sensor_on_its_stop_is_not_stuck,
                                  a_gain_alarm_outlasts_the_learner_and_a_rest_until_it_is_accepted,
                                  limits_are_in_the_plants_units,
                                  the_input_and_output_at_fault_are_named,
                                  noise_that_comes_in_bursts_must_outlast_them};
    TCase *all = suite_register("alarm", tests, sizeof tests / sizeof *tests);
    tcase_add_unchecked_fixture(all, learn, forget);
    tcase_add_checked_fixture(all, begin, end);
    tcase_add_loop_test(all, a_fault_is_named_and_lasts_until_it_is_mended, 0, PROCESS_FAULTS);
    tcase_add_loop_test(all, a_fault_that_begins_as_a_reference_is_taken_is_not_taken_with_it, 0,
                        2);
    tcase_add_loop_test(all, a_channel_that_dies_is_named_and_not_blamed_on_the_plant, 0, 2);
}
