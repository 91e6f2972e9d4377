// Each figure here passes its bound without one of the rules for the search, the judge and the
// verdict.
#include "daemon/core/online/parts.h"
#include "tests/scenario/pitfall.h"

// The model is dropped, and the rate halved.
static double error_with_a_rate_that_diverges(void)
{
    pitfall_start_white(SISO ", lags: [2, 1, 1], learner: {method: backprop}}", PLANT_MILD, 1000);
    run_command(&run, "set", "{settings: {learner: {rate: 3}}}");
    run_drive(&run, &rig, 4000, 1);
    return run_rmse(&run, 500);
}

// Only the tests find it, and they call for a search.
static double error_with_a_lag_that_acts_through_a_curve(void)
{
    pitfall_start_white(SISO "}", PLANT_SQUARED, 4000);
    return pitfall_error(500);
}

// The state moves with them.
static double error_while_the_weights_move_fast(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 0);
    rig.process_noise = 0;
    rig.sensor_noise = 0.02;
    run_drive(&run, &rig, 1500, 1);
    run_command(&run, "reset", "{}");
    run_drive(&run, &rig, 60, 1);
    return run_rmse(&run, 60) / rig.sensor_noise;
}

// Models that are as good as each other must not take turns.
static double changes_of_model(void)
{
    pitfall_start_stepped("furnace", 1000);
    double changes = 0;
    for (const struct candidate *last = NULL; process.now < 6000;
         last = run.session->ensemble.selections->selected) {
        process_feed(&process, &run, 50);
        changes += last != run.session->ensemble.selections->selected;
    }
    return changes;
}

// Of those, the one with few poles is selected.
static double parameters_of_a_linear_plant(void)
{
    pitfall_start_white(SISO "}", PLANT_LINEAR, 1500);
    return run_figure(&run, "parameters");
}

// They are too few to pick one model by.
static double step_error_after_few_forecasts(void)
{
    pitfall_start_stepped("wandering load", 700);
    return process_step_error(&process, &run);
}

// A network is kept for this.
static double error_when_a_linear_plant_turns_curved(void)
{
    pitfall_start_white(SISO "}", PLANT_LINEAR, 0);
    run_drive(&run, &rig, 2000, 1);
    rig.plant = PLANT_CUBIC;
    run_drive(&run, &rig, 250, 1);
    return pitfall_error(100);
}

// Only a model of the controller could do better than the noise.
static double noise_over_error_under_feedback(void)
{
    pitfall_start_stepped("PI loop", 1500);
    return process.kind.noise / run_rmse(&run, 1000);
}

// No filter has that noise right.
static double step_error_with_a_coarse_sensor(void)
{
    pitfall_start_stepped("coarse sensor", 4000);
    return pitfall_selected_error();
}

// The first guess can be the controller's delay.
static double step_error_with_a_delay_in_a_loop(void)
{
    pitfall_start_stepped("PI loop with a load", 0);
    process.kind.dead = 12;
    process.kind.gain = 1;
    process.kind.integral = 0.02;
    process_feed(&process, &run, 3000);
    return pitfall_selected_error();
}

// Some long delay always fits a little better by chance.
static double delay_of_a_useless_input(void)
{
    run = run_start("{inputs: [u, idle], outputs: [y]}", 2000);
    rig = rig_start(PLANT_LINEAR, seed);
    for (double sample[2]; rig.now < 1500;) {
        rig_step(&rig, rig_white(&rig), sample);
        run_push(&run, (double[]){sample[0], rig_white(&rig), sample[1]}, 1);
    }
    return run_figure(&run, "lags.nk.idle");
}

// What the steps have shown still holds.
static double doubt_after_a_long_sine(void)
{
    pitfall_start_white(SISO "}", PLANT_LINEAR, 2500);
    for (size_t t = 0; t < 10000; t++) {
        run.session->ensemble.schedule.due = t < 8500    ? UINT32_MAX
                                             : t == 8500 ? 0
                                                         : run.session->ensemble.schedule.due;
        pitfall_hold(sin((double)t / 5), 1);
    }
    return !pitfall_adequate();
}

