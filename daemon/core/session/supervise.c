// Looking after the model between samples: recovery, relearning, the state and the verdict.
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "daemon/core/session/parts.h"

// A model has diverged when its errors are this many times those of repeating the last value, and
// as large as the output's whole range.
static const double DIVERGED_RATIO = 10;
static const double ERROR_FADE = 1.0 / 16;
// A test this far past its limit needs no second look.
static const double PLAIN_FAILURE = 2;

enum { FIRST_CHECK = 250, STUCK_ROWS = 20 };

static bool errs_wildly(struct session *session)
{
    const struct row_layout *layout = &session->spec.layout;
    const struct history *history = &session->history;
    bool wild = false;
    for (size_t o = 0; o < layout->outputs && history_count(history) > 1; o++) {
        size_t channel = layout->inputs + o;
        struct output_state *state = &session->outputs[o];
        const double *row = history_back(history, 0);
        double residual = row[channel + layout->outputs];
        double change = row[channel] - history_back(history, 1)[channel];
        if (isnan(residual) || isnan(change))
            continue;
        state->own_error += ERROR_FADE * (residual * residual + 1e-250 - state->own_error);
        state->last_value_error +=
            ERROR_FADE * (change * change + 1e-250 - state->last_value_error);
        double width =
            session->screen.channels[channel].high - session->screen.channels[channel].low;
        wild |= width > 0 && state->own_error > width * width &&
                state->own_error > DIVERGED_RATIO * DIVERGED_RATIO * state->last_value_error;
    }
    return wild;
}

static void recover(struct session *session)
{
    bool guarded = session->spec.settings.learner.guards;
    session->relearn.rate_share /= 2;
    // A model built on its first few samples is a guess, and dropping it is no news.
    if (!guarded || !session->warm_up) {
        session->counts.recoveries++;
        session->recovering = guarded;
        session_emit(session, EVENT_DIVERGED, -1, "the model diverged, and is being learnt again");
    }
    if (!guarded) {
        session_restart_model(session);
        return;
    }
    session_install(session, NULL);
    session->fitted = false;
    relearn_restart(&session->relearn);
    session->relearn.age = history_count(&session->history) / 2;
}

static bool revises_lags(const struct session *session)
{
    return session->spec.lags_auto && !session->fitted && !session->frozen;
}

static void challenge(struct session *session)
{
    screen_scrub(&session->screen, &session->history);
    struct record lesson = relearn_lesson(&session->history);
    struct lags lags = *session_lags(session);
    if (revises_lags(session))
        lags = revision_propose(&session->revision, &lags, &lesson, session->kernel);
    relearn_start(&session->relearn, &lags, session_shape(session), &session->history,
                  &session->screen);
}

static void announce_lags(struct session *session)
{
    const struct lags *lags = session_lags(session);
    char text[ERROR_TEXT_SIZE] = "";
    for (size_t c = 0, used = 0; c < lags->inputs + lags->outputs && used < sizeof text; c++) {
        struct lag_range range = lags->of[c];
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%s at %d", c ? ", " : "",
                                 session->spec.channels.names[c], range.first);
        if (range.count > 1 && used < sizeof text)
            used += (size_t)snprintf(text + used, sizeof text - used, " to %d",
                                     range.first + range.count - 1);
    }
    session_emit(session, EVENT_LAGS, -1, "the lags are now %s", text);
}

static void relearn(struct session *session)
{
    if (relearn_is_due(&session->relearn, &session->history, &session->screen, session->estimator))
        challenge(session);
    if (!session->relearn.challenger)
        return;
    struct estimator *winner =
        relearn_advance(&session->relearn, &session->history, session->estimator);
    if (!winner)
        return;
    bool same_lags = lags_equal(&winner->predictor->lags, session_lags(session));
    if (!session_install(session, winner))
        return;
    revision_confirm(&session->revision);
    if (!same_lags)
        announce_lags(session);
    if (session->recovering)
        session_emit(session, EVENT_RECOVERED, -1,
                     "a new model has been learnt from the recent samples");
    session->recovering = false;
}

static enum result_state present_state(const struct session *session)
{
    if (session->frozen)
        return RESULT_FROZEN;
    if (session->recovering)
        return RESULT_RECOVERING;
    if (excitation_is_idle(&session->excitation))
        return RESULT_POORLY_EXCITED;
    return session->warm_up || !session->estimator ? RESULT_WARMING_UP : RESULT_LEARNING;
}

