// A default session names a fault soon after it begins, and at no other time. Detection is
// statistical, so each scenario runs on several seeds, and its row says how many may miss.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/scenario/faults.h"
#include "tests/scenario/pitfall.h"

enum { HEALTHY = 5200, SEEDS = 8 };

// Learnt once for all scenarios, each of which runs in a process of its own.
static struct run learnt[SEEDS];
static struct process healthy[SEEDS];

static size_t variant;  // of the scenario: which fault, channel or onset
static int missed_line; // of the first expectation that failed on this seed, or 0

static void expect(bool holds, int line)
{
    missed_line = missed_line || holds ? missed_line : line;
}

#define EXPECT(condition) expect(condition, __LINE__)

static void learn(void)
{
    for (size_t i = 0; i * SUITE_STRIDE < SEEDS; i++) {
        learnt[i] = run_start(SISO ", units: {y: bar}}", HEALTHY);
        healthy[i] = process_start(process_named("friction"), i);
        process_feed(&healthy[i], &learnt[i], HEALTHY);
    }
}

static void forget(void)
{
    for (size_t i = 0; i * SUITE_STRIDE < SEEDS; i++)
        run_free(&learnt[i]);
}

// Frozen, since the searches that a fault sets off would take most of the time.
static void start_healthy(void)
{
    run = run_fork(&learnt[seed], 60000);
    process = healthy[seed];
    ck_assert(run_command(&run, "freeze", "{}"));
}

static bool no_alarm(void)
{
    return value_count(value_get(run_status(&run), "alarms")) == 0;
}

static bool only_alarm(const char *fault)
{
    const msgpack_object *alarms = value_get(run_status(&run), "alarms");
    return value_count(alarms) == 1 && value_is_text(run_find(alarms, "0.fault"), fault);
}

static double delay(void)
{
    int found = run_event(&run, "alarm", 0);
    return found < 0 ? INFINITY : (double)run.events[found].seq - HEALTHY;
}

static void a_fault_is_named_and_lasts_until_it_is_mended(void)
{
    static const struct {
        double delay, size, tolerance;
    } expected[PROCESS_FAULTS] = {{100, 0.04, 0.005}, {20, 0, 1},          {250, -1, 0.1},
                                  {250, -0.2, 0.04},  {3000, -0.12, 0.07}, {600, 0.02, 0.003}};
    start_healthy();
    process_feed_faulty(&process, &run, variant, 3000);
    run_reload(&run);
    EXPECT(only_alarm(process_faults[variant].named));
    EXPECT(delay() <= expected[variant].delay);
    EXPECT(fabs(run_figure(&run, "alarms.0.size") - expected[variant].size) <
           expected[variant].tolerance);
    EXPECT(fabs(run_figure(&run, "alarms.0.since") - HEALTHY) < expected[variant].delay);
    EXPECT(run_event(&run, "alarm_ended", 0) == -1);
    process_mend(&process);
    process_feed(&process, &run, 3000);
    EXPECT(no_alarm());
    EXPECT(run_event(&run, "alarm_ended", 0) >= 0);
    EXPECT(run_figure(&run, "counts.alarms") == 1);
}

static void rests_spikes_gaps_and_new_ranges_raise_none(void)
{
    start_healthy();
    EXPECT(value_is_true(value_get(run_status(&run), "monitoring")));
    for (size_t round = 0; round < 8; round++) {
        double sample[2];
        process_feed(&process, &run, 1000);
        pitfall_rest(-0.9 + 0.25 * (double)round, 2500);
        process_step(&process, sample);
        sample[1] += round % 2 ? 0.07 : 0.5;
        run_push(&run, sample, 1);
        pitfall_rest(round % 2 ? 1.6 : -1.6, 200);
        process_feed(&process, &run, 500);
        for (size_t t = 0; t < 300; t++)
            process_step(&process, sample);
        ck_assert(run_command(&run, "gap", "{lost: 300}"));
    }
    EXPECT(run_figure(&run, "counts.alarms") == 0);
}

static void a_sensor_that_sticks_on_a_steady_plant_teaches_nothing(void)
{
    start_healthy();
    ck_assert(run_command(&run, "resume", "{}"));
    pitfall_rest(0.3, 1000);
    process.sensor_stuck = true;
    pitfall_rest(0.3, 30);
    EXPECT(only_alarm("stuck_sensor"));
    process_feed(&process, &run, 1500);
    EXPECT(!value_is_text(value_get(run_status(&run), "verdict"), "adequate"));
    double sample[2], truth = process_step(&process, sample);
    run_push(&run, sample, 1);
    EXPECT(fabs(run_output(&run, run.sink.count - 1, RESULT_PREDICTED) - truth) < 0.05);
}

