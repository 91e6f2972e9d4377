// One sample's way through a session: screen, predict, learn, and write the result.
#include <math.h>

#include "daemon/core/session/parts.h"

// Beyond this a value is taken as missing, since its fourth power would overflow in the tests.
static const double LARGEST_VALUE = 1e60;

// A prediction whose variance passes this many times that of the output's recent steps is drawn
// toward the last value, unless the move that it predicts stands out from that variance.
static const double PLAUSIBLE_STEP = 8;

// What is known of the sample in hand.
struct step {
    double *row, *result;
    struct estimator *estimator; // NULL unless it has made a prediction
    size_t span;
    bool guarded;
    bool instructive, spoilt; // some output is fit to learn from; some is a suspect
    unsigned flags;
};

static double *add_row(struct session *session, const double *values)
{
    const struct row_layout *layout = &session->spec.layout;
    size_t channels = layout->inputs + layout->outputs;
    double *row = history_add(&session->history);
    bool missing = false;
    for (size_t c = 0; c < channels; c++) {
        bool usable = fabs(values[c]) <= LARGEST_VALUE;
        row[c] = usable ? values[c] : NAN;
        missing |= !usable;
    }
    for (size_t o = 0; o < layout->outputs; o++)
        row[channels + o] = NAN;
    session->counts.missing += missing;
    return row;
}

static void predict(struct session *session, struct step *step)
{
    const struct row_layout *layout = &session->spec.layout;
    struct estimator *estimator = session->estimator;
    if (layout->ahead) {
        double *ahead = step->result + layout_ahead_column(layout, 0);
        for (size_t o = 0; o < layout->outputs; o++)
            ahead[o] = NAN;
        if (estimator)
            ahead_predict(&session->ahead, estimator->predictor, &session->history, ahead);
    }
    if (estimator && history_count(&session->history) > step->span &&
        estimator_predict(estimator, step->row, session->history.stride))
        step->estimator = estimator;
}

static void watch_residual(struct session *session, size_t output, double residual, double variance)
{
    struct watch *watch = &session->watches[output];
    if (!session->frozen || session->estimator->noise[output].samples < NOISE_MEMORY)
        watch_calibrate(watch, residual, variance);
    // A model is expected to err where it has not been, and an idle rig shows less than its usual.
    bool judged = session->frozen || (!session->screen.outside && !session->warm_up);
    bool holding = session->frozen || excitation_is_idle(&session->excitation);
    // The learner soon hides a change, so the watch is on the model as it was a while ago.
    if (!holding)
        residual += estimator_recently_learnt(session->estimator, output);
    if (!judged || !watch_for_change(watch, residual, holding))
        return;
    session->counts.plant_changes++;
    session_emit(
        session, EVENT_PLANT_CHANGED, (int)output,
        "the errors have risen well above their usual %.3g: the plant or its noise has changed",
        sqrt(watch->level));
    if (session->frozen)
        return;
    estimator_hasten(session->estimator);
    relearn_hasten(&session->relearn);
}

// Returns whether the output's value may be learnt from.
static bool vet_output(struct session *session, struct step *step, size_t output, double predicted,
                       double variance)
{
    size_t channel = session->spec.layout.inputs + output;
    enum screening screening =
        screen_output(&session->screen, &session->history, output, predicted, variance, step->span);
    step->flags |= screening == SCREENED_SUSPECT ? RESULT_SPIKE : 0;
    return screening == SCREENED_SOUND && !session->screen.tainted && !isnan(step->row[channel]);
}

// On familiar ground this is the model's own prediction.
static double cautious_prediction(const struct session *session, size_t output, double variance)
{
    const struct estimator *estimator = session->estimator;
    double doubt = estimator_doubt(estimator, output);
    if (doubt == 0)
        return estimator->predicted[output];
    double predicted =
        estimator->predicted[output] - watch_discount(&session->watches[output], doubt);
    const struct channel_screen *channel =
        &session->screen.channels[session->spec.layout.inputs + output];
    double move = predicted - channel->last;
    double plausible =
        PLAUSIBLE_STEP * session->outputs[output].last_value_error + move * move / PLAUSIBLE_STEP;
    if (!(variance > plausible) || isnan(channel->last))
        return predicted;
    return channel->last + move * plausible / variance;
}

