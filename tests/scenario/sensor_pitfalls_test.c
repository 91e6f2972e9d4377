// Each figure here passes its bound without one of the rules for faulty values, idle rigs and
// changes.
#include "daemon/core/online/parts.h"
#include "tests/scenario/pitfall.h"

// One repeated value far out stays a fault, however long it lasts.
static double range_after_a_long_fault_code(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 500);
    pitfall_corrupt(0, 65535, 900);
    return run_figure(&run, "inputs.u.high");
}

// A range that is only noise says nothing of what is absurd.
static double suspects_at_the_first_real_step(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 0);
    run_drive(&run, &rig, 200, 1e-6);
    rig.gain = 0.01;
    pitfall_hold(1, 100);
    return pitfall_flagged(100);
}

// An output may answer an input that has just been believed.
static double suspects_when_the_rig_is_driven_far_harder(void)
{
    pitfall_start_white(SMALL, PLANT_MILD, 500);
    run_drive(&run, &rig, 300, 40);
    return pitfall_flagged(300);
}

// A model is expected to err where it has not been.
static double suspects_beyond_the_range_learnt(void)
{
    pitfall_start_white(SMALL, PLANT_CUBIC, 500);
    run_drive(&run, &rig, 200, 2.8);
    return pitfall_flagged(200);
}

// What the plant does meanwhile is not noise.
static double sigma_after_an_inputs_outage(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1500);
    pitfall_corrupt(0, NAN, 400);
    run_drive(&run, &rig, 100, 1);
    return run_output(&run, run.sink.count - 1, RESULT_SIGMA) / rig.process_noise;
}

// It came before any range was known.
static double error_after_a_spike_in_the_first_rows(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 5);
    pitfall_corrupt(1, 9999, 1);
    run_drive(&run, &rig, 300, 1);
    return pitfall_error(100);
}

// A few large errors are not the noise.
static double sigma_after_a_burst(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1000);
    rig.process_noise = 0.6;
    run_drive(&run, &rig, 4, 1);
    rig.process_noise = 0.02;
    run_drive(&run, &rig, 40, 1);
    return run_output(&run, run.sink.count - 1, RESULT_SIGMA) / rig.process_noise;
}

// Its pull on the weights is bounded.
static double error_after_a_spike_in_range(void)
{
    pitfall_start_white(SISO ", lags: [2, 1, 1], learner: {forgetting: 0.99}}", PLANT_LINEAR, 600);
    pitfall_corrupt(1, 1.8, 1);
    run_drive(&run, &rig, 60, 1);
    return pitfall_error(50);
}

// The errors shrink long before the variance does.
static double idle_rows_after_the_signals_shrink(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 2000);
    rig.process_noise /= 100;
    run_drive(&run, &rig, 1500, 0.01);
    return run_figure(&run, "counts.idle");
}

// A load that wanders is no experiment.
static double moving_rows_at_rest_under_a_load(void)
{
    pitfall_start_stepped("wandering load", 2000);
    pitfall_rest(0, 3000);
    return 3000 - run_figure(&run, "counts.idle");
}

// The answer to a step is still on its way.
static double idle_rows_during_a_dead_time(void)
{
    pitfall_start_stepped("conveyor", 3000);
    pitfall_rest(-0.8, 1000);
    double before = run_figure(&run, "counts.idle");
    pitfall_rest(0.8, 400);
    return run_figure(&run, "counts.idle") - before;
}

// Searches need them.
static double moving_rows_lost_to_a_long_rest(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1000);
    pitfall_hold(0.3, 12000);
    double moving = 0;
    for (size_t back = 0; back < history_count(&run.session->history); back++)
        moving += history_back(&run.session->history, back)[0] != 0.3;
    return 1000 - moving;
}

// Most tests end with one.
static double doubt_after_a_short_rest(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1500);
    pitfall_hold(0.3, 300);
    return !pitfall_adequate();
}

// The rows before are outdated.
static double error_after_the_range_grows_twentyfold(void)
{
    pitfall_start_white(SMALL, PLANT_CUBIC, 0);
    run_drive(&run, &rig, 3000, 0.05);
    run_drive(&run, &rig, 400, 1);
    return pitfall_error(200);
}

// The learner would soon hide it.
static double rows_to_notice_a_small_change(void)
{
    pitfall_start_white(SISO ", lags: [2, 1, 1], alarms: {automatic: false}}", PLANT_LINEAR, 3000);
    rig.gain = 1.2;
    run_drive(&run, &rig, 600, 1);
    int found = run_event(&run, "plant_changed", 3000);
    return found < 0 ? 600 : (double)run.events[found].seq - 3000;
}

// No plant changes by a millionth.
static double changes_seen_in_rounding_errors(void)
{
    pitfall_start_white(SISO ", alarms: {automatic: false}}", PLANT_LINEAR, 0);
    rig.process_noise = 1e-8;
    run_drive(&run, &rig, 1500, 1);
    rig.process_noise = 1e-5;
    run_drive(&run, &rig, 300, 1);
    return pitfall_events("plant_changed", 0);
}