static void a_sensor_on_its_stop_is_not_stuck(void)
{
    start_healthy();
    double stop = run_figure(&run, "outputs.y.low");
    for (double sample[2]; process.now < HEALTHY + 600;) {
        process_drive(&process, -1.5, sample);
        run_push(&run, (double[]){sample[0], fmax(sample[1], stop - 0.1)}, 1);
    }
    EXPECT(no_alarm());
}

static void a_channel_that_dies_is_named_and_not_blamed_on_the_plant(void)
{
    start_healthy();
    for (double sample[2]; process.now < HEALTHY + 1000;) {
        process_step(&process, sample);
        sample[variant] = NAN;
        run_push(&run, sample, 1);
    }
    EXPECT(only_alarm("no_signal"));
    EXPECT(value_is_text(run_find(run_status(&run), "alarms.0.channel"), variant ? "y" : "u"));
    process_feed(&process, &run, 1000);
    EXPECT(no_alarm());
    EXPECT(run_figure(&run, "counts.alarms") == 1);
}

static void a_gain_alarm_outlasts_the_learner_and_a_rest_until_it_is_accepted(void)
{
    start_healthy();
    ck_assert(run_command(&run, "resume", "{}"));
    process_feed_faulty(&process, &run, PROCESS_GAIN_STEP, 2000);
    EXPECT(run_rmse(&run, 500) < 1.2 * process.kind.noise);
    pitfall_rest(0, 3000);
    EXPECT(only_alarm("gain"));
    EXPECT(run_figure(&run, "counts.plant_changes") == 1);
    ck_assert(run_command(&run, "accept", "{}"));
    process_feed(&process, &run, 4000);
    EXPECT(no_alarm());
    EXPECT(value_is_true(value_get(run_status(&run), "monitoring")));
    process_mend(&process);
    process_feed(&process, &run, 600);
    EXPECT(only_alarm("gain"));
    EXPECT(run_figure(&run, "alarms.0.size") > 0.15);
}

static void a_bias_raises_one_only_beyond_the_tolerance(void)
{
    start_healthy();
    ck_assert(run_command(&run, "set", "{settings: {alarms: {limits: {y: {tolerance: 0.06}}}}}"));
    run_reload(&run);
    process.bias = variant ? 0.12 : 0.04;
    process_feed(&process, &run, 1000);
    EXPECT(variant ? only_alarm("bias") : no_alarm());
}

static void limits_are_in_the_plants_units(void)
{
    start_healthy();
    ck_assert(!run_command(&run, "set", "{settings: {alarms: {limits: {y: {low: 2, high: 1}}}}}"));
    ck_assert_ptr_nonnull(strstr(run.error.text, "alarms.limits.y"));
    ck_assert(run_command(&run, "reference", "{keep: false}"));
    pitfall_rest(0, 500);
    ck_assert(run_command(&run, "set", "{settings: {alarms: {limits: {y: {high: 0.5}}}}}"));
    run.event_count = 0;
    pitfall_rest(0.58, 1000); // the noise crosses the limit again and again
    EXPECT(only_alarm("limit"));
    int raised = run_event(&run, "alarm", 0);
    EXPECT(raised >= 0 && strstr(run.events[raised].text, "limit of 0.5 bar"));
    EXPECT(run_event(&run, "alarm_ended", 0) == -1);
    ck_assert(run_command(&run, "accept", "{}"));
    pitfall_rest(0.8, 200);
    EXPECT(no_alarm());
    pitfall_rest(0, 300);
    pitfall_rest(0.8, 200);
    EXPECT(only_alarm("limit"));
}

static void the_input_and_output_at_fault_are_named(void)
{
    run = run_start("{inputs: [a, b], outputs: [y, z]}", 4500);
    struct rig first = rig_start(PLANT_LINEAR, seed), second = rig_start(PLANT_LINEAR, seed + 100);
    for (double one[2], two[2]; first.now < 4500;) {
        second.gain = first.now < 4200 ? 1 : 1.3;
        rig_step(&first, rig_white(&first), one);
        rig_step(&second, rig_white(&second), two);
        run_push(&run, (double[]){one[0], two[0], one[1], one[1] + two[1]}, 1);
    }
    const msgpack_object *alarms = value_get(run_status(&run), "alarms");
    EXPECT(value_count(alarms) == 1);
    EXPECT(value_is_text(run_find(alarms, "0.channel"), "b"));
    EXPECT(value_is_text(run_find(alarms, "0.output"), "z"));
    EXPECT(fabs(value_number(run_find(alarms, "0.size")) - 0.3) < 0.05);
}

