#include "daemon/core/online/supervise.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "daemon/core/online/alarms.h"
#include "daemon/core/online/events.h"
#include "daemon/core/online/learning.h"

// A model has diverged when its errors are this many times those of repeating the last value, and
// as large as the output's whole range.
static const double DIVERGED_RATIO = 10;
static const double ERROR_FADE = 1.0 / 16;
// A test this far past its limit needs no second look.
static const double PLAIN_FAILURE = 2;

// A range is noted each time it grows by the first factor. A leap by the second outdates the rows
// that came before.
static const double RANGE_GROWTH = 2.5, RANGE_LEAP = 8;

static const double PERIOD_TOLERANCE = 0.1; // as a logarithm

enum { FIRST_CHECK = 250, STUCK_ROWS = 20, ROWS_BEFORE_GROWTH = 64, IRREGULAR_SHARE = 5 };
// A long rest keeps only so many rows in the history, so that it does not push out the useful ones.
enum { KEPT_REST = 2048, DROPPED_REST = 1024 };

static bool has_diverged(struct session *session)
{
    const struct row_layout *layout = &session->spec.layout;
    const struct history *history = &session->history;
    bool diverged = false;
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
        diverged |= width > 0 && state->own_error > width * width &&
                    state->own_error > DIVERGED_RATIO * DIVERGED_RATIO * state->last_value_error;
    }
    return diverged;
}

static void recover(struct session *session)
{
    bool guarded = session->spec.settings.learner.guards;
    session->ensemble.rate_share /= 2;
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
    ensemble_clear(&session->ensemble);
    session->ensemble.schedule.age = history_count(&session->history) / 2;
    for (size_t o = 0; o < session->spec.layout.outputs; o++)
        session->outputs[o].own_error = 0;
}

static void announce_lags(struct session *session)
{
    const struct lags *lags = &session->lags;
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

static void follow_ranges(struct session *session)
{
    const struct screen *screen = &session->screen;
    struct ensemble *ensemble = &session->ensemble;
    bool has_moved = false;
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        has_moved |= session->scaled_widths[c] > 0;
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++) {
        double width = screen_width(&screen->channels[c]), scaled = session->scaled_widths[c];
        if (!(width > RANGE_GROWTH * scaled))
            continue;
        session->scaled_widths[c] = width;
        // A model that came from outside is older than the ranges, which are only finding their
        // size.
        if (ensemble->schedule.age > screen->seen && screen->seen < KEPT_REST)
            continue;
        if (!has_moved && !session->spec.origin.count && ensemble->schedule.age < FIRST_CHECK) {
            ensemble_clear(ensemble);
            ensemble_restart(ensemble, ROWS_BEFORE_GROWTH / 8);
        } else if (width > RANGE_LEAP * scaled &&
                   (c < screen->inputs || !screen->inputs ||
                    !ensemble->selections[c - screen->inputs].selected)) {
            ensemble_restart(ensemble, ROWS_BEFORE_GROWTH);
        }
    }
}

// False if the rig has been at rest for so long that its rows tell nothing new.
static bool trim_rest(struct session *session)
{
    session->rest_rows = MIN(session->rest_rows + 1, session->excitation.quiet);
    if (MIN(session->rest_rows, history_count(&session->history)) >= KEPT_REST + DROPPED_REST &&
        !session->ensemble.search) {
        history_remove(&session->history, DROPPED_REST, DROPPED_REST);
        session->rest_rows -= DROPPED_REST;
    }
    return session->excitation.quiet < KEPT_REST;
}

static void renew(struct session *session, bool moving)
{
    struct ensemble *ensemble = &session->ensemble;
    bool guarded = session->spec.settings.learner.guards, had_model = ensemble_is_ready(ensemble);
    if (session->plant_changed)
        ensemble_suspect_change(ensemble);
    session->plant_changed = false;
    if (guarded && !ensemble->frozen) {
        if (ensemble->schedule.age + 1 >= ensemble->schedule.due &&
            screen_scrub(&session->screen, &session->history) &&
            ensemble->schedule.age <= session->screen.seen && !session->spec.origin.count)
            ensemble_clear(ensemble);
        follow_ranges(session);
        had_model = ensemble_is_ready(ensemble);
    }
    ensemble_renew(ensemble, (!guarded || trim_rest(session)) && moving);
    if (had_model &&
        (!ensemble_is_ready(ensemble) || (guarded && !ensemble->frozen && has_diverged(session))))
        recover(session);
    if (session->revision == ensemble->revision)
        return;
    if (session_follow_ensemble(session) && ensemble_is_ready(ensemble) &&
        lag_limits_leave_choice(&session->spec.limits))
        announce_lags(session);
    if (session->recovering && ensemble_is_ready(ensemble)) {
        session_emit(session, EVENT_RECOVERED, -1,
                     "a new model has been learnt from the recent samples");
        session->recovering = false;
    }
}