// It needs no second window.
static double rows_to_announce_a_plain_failure(void)
{
    pitfall_start_white(SISO ", lags: [0, 1, 2]}", PLANT_DELAYED, 2000);
    int found = run_event(&run, "verdict", 0);
    return found < 0 ? 2000 : (double)run.events[found].seq;
}

// The response is uncertain, though the errors are white.
static double trust_under_a_load_as_large_as_the_input(void)
{
    pitfall_start_stepped("furnace", 0);
    process.kind.load = 0.5;
    process_feed(&process, &run, 2000);
    return pitfall_adequate();
}

// Its errors are white under any model.
static double trust_in_a_random_walk(void)
{
    run = run_start("{outputs: [y]}", 2000);
    rig = rig_start(PLANT_WANDERING, seed);
    for (double sample[2]; rig.now < 1500;) {
        rig_step(&rig, 0, sample);
        run_push(&run, sample + 1, 1);
    }
    return pitfall_adequate();
}

// It leaves the other input's response sound.
static double doubt_over_a_sine_that_has_no_effect(void)
{
    run = run_start("{inputs: [u, room], outputs: [y]}", 2000);
    rig = rig_start(PLANT_LINEAR, seed);
    for (double sample[2]; rig.now < 1500;) {
        rig_step(&rig, rig_white(&rig), sample);
        run_push(&run, (double[]){sample[0], sin((double)rig.now / 20), sample[1]}, 1);
    }
    return !pitfall_adequate();
}

// The selected model is what is exported.
static double trust_in_a_selected_model_that_trails_the_blend(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1000);
    struct selection *selection = run.session->ensemble.selections;
    for (size_t band = 0; band < BANDS; band++) {
        selection->forecast_errors.selected_errors[band] *= 100;
        selection->selected->losses[band] *= 100;
    }
    return pitfall_adequate();
}

// One forecast must not widen them all.
static double forecast_sigma_after_one_upset(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1500);
    rig.process_noise = 1;
    run_drive(&run, &rig, 1, 1);
    rig.process_noise = 0.02;
    run_drive(&run, &rig, 100, 1);
    return value_number(
        run_find(run_command(&run, "forecast", "{steps: 10}"), "outputs.y.sigma.9"));
}

// Its errors rise once by chance, and the next few hundred rows hold no step.
static double step_error_of_a_slow_plant_after_a_false_change(void)
{
    pitfall_start_stepped("oversampled", 6000);
    return pitfall_selected_error();
}

// Where the candidates disagree, the interval is wider.
static double misses_of_early_forecasts(void)
{
    pitfall_start_stepped("control valve", 0);
    return 1 - process_score(&process, &run, 600).coverage;
}

// They were sound wherever they were scored, and hold most of the shares.
static double forecast_when_other_models_run_away(void)
{
    pitfall_start_white(SMALL, PLANT_LINEAR, 1000);
    const struct ensemble *ensemble = &run.session->ensemble;
    for (size_t i = 0; i < ensemble->count; i++) {
        const struct predictor *other = ensemble->candidates[i]->predictor;
        if (ensemble->candidates[i] != ensemble->selections->selected)
            other->scaling.matrix[(other->input_taps + 1) * (other->model.regressors + 1) - 1] +=
                0.3;
    }
    const msgpack_object *reply = run_command(&run, "forecast", "{inputs: [0.5], steps: 100}");
    return fabs(value_number(run_find(reply, "outputs.y.values.99")) - 1);
}

// Each search goes on from the last one's network, and so can grow it.
static double error_of_a_sharp_curve_behind_a_quiet_sensor(void)
{
    pitfall_start_white(SISO ", lags: [2, 2, 1]}", PLANT_SATURATED, 0);
    rig.process_noise = 0;
    rig.sensor_noise = 0.0005;
    run_drive(&run, &rig, 1600, 1);
    return run_rmse(&run, 200) / rig.sensor_noise;
}

