#include "daemon/core/online/step.h"

#include <math.h>

#include "daemon/core/online/alarms.h"
#include "daemon/core/online/events.h"
#include "daemon/core/online/supervise.h"

// Beyond this a value is taken as missing, since its fourth power would overflow in the tests.
static const double LARGEST_VALUE = 1e60;
// Errors below this share of the output's range are no sign of a change.
static const double NEGLIGIBLE_ERROR = 1e-4;

// What is known of the sample in hand.
struct step {
    double *row, *result;
    bool guarded;
    bool moving; // the rig is not idle
    bool learnt;
    unsigned flags;
};

// `values` may be NULL.
static double *add_row(struct session *session, const double *values)
{
    const struct row_layout *layout = &session->spec.layout;
    size_t channels = layout->inputs + layout->outputs;
    // A fitted model's state is only a guess until now.
    if (!history_count(&session->history))
        ensemble_restart_states(&session->ensemble);
    double *row = history_add(&session->history);
    bool missing = false;
    for (size_t c = 0; c < channels; c++) {
        bool usable = values && fabs(values[c]) <= LARGEST_VALUE;
        row[c] = usable ? values[c] : NAN;
        missing |= !usable;
    }
    for (size_t o = 0; o < layout->outputs; o++)
        row[channels + o] = NAN;
    row[session->history.stride - 1] = 0;
    session->counts.missing += missing && values;
    return row;
}

static void note_residual(struct session *session, size_t output, double residual,
                          const struct expectation *expected)
{
    struct output_state *state = &session->outputs[output];
    bool frozen = session->ensemble.frozen;
    const struct candidate *selected = session->ensemble.selections[output].selected;
    if (!frozen || selected->estimator->noise[output - selected->predictor->first_output].samples <
                       NOISE_MEMORY)
        residuals_calibrate(&state->residuals, residual, state->variance);
    // A model is expected to err where it has not been, and an idle rig shows less than its usual.
    bool judged = frozen || (!session->screen.outside && !session->warm_up);
    bool holding = frozen || excitation_is_idle(&session->excitation);
    double least = NEGLIGIBLE_ERROR *
                   screen_width(&session->screen.channels[session->spec.layout.inputs + output]);
    // The learner soon hides a change, so the test is of the model as it was a while ago.
    if (judged && residuals_detect_change(&state->residuals,
                                          residual + (holding ? 0 : expected->recently_learnt),
                                          least, holding))
        session_note_change(session, output);
}

static void take_output(struct session *session, struct step *step, size_t output)
{
    const struct row_layout *layout = &session->spec.layout;
    struct ensemble *ensemble = &session->ensemble;
    struct output_state *state = &session->outputs[output];
    size_t channel = layout->inputs + output;
    struct expectation expected = ensemble_expect(ensemble, output);
    double predicted = expected.value, variance = expected.variance * state->residuals.calibration;
    if (!isnan(predicted)) {
        state->variance = variance;
    } else if (!ensemble->selections[output].selected) {
        predicted = session->screen.channels[channel].last;
        variance = session->recovering ? state->last_value_error : NAN;
    }
    double residual = step->row[channel] - predicted;
    if (step->result) {
        double *columns = step->result + layout_output_column(layout, output);
        columns[RESULT_PREDICTED] = predicted;
        columns[RESULT_RESIDUAL] = residual;
        columns[RESULT_SIGMA] = sqrt(variance);
    }
    if (step->guarded &&
        screen_output(&session->screen, &session->history, output, predicted, variance))
        step->flags |= RESULT_SPIKE;
    double measured = step->row[channel];
    if (isnan(measured))
        return;
    if (session->screen.outage) {
        ensemble_correct(ensemble, output, measured, LEARN_NOTHING);
        return;
    }
    if (step->guarded)
        excitation_note_output(&session->excitation, &session->screen, output, measured, residual,
                               expected.variance, ensemble->selections[output].forecast_variance);
    bool moving = !excitation_is_idle(&session->excitation);
    step->moving |= moving;
    ensemble_correct(ensemble, output, measured,
                     ensemble->frozen ? LEARN_NOTHING
                     : moving         ? LEARN_ALL
                                      : LEARN_NOISE);
    if (isnan(expected.value))
        return;
    step->learnt |= moving && !ensemble->frozen;
    step->row[channel + layout->outputs] = residual;
    note_residual(session, output, residual, &expected);
}

