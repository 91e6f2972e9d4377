// A session's life: opening, starting afresh, its size, and closing.
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/core/session/parts.h"

enum { SHORTEST_WARM_UP = 20, WARM_UP_PER_REGRESSOR = 3 };

static size_t session_bytes(const struct spec *spec, const struct lags *lags,
                            const struct model_shape *shape)
{
    const struct settings *settings = &spec->settings;
    size_t channels = lags->inputs + lags->outputs;
    size_t parameters = model_count_parameters(shape, lags_regressors(lags), lags->outputs);
    size_t estimators = settings->learner.guards ? 2 : 1;
    return sizeof(struct session) + spec->arena.bytes +
           history_bytes(lags_channels(lags), settings->history) +
           decimator_bytes(channels, settings->decimate) +
           estimators * estimator_bytes(&settings->learner, lags, shape) +
           (settings->ahead * (parameters + lags_channels(lags)) + settings->reorder * channels) *
               sizeof(double);
}

bool session_check_bytes(const struct session *session, const struct lags *lags,
                         const struct model_shape *shape, struct error *error)
{
    size_t bytes = session_bytes(&session->spec, lags, shape);
    return bytes <= session->limits.bytes ||
           error_set(error, ERROR_LIMIT,
                     "the session needs %.1f MB, and limits.memory leaves %.1f MB; use a smaller "
                     "model or history, or raise the limit",
                     (double)bytes / 1e6, (double)session->limits.bytes / 1e6);
}

static void measure_model(struct session *session)
{
    const struct settings *settings = &session->spec.settings;
    const struct lags *lags = session_lags(session);
    const struct model_shape *shape = session_shape(session);
    session->parameters = model_count_parameters(shape, lags_regressors(lags), lags->outputs);
    session->bytes = session_bytes(&session->spec, lags, shape);
    session->step_ns = estimator_step_ns(&settings->learner, session->parameters, lags->outputs) +
                       (double)(settings->ahead * (50 + session->parameters));
}

bool session_install(struct session *session, struct estimator *estimator)
{
    struct ahead ahead = {0};
    if (estimator && !ahead_init(&ahead, session->spec.settings.ahead, estimator->predictor,
                                 session->history.stride)) {
        estimator_free(estimator);
        return false;
    }
    estimator_free(session->estimator);
    arena_free(&session->ahead.arena);
    session->estimator = estimator;
    session->ahead = ahead;
    measure_model(session);
    for (size_t o = 0; o < session->spec.layout.outputs; o++)
        session->outputs[o].own_error = 0;
    return true;
}

static struct predictor *first_predictor(const struct session *session)
{
    const struct spec *spec = &session->spec;
    if (spec->origin)
        return predictor_copy(spec->origin);
    struct predictor *predictor =
        predictor_create(&spec->lags, &spec->settings.model.shape, session->kernel);
    if (predictor)
        predictor->model.family->start(&predictor->model, &(struct random){spec->settings.seed},
                                       predictor->weights);
    return predictor;
}

bool session_restart_model(struct session *session)
{
    const struct spec *spec = &session->spec;
    struct estimator *estimator = NULL;
    // With guards, the first model waits for samples to be scaled to.
    if (spec->origin || !spec->settings.learner.guards) {
        estimator = estimator_create(first_predictor(session), &spec->settings.learner);
        if (!estimator)
            return false;
        estimator_configure(estimator, session->relearn.rate_share);
        if (spec->origin_fitted)
            estimator_settle(estimator, &(struct record){0});
    }
    if (!session_install(session, estimator))
        return false;
    (spec->origin_fitted ? relearn_rest : relearn_restart)(&session->relearn);
    session->fitted = spec->origin_fitted;
    session->warm_up =
        spec->origin_fitted
            ? 0
            : MAX(SHORTEST_WARM_UP, WARM_UP_PER_REGRESSOR * lags_regressors(&spec->lags));
    return true;
}