void session_update_state(struct session *session)
{
    enum result_state before = session->state;
    session->state = present_state(session);
    if (session->state == before || before == RESULT_FROZEN)
        return;
    if (session->state == RESULT_POORLY_EXCITED) {
        session_emit(session, EVENT_IDLE, -1, "the rig is idle, so learning pauses");
    } else if (before == RESULT_POORLY_EXCITED && session->state != RESULT_FROZEN) {
        session_emit(session, EVENT_EXCITED, -1, "the rig is moving, so learning goes on");
        // An interval that narrowed to fit the idle rig would be too narrow now.
        for (size_t o = 0; o < session->spec.layout.outputs; o++)
            session->watches[o].calibration = fmax(session->watches[o].calibration, 1);
    } else if (before == RESULT_WARMING_UP && session->state == RESULT_LEARNING) {
        session_emit(session, EVENT_READY, -1, "the first model is ready");
    }
}

struct evidence session_evidence(const struct session *session)
{
    static const char *const excuses[RESULT_STATE_COUNT] = {
        [RESULT_WARMING_UP] = "the model is still warming up",
        [RESULT_POORLY_EXCITED] = "the rig is idle: vary its inputs to test the model",
        [RESULT_RECOVERING] = "the model is being learnt again",
    };
    const struct validation_settings *validation = &session->spec.settings.validation;
    struct evidence evidence = {.channels = &session->spec.channels,
                                .lags = session_lags(session),
                                .kernel = session->kernel,
                                .predictor =
                                    session->estimator ? session->estimator->predictor : NULL,
                                .window = history_latest(&session->history, validation->window),
                                .horizon = validation->horizon,
                                .excuse = excuses[session->state]};
    // A short rest at the end of a test does not undo what the window shows.
    if (session->state == RESULT_POORLY_EXCITED && session->estimator && !session->warm_up &&
        session->excitation.quiet < evidence.window.count / 2)
        evidence.excuse = NULL;
    if (screen_find_suspect(&session->screen, STUCK_ROWS) >= 0)
        evidence.excuse = "an output is stuck far outside its range: check its sensor";
    return evidence;
}

static bool fails_plainly(const struct correlations *found)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->curves[i].worst_share > PLAIN_FAILURE)
            return true;
    return false;
}

// One window in a hundred fails by chance, so a change is announced when two in a row agree.
static void announce_verdict(struct session *session, size_t output,
                             const struct judgement *judgement)
{
    struct output_state *state = &session->outputs[output];
    double verdict = judgement->verdict;
    bool sure = verdict == state->proposed ||
                (verdict == VERDICT_ADEQUATE && state->announced == VERDICT_UNDECIDED) ||
                (verdict == VERDICT_INADEQUATE && fails_plainly(&judgement->correlations));
    state->proposed = verdict;
    if (!sure || verdict == state->announced)
        return;
    state->announced = verdict;
    session_emit(session, EVENT_VERDICT, (int)output, "the model is %s%s%s",
                 verdict == VERDICT_UNDECIDED ? "not proven" : verdict_names[judgement->verdict],
                 judgement->advice_count ? ": " : "",
                 judgement->advice_count ? judgement->advice[0] : "");
}

static void check_verdicts(struct session *session)
{
    struct evidence evidence = session_evidence(session);
    size_t window = session->spec.settings.validation.window;
    session->next_check =
        session->history.total + MAX(FIRST_CHECK, MIN(window, evidence.window.count));
    for (size_t o = 0; o < session->spec.layout.outputs; o++) {
        struct arena arena = {0};
        struct judgement judgement;
        if (verdict_judge(&judgement, &evidence, o, &arena)) {
            announce_verdict(session, o, &judgement);
            if (revises_lags(session) && !session->relearn.challenger &&
                revision_hear(&session->revision, &judgement, session->history.total))
                session->relearn.due = 0;
        }
        arena_free(&arena);
    }
}

void session_supervise(struct session *session)
{
    bool guarded = session->spec.settings.learner.guards;
    if (session->estimator && !session->frozen &&
        (session->estimator->broken || (guarded && errs_wildly(session))))
        recover(session);
    if (session->estimator && session->frozen)
        session->estimator->broken = false; // it was only this sample's prediction
    if (guarded && !session->frozen)
        relearn(session);
    session_update_state(session);
    session->counts.idle += session->state == RESULT_POORLY_EXCITED;
    if (session->history.total >= session->next_check)
        check_verdicts(session);
}