// A reference is renewed at the check after sample 4,000, and a frozen session takes one at once.
static void a_fault_that_begins_as_a_reference_is_taken_is_not_taken_with_it(void)
{
    size_t onset = variant ? 4000 : 1500;
    pitfall_start_white(SMALL, PLANT_LINEAR, onset);
    ck_assert(run_command(&run, "freeze", "{}"));
    for (double sample[2]; rig.now < onset + 200;) {
        rig_step(&rig, rig_white(&rig), sample);
        sample[1] += 0.3;
        run_push(&run, sample, 1);
    }
    EXPECT(value_is_text(run_find(run_status(&run), "alarms.0.fault"), "bias"));
}

static void noise_that_comes_in_bursts_must_outlast_them(void)
{
    run = run_start(SMALL, 30000);
    rig = rig_start(PLANT_LINEAR, seed);
    for (size_t round = 0; round < 50; round++) {
        rig.process_noise = 0.02;
        run_drive(&run, &rig, 450, 1);
        rig.process_noise = round == 45 ? 0.5 : 0.06;
        run_drive(&run, &rig, round == 45 ? 100 : 10, 1);
    }
    EXPECT(run_figure(&run, "counts.alarms") == 0);
    rig.process_noise = 0.1;
    run_drive(&run, &rig, 1500, 1);
    EXPECT(value_is_text(run_find(run_status(&run), "alarms.0.fault"), "noise"));
}

// The allowances follow from the misses on 32 seeds, with room for chance. The bias is near the
// limit of what this rig shows, and is named on little more than half.
static const struct {
    void (*play)(void);
    size_t variant, seeds, most_missed;
} scenarios[] = {
    {a_fault_is_named_and_lasts_until_it_is_mended, PROCESS_BIAS, SEEDS, 6},
    {a_fault_is_named_and_lasts_until_it_is_mended, PROCESS_STUCK_SENSOR, SEEDS, 1},
    {a_fault_is_named_and_lasts_until_it_is_mended, PROCESS_STUCK_ACTUATOR, SEEDS, 2},
    {a_fault_is_named_and_lasts_until_it_is_mended, PROCESS_GAIN_STEP, SEEDS, 2},
    {a_fault_is_named_and_lasts_until_it_is_mended, PROCESS_GAIN_FADE, SEEDS, 2},
    {a_fault_is_named_and_lasts_until_it_is_mended, PROCESS_NOISE, SEEDS, 3},
    {rests_spikes_gaps_and_new_ranges_raise_none, 0, SEEDS, 3},
    {a_sensor_that_sticks_on_a_steady_plant_teaches_nothing, 0, 4, 1},
    {a_sensor_on_its_stop_is_not_stuck, 0, SEEDS, 0},
    {a_channel_that_dies_is_named_and_not_blamed_on_the_plant, 0, SEEDS, 4},
    {a_channel_that_dies_is_named_and_not_blamed_on_the_plant, 1, SEEDS, 0},
    {a_gain_alarm_outlasts_the_learner_and_a_rest_until_it_is_accepted, 0, 3, 1},
    {a_bias_raises_one_only_beyond_the_tolerance, 0, SEEDS, 0},
    {a_bias_raises_one_only_beyond_the_tolerance, 1, SEEDS, 3},
    {limits_are_in_the_plants_units, 0, SEEDS, 0},
    {the_input_and_output_at_fault_are_named, 0, 1, 0},
    {a_fault_that_begins_as_a_reference_is_taken_is_not_taken_with_it, 0, SEEDS, 3},
    {a_fault_that_begins_as_a_reference_is_taken_is_not_taken_with_it, 1, SEEDS, 4},
    {noise_that_comes_in_bursts_must_outlast_them, 0, 3, 1},
};

START_TEST(the_scenario_holds_on_enough_seeds)
{
    size_t missed = 0;
    char lines[SEEDS * sizeof " 123"] = "", *end = lines;
    variant = scenarios[_i].variant;
    for (seed = 0; seed * SUITE_STRIDE < scenarios[_i].seeds; seed++) {
        missed_line = 0;
        scenarios[_i].play();
        run_free(&run);
        missed += missed_line != 0;
        end += sprintf(end, " %d", missed_line);
    }
    ck_assert_msg(missed <= scenarios[_i].most_missed, "the line that failed on each seed:%s",
                  lines);
}
END_TEST

__attribute__((constructor)) static void register_alarm(void)
{
    TCase *all = suite_register("alarm", NULL, 0);
    tcase_add_unchecked_fixture(all, learn, forget);
    tcase_add_loop_test(all, the_scenario_holds_on_enough_seeds, 0,
                        sizeof scenarios / sizeof *scenarios);
}