static enum result_state present_state(const struct session *session)
{
    if (session->ensemble.frozen)
        return RESULT_FROZEN;
    if (session->recovering)
        return RESULT_RECOVERING;
    if (excitation_is_idle(&session->excitation))
        return RESULT_POORLY_EXCITED;
    return session->warm_up || !ensemble_is_ready(&session->ensemble) ? RESULT_WARMING_UP
                                                                      : RESULT_LEARNING;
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
            session->outputs[o].residuals.calibration =
                fmax(session->outputs[o].residuals.calibration, 1);
    } else if (before == RESULT_WARMING_UP && session->state == RESULT_LEARNING) {
        session_emit(session, EVENT_READY, -1, "the first model is ready");
    }
}

struct evidence session_evidence(const struct session *session, struct sensor_health *health)
{
    static const char *const obstacles[RESULT_STATE_COUNT] = {
        [RESULT_WARMING_UP] = "the model is still warming up",
        [RESULT_POORLY_EXCITED] = "the rig is idle: vary its inputs to test the model",
        [RESULT_RECOVERING] = "the model is being learnt again",
    };
    struct evidence evidence = {
        .channels = &session->spec.channels,
        .ensemble = &session->ensemble,
        .lags = &session->lags,
        .window = history_latest(&session->history, session->spec.settings.validation.window),
        .obstacle = obstacles[session->state],
        .dead = health->dead,
        .stuck = health->stuck};
    const struct settings *settings = &session->spec.settings;
    if (*settings->time && fabs(log(session->reorder.step / settings->period)) > PERIOD_TOLERANCE &&
        settings->period > 0 && session->reorder.step > 0)
        evidence.periods =
            (struct period_conflict){settings->time, settings->period, session->reorder.step};
    // A short rest at the end of a test does not undo what the window shows.
    if (session->state == RESULT_POORLY_EXCITED && ensemble_is_ready(&session->ensemble) &&
        !session->warm_up &&
        session->excitation.still < session->excitation.idle_after + evidence.window.count / 2)
        evidence.obstacle = NULL;
    // Jitter alone averages out, and so do lost samples. Both together are times with no period.
    if (MIN(session->counts.gaps, session->reorder.counts.uneven) >
        session->samples / IRREGULAR_SHARE)
        evidence.obstacle =
            "the samples are too unevenly spaced for a model to hold: log at a fixed "
            "period, or save the record in long form";
    for (size_t c = 0; c < session->screen.inputs + session->screen.outputs; c++) {
        const struct channel_screen *channel = &session->screen.channels[c];
        health->stuck[c] = !isnan(screen_suspect(channel, STUCK_ROWS)) ||
                           session->monitor.channels[c].sensor.fault == FAULT_STUCK_SENSOR;
        health->dead[c] = channel->absent >= MAX(STUCK_ROWS, evidence.window.count);
    }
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
    enum verdict verdict = judgement->verdict;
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
    struct sensor_health health;
    struct evidence evidence = session_evidence(session, &health);
    size_t window = session->spec.settings.validation.window;
    session->next_check =
        session->history.total + MAX(FIRST_CHECK, MIN(window, evidence.window.count));
    for (size_t o = 0; o < session->spec.layout.outputs; o++) {
        struct arena arena = {0};
        struct judgement judgement;
        if (verdict_judge(&judgement, &evidence, o, &arena)) {
            struct learnt_output learnt = session_learnt_output(session, o);
            announce_verdict(session, o, &judgement);
            monitor_review(&session->monitor, o, &learnt, judgement.verdict == VERDICT_ADEQUATE);
            // One window in a hundred fails a test by chance, so it takes two in a row.
            bool failed = judgement.fault > 0,
                 again = failed && session->ensemble.selections[o].fails_tests;
            session->ensemble.selections[o].fails_tests = failed;
            if (again || judgement.selected_lags || judgement.verdict == VERDICT_INADEQUATE)
                ensemble_request_search(&session->ensemble,
                                        judgement.lacks_lag ? &judgement.lacking : NULL);
        }
        arena_free(&arena);
    }
}

void session_supervise(struct session *session, bool moving)
{
    renew(session, moving);
    session_update_state(session);
    session->counts.idle += session->state == RESULT_POORLY_EXCITED;
    if (session->history.total >= session->next_check)
        check_verdicts(session);
}
