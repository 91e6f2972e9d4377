// Each figure here passes its bound without one of the monitor's rules.
#include <math.h>

#include "daemon/core/online/parts.h"
#include "tests/scenario/pitfall.h"

static void start(double noise, size_t rows)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 0);
    rig.process_noise = 0;
    rig.sensor_noise = noise;
    run_drive(&run, &rig, rows, 1);
}

// A frozen session takes its reference at once.
static void start_frozen(double noise)
{
    start(noise, 1500);
    run_command(&run, "freeze", "{}");
}

// The same on a variant of a named rig.
static void start_frozen_on(const char *name, struct process_kind variant, size_t rows)
{
    pitfall_start_stepped(name, 0);
    process.kind = variant;
    process_feed(&process, &run, rows);
    run_command(&run, "freeze", "{}");
}

// The sensor reads too high by `bias`, and by a sine of this size.
static void misread(double bias, double ripple, size_t rows)
{
    for (size_t t = 0; t < rows; t++) {
        double sample[2];
        rig_step(&rig, rig_white(&rig), sample);
        sample[1] += bias + ripple * sin((double)t / 4);
        run_push(&run, sample, 1);
    }
}

static double alarms(void)
{
    return run_figure(&run, "counts.alarms");
}

// A model is never exact.
static double alarms_over_a_gain_that_barely_changes(void)
{
    start_frozen(0.01);
    rig.gain = 1.02;
    run_drive(&run, &rig, 1500, 1);
    return alarms();
}

static double alarms_over_a_bias_within_the_noise(void)
{
    start_frozen(0.01);
    misread(0.014, 0, 3000);
    return alarms();
}

static double alarms_over_one_burst_of_noise(void)
{
    start_frozen(0.01);
    rig.sensor_noise = 0.1;
    run_drive(&run, &rig, 25, 1);
    rig.sensor_noise = 0.01;
    run_drive(&run, &rig, 500, 1);
    return alarms();
}

static double alarms_over_a_brief_flaw_behind_a_quiet_sensor(void)
{
    start_frozen(0.001);
    misread(0, 0.012, 60);
    run_drive(&run, &rig, 500, 1);
    return alarms();
}

// It is one fault, and must not end and begin each time.
static double alarms_over_a_fault_that_comes_and_goes(void)
{
    start_frozen(0.01);
    for (size_t round = 0; round < 5; round++) {
        misread(0, 0.08, 150);
        run_drive(&run, &rig, 400, 1);
    }
    return alarms();
}

// It takes longer to be found stuck, and must not be called something else meanwhile.
static double alarms_over_a_coarse_sensor_that_sticks(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 0);
    for (double sample[2], reading = 0; rig.now < 1700;) {
        if (rig.now == 1500)
            run_command(&run, "freeze", "{}");
        rig_step(&rig, rig_white(&rig), sample);
        sample[1] = reading = rig.now <= 1500 ? round(sample[1] / 0.15) * 0.15 : reading;
        run_push(&run, sample, 1);
    }
    return alarms();
}

// The reference of the whole range stays.
static double miss_after_a_long_spell_in_a_narrow_range(void)
{
    start(0.01, 3100);
    for (size_t half = 0; half < 2; half++, run.sink.count = 0)
        run_drive(&run, &rig, 8000, 0.2);
    rig.gain = 1.3;
    run_drive(&run, &rig, 200, 1);
    return !alarms();
}

// The rows of the first must not count as healthy ones.
static double misses_of_two_faults_in_turn(void)
{
    start(0.01, 3100);
    rig.gain = 1.2;
    run_drive(&run, &rig, 1000, 1);
    rig.gain = 1;
    run_drive(&run, &rig, 5000, 1);
    rig.gain = 1.1;
    run_drive(&run, &rig, 500, 1);
    return 2 - alarms();
}

// A fresh start after each would take the bias into the state.
static double miss_of_a_bias_while_the_input_keeps_leaving_its_range(void)
{
    start_frozen_on(
        "furnace",
        (struct process_kind){"quick", .slow = 40, .fast = 20, .noise = 0.01, .hold = 100}, 1500);
    process.bias = 0.04;
    for (size_t round = 0; round < 60; round++) {
        pitfall_rest(1.15, 1);
        pitfall_rest(0.2, 9);
    }
    return !alarms();
}

// The filter has taken the bias in, so its end looks like a new fault.
static double rows_to_end_an_alarm_after_a_bias(void)
{
    start_frozen_on(
        "drifting sensor",
        (struct process_kind){"loaded", .slow = 10, .noise = 0.01, .load = 0.012, .hold = 40},
        1400);
    process.bias = 0.07;
    process_feed(&process, &run, 1500);
    process.bias = 0;
    process_feed(&process, &run, 1500);
    int found = run_event(&run, "alarm_ended", 2900);
    return found < 0 ? 1500 : (double)run.events[found].seq - 2900;
}

// A rig at rest shows no gain, which is no sign that the fault has ended.
static double ends_of_a_gain_alarm_at_rest(void)
{
    pitfall_start_stepped("friction", 2000);
    run_command(&run, "freeze", "{}");
    process.gain_change = -0.2;
    process_feed(&process, &run, 2000);
    pitfall_rest(0, 3000);
    return pitfall_events("alarm_ended", 0);
}

// A small load makes the filter quick, so that it takes in a step within a few rows.
static void start_loaded(void)
{
    start_frozen_on(
        "drifting sensor",
        (struct process_kind){"loaded", .slow = 10, .noise = 0.002, .load = 0.05, .hold = 40},
        2000);
    pitfall_rest(0, 100);
}

static double miss_of_a_step_that_the_filter_absorbs(void)
{
    start_loaded();
    process.bias = 0.03;
    pitfall_rest(0, 100);
    return !value_is_text(run_find(run_status(&run), "alarms.0.fault"), "bias");
}

// As when a model errs in a transient that it has not seen.
static double alarms_over_a_jolt_that_is_only_roughly_a_step(void)
{
    start_loaded();
    for (size_t t = 0; t < 300; t++) {
        process.bias = 0.03 * exp(-(double)t / 50) + (t == 8 ? 0.016 : 0);
        pitfall_rest(0, 1);
    }
    return alarms();
}

static const struct pitfall pitfalls[] = {
    PITFALL(alarms_over_a_jolt_that_is_only_roughly_a_step, 2, 0.5),
    PITFALL(miss_of_a_step_that_the_filter_absorbs, 2, 0.5),
    PITFALL(ends_of_a_gain_alarm_at_rest, 3, 0.5),
    PITFALL(rows_to_end_an_alarm_after_a_bias, 13, 500),
    PITFALL(alarms_over_a_gain_that_barely_changes, 1, 0.5),
    PITFALL(alarms_over_a_bias_within_the_noise, 1, 0.5),
    PITFALL(alarms_over_one_burst_of_noise, 1, 0.5),
    PITFALL(alarms_over_a_brief_flaw_behind_a_quiet_sensor, 1, 0.5),
    PITFALL(alarms_over_a_fault_that_comes_and_goes, 1, 1.5),
    PITFALL(alarms_over_a_coarse_sensor_that_sticks, 1, 1.5),
    PITFALL(miss_after_a_long_spell_in_a_narrow_range, 1, 0.5),
    PITFALL(misses_of_two_faults_in_turn, 1, 0.5),
    PITFALL(miss_of_a_bias_while_the_input_keeps_leaving_its_range, 1, 0.5),
};

PITFALL_SUITE(monitor_pitfalls, pitfalls)