static void announce_spike(struct session *session)
{
    const struct row_layout *layout = &session->spec.layout;
    for (size_t c = 0; c < layout->inputs + layout->outputs; c++) {
        const struct channel_screen *channel = &session->screen.channels[c];
        double value = screen_suspect(channel, 1);
        if (screen_is_outside(channel, value, 1))
            session_emit(session, EVENT_SPIKE, (int)c - (int)layout->inputs,
                         "%s read %g, far outside its range: unless that lasts, it is taken for a "
                         "sensor fault",
                         session->spec.channels.names[c], value);
    }
}

static double *start_result(struct session *session, double stamp, const double *values)
{
    const struct row_layout *layout = &session->spec.layout;
    double *result = session->sink->results + session->sink->count++ * layout_result_width(layout);
    result[RESULT_SEQ] = (double)session->seq;
    result[RESULT_STAMP] = stamp; // overwritten if there is none
    for (size_t i = 0; i < layout->inputs; i++)
        result[layout_input_column(layout, i)] = values[i];
    for (size_t o = 0; o < layout->outputs; o++)
        result[layout_output_column(layout, o) + RESULT_MEASURED] = values[layout->inputs + o];
    return result;
}

static void take_row(struct session *session, struct step *step)
{
    const struct row_layout *layout = &session->spec.layout;
    double unused[CHANNEL_LIMIT];
    step->guarded = session->spec.settings.learner.guards;
    monitor_read(&session->monitor, step->row);
    if (step->guarded) {
        step->flags |=
            screen_inputs(&session->screen, &session->history, session->span) ? RESULT_SPIKE : 0;
        if (session->screen.misled)
            ensemble_restart_states(&session->ensemble);
        excitation_note_inputs(&session->excitation, &session->screen, step->row);
    }
    ensemble_predict(&session->ensemble, !layout->ahead ? NULL
                                         : step->result
                                             ? step->result + layout_ahead_column(layout, 0)
                                             : unused);
    for (size_t o = 0; o < layout->outputs; o++)
        take_output(session, step, o);
    if (!step->guarded)
        screen_accept(&session->screen, step->row);
    step->moving |= !excitation_is_idle(&session->excitation) && !session->screen.outage;
    step->row[session->history.stride - 1] = step->moving;
    ensemble_advance(&session->ensemble);
    session_follow_references(session);
    session->counts.learnt += step->learnt;
    session->warm_up -= step->learnt && session->warm_up;
    if (screen_finish(&session->screen, step->row, step->moving && !session->ensemble.frozen,
                      session->span) &&
        !session->warm_up && step->result) {
        step->flags |= RESULT_OUT_OF_RANGE;
        session->counts.out_of_range++;
    }
}

void session_step_lost(struct session *session)
{
    take_row(session, &(struct step){.row = add_row(session, NULL)});
}

void session_step(struct session *session, double stamp, const double *values)
{
    struct step step = {.row = add_row(session, values),
                        .result = start_result(session, stamp, values),
                        .flags = session->after_gap ? RESULT_AFTER_GAP : 0};
    session->after_gap = false;
    take_row(session, &step);
    if (step.flags & RESULT_SPIKE)
        announce_spike(session);
    session_supervise(session, step.moving);
    step.result[RESULT_STATE] = session->state;
    step.result[RESULT_FLAGS] = step.flags;
    session->seq++;
}