// The order is that of the outputs' lags, and an input may need fewer.
static double parameters_of_three_lags_and_three_inputs(void)
{
    run = run_start("{inputs: [u, v, w], outputs: [y]}", 1000);
    rig = rig_start(PLANT_LINEAR, seed);
    double x[3] = {0};
    for (size_t t = 0; t < 1000; t++) {
        x[2] += 0.5 * (x[1] - x[2]);
        x[1] += 0.3 * (x[0] - x[1]);
        double sample[] = {0, 0, 0, x[2] + 0.01 * rig_white(&rig)};
        x[0] *= 0.8;
        for (size_t i = 0; i < 3; i++)
            x[0] += 0.2 * (sample[i] = rig_white(&rig));
        run_push(&run, sample, 1);
    }
    return run_figure(&run, "parameters");
}

// Each search would add the same ones again.
static double linear_models_kept(void)
{
    pitfall_start_white(SISO "}", PLANT_LINEAR, 1200);
    double count = 0;
    for (size_t i = 0; i < run.session->ensemble.count; i++)
        count += run.session->ensemble.candidates[i]->kind == CANDIDATE_LINEAR;
    return count;
}

// An unstable model fits it well.
static double trust_in_a_record_that_runs_backwards(void)
{
    static double rows[1000][2];
    run = run_start(SISO "}", 1000);
    process = process_start(&(struct process_kind){.slow = 10, .noise = 0.005, .hold = 50}, seed);
    for (size_t t = 1000; t-- > 0;)
        process_step(&process, rows[t]);
    run_push(&run, *rows, 1000);
    return pitfall_adequate();
}

// The linear model on standby comes back, and follows more quickly than the network.
static double error_in_a_new_range_of_an_old_session(void)
{
    pitfall_start_stepped("control valve", 20000);
    for (size_t t = 0; t < 300; t++) {
        double sample[2];
        process_drive(&process, t / 50 % 2 ? 3 : 4, sample);
        run_push(&run, sample, 1);
    }
    return run_rmse(&run, 200) / process.kind.noise;
}

static const struct pitfall pitfalls[] = {
    PITFALL(error_in_a_new_range_of_an_old_session, 3, 5),
    PITFALL(trust_in_a_record_that_runs_backwards, 1, 0.5),
    PITFALL(parameters_of_three_lags_and_three_inputs, 1, 10),
    PITFALL(linear_models_kept, 1, 10),
    PITFALL(error_of_a_sharp_curve_behind_a_quiet_sensor, 5, 1.05),
    PITFALL(forecast_when_other_models_run_away, 1, 0.05),
    PITFALL(misses_of_early_forecasts, 1, 0.15),
    PITFALL(step_error_of_a_slow_plant_after_a_false_change, 3, 0.05),
    PITFALL(error_with_a_rate_that_diverges, 1, 0.5),
    PITFALL(error_with_a_lag_that_acts_through_a_curve, 1, 2),
    PITFALL(error_while_the_weights_move_fast, 1, 1.6),
    PITFALL(changes_of_model, 2, 6),
    PITFALL(parameters_of_a_linear_plant, 2, 6),
    PITFALL(step_error_after_few_forecasts, 3, 0.17),
    PITFALL(error_when_a_linear_plant_turns_curved, 3, 5),
    PITFALL(noise_over_error_under_feedback, 1, 1.1),
    PITFALL(step_error_with_a_coarse_sensor, 1, 0.1),
    PITFALL(step_error_with_a_delay_in_a_loop, 1, 0.013),
    PITFALL(delay_of_a_useless_input, 3, 8),
    PITFALL(doubt_after_a_long_sine, 1, 0.5),
    PITFALL(rows_to_announce_a_plain_failure, 1, 300),
    PITFALL(trust_under_a_load_as_large_as_the_input, 1, 0.5),
    PITFALL(trust_in_a_random_walk, 1, 0.5),
    PITFALL(doubt_over_a_sine_that_has_no_effect, 1, 0.5),
    PITFALL(trust_in_a_selected_model_that_trails_the_blend, 1, 0.5),
    PITFALL(forecast_sigma_after_one_upset, 1, 0.125),
};

PITFALL_SUITE(model_pitfalls, pitfalls)
