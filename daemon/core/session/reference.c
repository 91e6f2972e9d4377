// A frozen copy of the model, run beside the learning one. What the learner absorbs, it shows.
#include <math.h>

#include "daemon/core/session/parts.h"

// Ratios of the reference's RMS error to the learning model's.
static const double DRIFTING = 1.5;
static const double BACK_TO_NORMAL = 1.2;
static const double FEWEST_SAMPLES = 200;

static void announce(struct session *session, size_t output)
{
    struct output_state *state = &session->outputs[output];
    double limit = state->drifting ? BACK_TO_NORMAL : DRIFTING;
    bool drifting = state->reference_error > limit * limit * state->learning_error;
    if (state->reference_count < FEWEST_SAMPLES || drifting == state->drifting)
        return;
    state->drifting = drifting;
    session_emit(session, EVENT_DRIFT, (int)output,
                 "the plant %s the reference, which errs %.2f times as much as the learning model, "
                 "by %+.3g on average",
                 drifting ? "has drifted from" : "is back near",
                 sqrt(state->reference_error / state->learning_error), state->reference_bias);
}

void session_follow_reference(struct session *session, size_t output, double error, double residual)
{
    struct output_state *state = &session->outputs[output];
    if (!isfinite(error))
        return;
    double memory = fmax(FEWEST_SAMPLES, (double)session->spec.settings.validation.window / 2);
    state->reference_count = fmin(state->reference_count + 1, memory);
    double share = 1 / state->reference_count;
    state->reference_bias += (error - state->reference_bias) * share;
    state->reference_error += (error * error - state->reference_error) * share;
    state->learning_error += (residual * residual - state->learning_error) * share;
    announce(session, output);
}