// The forgetting speeds up before any search ends.
static double error_soon_after_a_change(void)
{
    pitfall_start_white(SMALL, PLANT_MILD, 3000);
    rig.gain = 1.5;
    run_drive(&run, &rig, 250, 1);
    return pitfall_error(150);
}

// Bursts that have come before are the plant's own way.
static double changes_seen_in_bursts(void)
{
    pitfall_start_white(SISO ", lags: [2, 1, 1], alarms: {automatic: false}}", PLANT_LINEAR, 1000);
    for (size_t round = 0; round < 25; round++) {
        rig.process_noise = 0.08;
        run_drive(&run, &rig, 12, 1);
        rig.process_noise = 0.02;
        run_drive(&run, &rig, 400, 1);
    }
    return pitfall_events("plant_changed", 0);
}

// The forgetting speeds up while its steps keep pointing one way.
static double error_while_the_gain_swings(void)
{
    pitfall_start_white(SISO ", lags: [1, 1, 1], model: {family: mlp}}", PLANT_MILD, 1200);
    for (size_t t = 0; t < 3000; t++) {
        rig.gain = 1 + 0.3 * sin((double)t / 100);
        run_drive(&run, &rig, 1, 1);
    }
    return pitfall_error(1000);
}

// An interval that narrowed at rest is too narrow once the rig moves.
static double misses_after_a_quiet_rest(void)
{
    double missed = 0;
    pitfall_start_white(SMALL, PLANT_CUBIC, 1500);
    rig.process_noise = 0.002;
    pitfall_hold(0, 3000);
    rig.process_noise = 0.02;
    run_drive(&run, &rig, 60, 1);
    for (size_t t = run.sink.count - 60; t < run.sink.count; t++)
        missed +=
            fabs(run_output(&run, t, RESULT_RESIDUAL)) > 1.96 * run_output(&run, t, RESULT_SIGMA);
    return missed / 60;
}

// A spike comes alone.
static double spikes_seen_in_bursts(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1000);
    for (size_t round = 0; round < 10; round++) {
        rig.process_noise = 0.3;
        run_drive(&run, &rig, 12, 1);
        rig.process_noise = 0.02;
        run_drive(&run, &rig, 300, 1);
    }
    return run_figure(&run, "counts.spikes");
}

// New models did no better, so later searches may use the old rows again.
static double rows_given_up_after_a_false_change(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1200);
    rig.process_noise = 0.2;
    run_drive(&run, &rig, 30, 1);
    rig.process_noise = 0.02;
    run_drive(&run, &rig, 600, 1);
    return (double)run.session->ensemble.schedule.first_row;
}

// A model of them passes its tests, with the wrong time constant.
static double trust_in_samples_at_random_times(void)
{
    run = run_start(SISO ", time: t}", 1000);
    rig = rig_start(PLANT_LINEAR, seed);
    double sample[3] = {0};
    for (size_t t = 0; t < 1000; t++) {
        double interval = 0.03 - log(random_uniform(&rig.random, 0, 1));
        rig.y[0] += (sample[1] - rig.y[0]) * (1 - exp(-interval / 10));
        sample[0] += interval;
        sample[1] = t % 30 ? sample[1] : rig_white(&rig);
        sample[2] = rig.y[0] + 0.005 * rig_white(&rig);
        run_push(&run, sample, 1);
    }
    return pitfall_adequate();
}

static const struct pitfall pitfalls[] = {
    PITFALL(trust_in_samples_at_random_times, 1, 0.5),
    PITFALL(spikes_seen_in_bursts, 1, 7),
    PITFALL(rows_given_up_after_a_false_change, 1, 100),
    PITFALL(changes_seen_in_bursts, 2, 0.5),
    PITFALL(error_while_the_gain_swings, 2, 1.24),
    PITFALL(misses_after_a_quiet_rest, 2, 0.5),
    PITFALL(range_after_a_long_fault_code, 1, 1.1),
    PITFALL(suspects_at_the_first_real_step, 1, 10),
    PITFALL(suspects_when_the_rig_is_driven_far_harder, 1, 10),
    PITFALL(suspects_beyond_the_range_learnt, 2, 1),
    PITFALL(sigma_after_an_inputs_outage, 1, 5.5),
    PITFALL(error_after_a_spike_in_the_first_rows, 1, 1.5),
    PITFALL(sigma_after_a_burst, 1, 2),
    PITFALL(error_after_a_spike_in_range, 6, 1.7),
    PITFALL(idle_rows_after_the_signals_shrink, 1, 600),
    PITFALL(moving_rows_at_rest_under_a_load, 2, 2000),
    PITFALL(idle_rows_during_a_dead_time, 1, 10),
    PITFALL(moving_rows_lost_to_a_long_rest, 1, 100),
    PITFALL(doubt_after_a_short_rest, 2, 0.5),
    PITFALL(error_after_the_range_grows_twentyfold, 1, 2),
    PITFALL(rows_to_notice_a_small_change, 1, 200),
    PITFALL(changes_seen_in_rounding_errors, 1, 0.5),
    PITFALL(error_soon_after_a_change, 1, 1.95),
};

PITFALL_SUITE(sensor_pitfalls, pitfalls)
