// What real rigs do to a default session. Each row is a plant and a disturbance, judged by the
// final error as a multiple of the noise.
#include <stdio.h>

#include "tests/scenario/rig.h"
#include "tests/unit/suite.h"

enum { BEFORE = 3000, LONGEST = 40000 };

struct scene {
    struct run run;
    struct rig rig;
};

static void steady(struct scene *scene)
{
    run_drive(&scene->run, &scene->rig, BEFORE, 1);
}

static void hold(struct scene *scene, double input, size_t count)
{
    for (double sample[2]; count > 0; count--) {
        rig_step(&scene->rig, input + 1e-4 * rig_white(&scene->rig), sample);
        run_push(&scene->run, sample, 1);
    }
}

static void idle_long(struct scene *scene)
{
    steady(scene);
    hold(scene, 0.3, 30000);
    ck_assert_int_eq(session_facts(scene->run.session).state, RESULT_POORLY_EXCITED);
}

static void start_at_rest(struct scene *scene)
{
    for (double sample[2]; scene->run.sink.count < 5000;) {
        rig_step(&scene->rig, 0, sample);
        run_push(&scene->run, sample, 1);
    }
    steady(scene);
}

static void widen_range(struct scene *scene)
{
    run_drive(&scene->run, &scene->rig, BEFORE, 0.03);
    steady(scene);
}

static void change_gain(struct scene *scene)
{
    steady(scene);
    scene->rig.gain = 1.3;
    run_drive(&scene->run, &scene->rig, 400, 1);
    ck_assert_int_ge(run_event(&scene->run, "plant_changed", BEFORE), 0);
}

static void change_plant(struct scene *scene)
{
    steady(scene);
    scene->rig.plant = PLANT_BILINEAR;
    steady(scene);
}

static void corrupt(struct scene *scene, size_t channel, double value, size_t every, size_t burst)
{
    for (size_t t = 0; t < BEFORE; t++) {
        double sample[2];
        rig_step(&scene->rig, rig_white(&scene->rig), sample);
        if (t % every >= 5 && t % every < 5 + burst)
            sample[channel] = value;
        run_push(&scene->run, sample, 1);
    }
}

static void output_spikes(struct scene *scene)
{
    corrupt(scene, 1, 9999, 150, 2);
}

static void input_spikes(struct scene *scene)
{
    corrupt(scene, 0, -9999, 150, 1);
}

static void small_spikes(struct scene *scene)
{
    run_drive(&scene->run, &scene->rig, 500, 1);
    corrupt(scene, 1, 1.9, 100, 1);
    ck_assert_double_lt(run_rmse(&scene->run, 1000), 1.3 * scene->rig.process_noise);
}

static void stuck_sensor(struct scene *scene)
{
    steady(scene);
    corrupt(scene, 1, 9999, BEFORE, 2900);
}

static void no_output_at_first(struct scene *scene)
{
    corrupt(scene, 1, NAN, BEFORE, BEFORE);
    ck_assert_mem_eq(run_find(run_status(&scene->run), "outputs.y.advice.0")->via.str.ptr,
                     "y has no values", 15);
    run_drive(&scene->run, &scene->rig, 1000, 1);
}

static void not_numbers(struct scene *scene)
{
    corrupt(scene, 0, NAN, 50, 1);
    corrupt(scene, 1, INFINITY, 40, 2);
    corrupt(scene, 1, 1e300, 400, 30);
}

static const struct scenario {
    const char *name;
    void (*disturb)(struct scene *scene);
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
    snprintf(settings, sizeof settings,
             "{inputs: [u], outputs: [y], lags: [2, 3, 1], learner: {%s}}", scenario->learner);
    struct scene scene = {run_start(settings, LONGEST), rig_start(scenario->plant, 1)};
    scenario->disturb(&scene);
    run_drive(&scene.run, &scene.rig, scenario->judged, 1);
    double ratio = run_rmse(&scene.run, scenario->judged) / scene.rig.process_noise;
    ck_assert_msg(ratio < scenario->most, "%s: %.3f", scenario->name, ratio);
    ck_assert_msg(run_figure(&scene.run, "counts.recoveries") == 0, "%s diverged", scenario->name);
    run_free(&scene.run);
}
END_TEST

__attribute__((constructor)) static void register_survival(void)
{
    tcase_add_loop_test(suite_register("survival", NULL, 0), the_error_ends_near_the_noise, 0,
                        sizeof scenarios / sizeof *scenarios / SUITE_STRIDE);
}