bool session_start_afresh(struct session *session)
{
    if (!session_restart_model(session))
        return false;
    history_clear(&session->history);
    revision_reset(&session->revision);
    screen_reset(&session->screen);
    excitation_reset(&session->excitation, &session->screen);
    predictor_free(session->reference);
    session->reference = NULL;
    for (size_t o = 0; o < session->spec.layout.outputs; o++) {
        session->watches[o] = watch_start();
        session->outputs[o] = (struct output_state){.variance = NAN};
    }
    session->relearn.knows_more = session->fitted;
    session->frozen = session->recovering = false;
    session->next_check = 0;
    session->state = session->warm_up ? RESULT_WARMING_UP : RESULT_LEARNING;
    return true;
}

static bool build(struct session *session)
{
    const struct spec *spec = &session->spec;
    struct arena *arena = &session->arena;
    size_t inputs = spec->layout.inputs, outputs = spec->layout.outputs;
    session_intake_init(session);
    history_init(&session->history, lags_channels(&spec->lags), spec->settings.history, arena);
    screen_init(&session->screen, inputs, outputs, arena);
    relearn_init(&session->relearn, spec, session->kernel, arena);
    revision_init(&session->revision, spec, session->limits.parameters, arena);
    session->excitation.channels =
        arena_take(arena, inputs + outputs, sizeof(struct channel_motion));
    session->watches = arena_take(arena, outputs, sizeof *session->watches);
    session->outputs = arena_take(arena, outputs, sizeof *session->outputs);
    session->listed_verdicts = arena_take(arena, outputs, sizeof *session->listed_verdicts);
    return !arena->failed && session_start_afresh(session);
}

struct session *session_open(const msgpack_object *settings, const struct session_limits *limits,
                             struct error *error)
{
    struct session *session = calloc(1, sizeof *session);
    if (!session) {
        (void)error_no_memory(error);
        return NULL;
    }
    struct spec *spec = &session->spec;
    session->kernel = kernel_select();
    session->limits = *limits;
    if (spec_read(spec, settings, limits->parameters, session->kernel, error) &&
        session_check_bytes(session, &spec->lags, &spec->settings.model.shape, error) &&
        (build(session) || error_no_memory(error)))
        return session;
    session_free(session);
    return NULL;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    estimator_free(session->estimator);
    estimator_free(session->relearn.challenger);
    predictor_free(session->reference);
    arena_free(&session->ahead.arena);
    arena_free(&session->arena);
    spec_free(&session->spec);
    free(session);
}

static double sample_period(const struct session *session)
{
    const struct settings *settings = &session->spec.settings;
    return settings->period > 0 || !*settings->time ? settings->period : session->order.step;
}

double session_result_period(const struct session *session)
{
    return sample_period(session) * (double)session->spec.settings.decimate;
}

struct session_facts session_facts(const struct session *session)
{
    const struct spec *spec = &session->spec;
    const struct settings *settings = &spec->settings;
    double step_ns = session->step_ns;
    if (session->relearn.challenger || !session->estimator)
        step_ns += relearn_step_ns(&session->relearn, step_ns);
    return (struct session_facts){.layout = spec->layout,
                                  .names = spec->fields,
                                  .most_held = spec->layout.stamped * (settings->reorder + 1) +
                                               (settings->decimate > 1),
                                  .held = session->order.held_count,
                                  .period_s = sample_period(session),
                                  .seq = session->seq,
                                  .samples = session->samples,
                                  .state = session->state,
                                  .parameters = session->parameters,
                                  .bytes = session->bytes,
                                  .sample_ns = 20 + step_ns / (double)settings->decimate,
                                  .refit_every = settings->fit.every};
}

bool session_need_model(const struct session *session, struct error *error)
{
    return (session->estimator && !session->warm_up) ||
           error_set(error, ERROR_NOT_READY, "there is no model yet; send more samples first");
}

void session_skip_to(struct session *session, uint64_t seq)
{
    session->seq = MAX(session->seq, seq);
}

void session_write_settings(const struct session *session, const char *key, struct writer *writer)
{
    spec_write(&session->spec, key, writer);
}

void session_write_layout(const struct session *session, struct writer *writer)
{
    spec_write_layout(&session->spec, writer);
}