static void take_output(struct session *session, struct step *step, size_t output)
{
    const struct row_layout *layout = &session->spec.layout;
    struct estimator *estimator = step->estimator;
    struct output_state *state = &session->outputs[output];
    size_t channel = layout->inputs + output;
    double measured = step->row[channel], predicted = NAN, variance = NAN, own_variance = NAN;
    if (estimator)
        own_variance = estimator_variance(estimator, output);
    if (estimator && !estimator->broken) {
        predicted = step->guarded && !session->frozen
                        ? cautious_prediction(session, output, own_variance)
                        : estimator->predicted[output];
        variance = state->variance = own_variance * session->watches[output].calibration;
    } else if (estimator || !session->estimator) {
        estimator = NULL;
        predicted = session->screen.channels[channel].last;
        variance = session->recovering ? state->last_value_error : NAN;
    }
    double residual = measured - predicted;
    double *columns = step->result + layout_output_column(layout, output);
    columns[RESULT_PREDICTED] = predicted;
    columns[RESULT_RESIDUAL] = residual;
    columns[RESULT_SIGMA] = sqrt(variance);

    if (step->guarded ? !vet_output(session, step, output, predicted, variance) : isnan(measured)) {
        step->spoilt |= !isnan(measured) || session->screen.tainted;
        return;
    }
    bool misfit = step->guarded && excitation_note_output(&session->excitation, &session->screen,
                                                          output, measured, residual, own_variance);
    bool learn = !session->frozen && (misfit || !excitation_is_idle(&session->excitation));
    step->instructive |= learn;
    if (!estimator)
        return;
    step->row[channel + layout->outputs] = residual;
    watch_residual(session, output, residual, variance);
    watch_doubt(&session->watches[output], estimator_doubt(estimator, output),
                measured - estimator->predicted[output]);
    if (learn)
        estimator_correct(estimator, output, measured);
    else
        estimator_observe(estimator, output, measured);
}

static void announce_spike(struct session *session)
{
    int channel = screen_find_suspect(&session->screen, 1),
        inputs = (int)session->spec.layout.inputs;
    if (channel >= 0)
        session_emit(
            session, EVENT_SPIKE, channel - inputs,
            "%s read %g, far outside its range: unless that lasts, it is taken for a sensor fault",
            session->spec.channels.names[channel], session->screen.channels[channel].suspects[0]);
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

void session_step(struct session *session, double stamp, const double *values)
{
    struct predictor *predictor = session->estimator ? session->estimator->predictor : NULL;
    struct step step = {.row = add_row(session, values),
                        .result = start_result(session, stamp, values),
                        .span = predictor ? predictor->span : lags_span(&session->spec.lags),
                        .guarded = session->spec.settings.learner.guards,
                        .flags = session->after_gap ? RESULT_AFTER_GAP : 0};
    session->after_gap = false;
    if (step.guarded) {
        step.flags |=
            screen_inputs(&session->screen, &session->history, predictor) ? RESULT_SPIKE : 0;
        excitation_note_inputs(&session->excitation, &session->screen, step.row);
    }
    predict(session, &step);
    for (size_t o = 0; o < session->spec.layout.outputs; o++)
        take_output(session, &step, o);
    if (step.estimator) {
        session->counts.learnt += step.estimator->corrected;
        session->warm_up -= step.estimator->corrected && session->warm_up;
        estimator_finish(step.estimator);
    }
    step.instructive &= !step.spoilt;
    step.row[session->history.stride - 1] = step.instructive;
    if (session->reference)
        session_follow_reference(session, step.row);
    if (screen_finish(&session->screen, step.row, step.instructive, step.span) &&
        !session->warm_up) {
        step.flags |= RESULT_OUT_OF_RANGE;
        session->counts.out_of_range++;
    }
    if (step.flags & RESULT_SPIKE)
        announce_spike(session);
    session_supervise(session);
    step.result[RESULT_STATE] = session->state;
    step.result[RESULT_FLAGS] = step.flags;
    session->seq++;
}
