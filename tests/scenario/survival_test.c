// What real rigs do to a default session. Each row is a plant and a disturbance, judged by the
// final error as a multiple of the noise.
#include <stdio.h>

#include "tests/scenario/pitfall.h"

enum { BEFORE = 3000 };

static void steady(void)
{
    run_drive(&run, &rig, BEFORE, 1);
}

static void hold(double input, size_t count)
{
    for (double sample[2]; count > 0; count--) {
        rig_step(&rig, input + 1e-4 * rig_white(&rig), sample);
        run_push(&run, sample, 1);
    }
}

static void idle_long(void)
{
    steady();
    hold(0.3, 30000);
    ck_assert_int_eq(session_facts(run.session).state, RESULT_POORLY_EXCITED);
}

static void start_at_rest(void)
{
    pitfall_hold(0, 5000);
    steady();
}

static void widen_range(void)
{
    run_drive(&run, &rig, BEFORE, 0.03);
    steady();
}

static void change_gain(void)
{
    steady();
    rig.gain = 1.3;
    run_drive(&run, &rig, 400, 1);
    ck_assert_int_ge(run_event(&run, "plant_changed", BEFORE), 0);
}

static void change_plant(void)
{
    steady();
    rig.plant = PLANT_BILINEAR;
    steady();
}

static void corrupt(size_t channel, double value, size_t every, size_t burst)
{
    for (size_t t = 0; t < BEFORE; t++) {
        double sample[2];
        rig_step(&rig, rig_white(&rig), sample);
        if (t % every >= 5 && t % every < 5 + burst)
            sample[channel] = value;
        run_push(&run, sample, 1);
    }
}

static void output_spikes(void)
{
    corrupt(1, 9999, 150, 2);
}

static void input_spikes(void)
{
    corrupt(0, -9999, 150, 1);
}

static void small_spikes(void)
{
    run_drive(&run, &rig, 500, 1);
    corrupt(1, 1.9, 100, 1);
    ck_assert_double_lt(pitfall_error(1000), 1.3);
}

static void stuck_sensor(void)
{
    steady();
    corrupt(1, 9999, BEFORE, 2900);
}

static void no_output_at_first(void)
{
    corrupt(1, NAN, BEFORE, BEFORE);
    ck_assert_mem_eq(run_find(run_status(&run), "outputs.y.advice.0")->via.str.ptr,
                     "y has no values", 15);
    run_drive(&run, &rig, 1000, 1);
}

static void not_numbers(void)
{
    corrupt(0, NAN, 50, 1);
    corrupt(1, INFINITY, 40, 2);
    corrupt(1, 1e300, 400, 30);
}

static const struct scenario {
    const char *name;
    void (*disturb)(void);
    const char *learner;
    size_t judged;
    enum plant plant;
    double most;
} scenarios[] = {
    {"steady", steady, "", 1000, PLANT_CUBIC, 1.2},
    {"steady", steady, "", 1000, PLANT_SATURATED, 1.2},
    {"parallel", steady, "method: parallel-rpe", 1000, PLANT_MILD, 1.3},
    {"backprop", steady, "method: backprop", 1000, PLANT_MILD, 2},
    {"backprop", steady, "method: backprop", 1000, PLANT_LINEAR, 1.2},
    {"schedule", steady, "forgetting: {start: 0.9, rate: 0.995}", 1000, PLANT_BILINEAR, 1.2},
    {"idle", idle_long, "", 200, PLANT_MILD, 1.3},
    {"idle", idle_long, "", 200, PLANT_SATURATED, 1.3},
    {"idle", idle_long, "forgetting: 0.98", 200, PLANT_BILINEAR, 2.5},
    {"at rest", start_at_rest, "", 1000, PLANT_BILINEAR, 1.2},
    {"wider", widen_range, "", 1000, PLANT_SATURATED, 1.2},
    {"gain", change_gain, "", 600, PLANT_MILD, 1.4},
    {"gain", change_gain, "", 600, PLANT_BILINEAR, 1.4},
    {"another plant", change_plant, "", 1000, PLANT_MILD, 1.3},
    {"output spikes", output_spikes, "", 300, PLANT_SATURATED, 1.2},
    {"input spikes", input_spikes, "", 300, PLANT_BILINEAR, 1.2},
    {"small spikes", small_spikes, "", 300, PLANT_MILD, 1.3},
    {"no output", no_output_at_first, "", 300, PLANT_MILD, 1.3},
    {"stuck", stuck_sensor, "", 300, PLANT_MILD, 1.2},
    {"not numbers", not_numbers, "", 300, PLANT_CUBIC, 1.2},
};

START_TEST(the_error_ends_near_the_noise)
{
    const struct scenario *scenario = &scenarios[_i * SUITE_STRIDE];
    char settings[200];
    snprintf(settings, sizeof settings, SISO ", lags: [2, 3, 1], learner: {%s}}",
             scenario->learner);
    seed = 1;
    pitfall_start_white(settings, scenario->plant, 0);
    scenario->disturb();
    run_drive(&run, &rig, scenario->judged, 1);
    double ratio = pitfall_error(scenario->judged);
    ck_assert_msg(ratio < scenario->most, "%s: %.3f", scenario->name, ratio);
    ck_assert_msg(run_figure(&run, "counts.recoveries") == 0, "%s diverged", scenario->name);
    run_free(&run);
}
END_TEST

__attribute__((constructor)) static void register_survival(void)
{
    tcase_add_loop_test(suite_register("survival", NULL, 0), the_error_ends_near_the_noise, 0,
                        sizeof scenarios / sizeof *scenarios / SUITE_STRIDE);
}
