// The snapshot's one model becomes the only candidate, with its covariance. Its state is read from
// the history. A challenger under way, and the running figures of rules that no longer exist, are
// left behind.
#include "daemon/core/session/format_1.h"

#include <sys/param.h>

#include "daemon/core/online/learning.h"

// Format 1 packed structs as doubles. These are their sizes, and the places of what is kept.
enum { SCREEN_DOUBLES = 14, RESIDUAL_DOUBLES = 8, OUTPUT_DOUBLES = 10, MOTION_DOUBLES = 3 };

static const double *unpack(const struct archive *archive, const char *key, size_t count,
                            struct arena *arena)
{
    double *numbers = arena_doubles(arena, count);
    if (numbers)
        archive_doubles(archive, key, numbers, count);
    else
        archive_out_of_memory(archive);
    return archive_failed(archive) ? NULL : numbers;
}

static void load_channels(struct session *session, const struct archive *archive,
                          struct arena *arena)
{
    struct screen *screen = &session->screen;
    size_t count = screen->inputs + screen->outputs;
    struct archive nested = archive_enter(archive, "screen");
    const double *ranges = unpack(&nested, "channels", count * SCREEN_DOUBLES, arena);
    const double *motion = unpack(archive, "channels", count * MOTION_DOUBLES, arena);
    for (size_t c = 0; ranges && motion && c < count;
         c++, ranges += SCREEN_DOUBLES, motion += MOTION_DOUBLES) {
        screen->channels[c] =
            (struct channel_screen){ranges[0], ranges[1], ranges[2],
                                    ranges[3], ranges[4], .suspects = screen->channels[c].suspects};
        session->excitation.channels[c] = (struct channel_motion){
            .mean = motion[0], .variance = motion[1], .error = motion[1], .anchor = motion[0]};
        session->scaled_widths[c] = screen_width(&screen->channels[c]);
    }
    ARCHIVE(&nested, screen, seen);
    ARCHIVE(&nested, screen, outside);
    ARCHIVE(&nested, screen, spikes);
    ARCHIVE(archive, &session->excitation, quiet);
    session->excitation.still = session->excitation.quiet;
}

static enum verdict verdict_from(double number)
{
    return number == VERDICT_ADEQUATE     ? VERDICT_ADEQUATE
           : number == VERDICT_INADEQUATE ? VERDICT_INADEQUATE
                                          : VERDICT_UNDECIDED;
}

static void load_outputs(struct session *session, const struct archive *archive,
                         struct arena *arena)
{
    size_t count = session->spec.layout.outputs;
    const double *residuals = unpack(archive, "watches", count * RESIDUAL_DOUBLES, arena);
    const double *own = unpack(archive, "outputs", count * OUTPUT_DOUBLES, arena);
    const double *quiet_until = unpack(archive, "quiet_until", EVENT_SPIKE + 1, arena);
    for (size_t o = 0; residuals && own && o < count;
         o++, residuals += RESIDUAL_DOUBLES, own += OUTPUT_DOUBLES)
        session->outputs[o] = (struct output_state){
            {residuals[0], residuals[1], residuals[2], residuals[5], residuals[6], residuals[7]},
            own[0],
            verdict_from(own[1]),
            verdict_from(own[2]),
            own[3],
            own[4]};
    for (size_t kind = 0; quiet_until && kind <= EVENT_SPIKE; kind++)
        session->quiet_until[kind] = quiet_until[kind];
}

static void recall_state(struct candidate *candidate, const struct history *history)
{
    struct predictor *predictor = candidate->predictor;
    struct record rows = history_latest(history, predictor->span);
    double predicted[CHANNEL_LIMIT];
    for (size_t t = 0; t < rows.count; t++) {
        const double *measured = predictor_outputs(predictor, record_row(&rows, t));
        for (size_t o = 0; o < predictor->lags.outputs; o++)
            predicted[o] = measured[o] - measured[predictor->lags.outputs + o];
        state_advance(&candidate->estimator->state, predictor, predicted, measured, false);
    }
    rows = history_latest(history, SIZE_MAX);
    candidate_bound(candidate, &rows);
}

// NULL if there is none, or on failure.
static struct predictor *load_predictor(struct session *session, const struct archive *nested)
{
    struct document_context context = session_document_context(session);
    struct predictor *predictor = nested->map ? document_archive(NULL, &context, nested) : NULL;
    if (predictor &&
        session_check_bytes(session, &predictor->lags, &predictor->model.shape, nested->error))
        archive_require(nested, "model",
                        predictor->lags.outputs == session->spec.layout.outputs &&
                            !predictor->lags.filters && !predictor->observer.order);
    if (!archive_failed(nested))
        return predictor;
    predictor_free(predictor);
    return NULL;
}

static void load_selected(struct session *session, const struct archive *archive)
{
    struct ensemble *ensemble = &session->ensemble;
    struct archive nested = archive_enter(archive, "estimator");
    struct predictor *predictor = load_predictor(session, &nested);
    if (!predictor)
        return;
    struct candidate *candidate =
        candidate_create(CANDIDATE_LAGGED, estimator_create(predictor, &ensemble->policy.learner),
                         ensemble->policy.ahead_steps);
    if (!ensemble_add(ensemble, candidate)) {
        archive_out_of_memory(archive);
        return;
    }
    estimator_archive(candidate->estimator, &nested);
    recall_state(candidate, &session->history);
    for (size_t o = 0; o < ensemble->outputs; o++) {
        ensemble->selections[o].selected = candidate;
        candidate->losses[o * LOSSES] = fmax(0, session->outputs[o].variance);
    }
}

// Its limits come from the rows that are held.
static void load_reference(struct session *session, const struct archive *archive)
{
    struct archive nested = archive_enter(archive, "reference");
    struct predictor *predictor = load_predictor(session, &nested);
    for (size_t o = 0; predictor && o < session->spec.layout.outputs; o++) {
        session->monitor.mode = MONITOR_PINNED;
        if (!monitor_pin(&session->monitor, o, &(struct learnt_output){predictor}))
            archive_out_of_memory(archive);
        archive_count(archive, "reference_seq", &session->monitor.watched[o].since);
    }
    predictor_free(predictor);
}

void session_load_format_1(struct session *session, const struct archive *archive)
{
    struct ensemble *ensemble = &session->ensemble;
    struct arena arena = {0};
    load_channels(session, archive, &arena);
    load_outputs(session, archive, &arena);
    arena_free(&arena);
    ensemble_clear(ensemble);
    struct archive relearn = archive_enter(archive, "relearn");
    ARCHIVE(&relearn, ensemble, rate_share);
    ARCHIVE(archive, ensemble, frozen);
    load_selected(session, archive);
    load_reference(session, archive);
    // The first search comes soon, since it may well find a better model.
    ensemble->schedule.age = history_count(&session->history);
    // Format 1 left the rows of a frozen session unmarked.
    for (size_t back = 0; ensemble->frozen && back < history_count(&session->history); back++)
        if (!row_is_gap(history_back(&session->history, back), session->history.stride))
            history_back(&session->history, back)[session->history.stride - 1] = 1;
}
