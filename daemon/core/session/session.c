// A session's life: opening, starting afresh, its size, and closing.
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/core/session/parts.h"

enum { SHORTEST_WARM_UP = 20, WARM_UP_PER_REGRESSOR = 3 };
enum { DIAGNOSIS_NS = 5000000 };
enum { WORTH_LENDING = 64 }; // rows
enum { RUN_OVERHEAD = 80 };  // doubles that a forecast under way takes beside its weights and state

static size_t kept_rows(const struct settings *settings)
{
    return MAX(settings->history, search_rows(&settings->learner));
}

static size_t session_bytes(const struct spec *spec, const struct lags *lags,
                            const struct model_shape *shape)
{
    const struct settings *settings = &spec->settings;
    size_t channels = lags->inputs + lags->outputs;
    size_t parameters = model_count_parameters(shape, lags_regressors(lags), lags->outputs);
    // A search holds its own copy of the rows, and a new model beside the one in use.
    size_t guards = settings->learner.guards;
    return sizeof(struct session) + spec->arena.bytes +
           history_bytes(lags_channels(lags),
                         kept_rows(settings) + search_rows(&settings->learner)) +
           decimator_bytes(channels, settings->decimate) +
           (1 + guards) * (estimator_bytes(&settings->learner, lags, shape) +
                           settings->ahead * (parameters + lags_regressors(lags) + RUN_OVERHEAD) *
                               sizeof(double)) +
           settings->reorder * channels * sizeof(double);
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

bool session_follow_ensemble(struct session *session)
{
    const struct ensemble *ensemble = &session->ensemble;
    const struct spec *spec = &session->spec;
    struct composite model = {0};
    struct lags before = session->lags;
    uint64_t response_time = 0;
    if (!ensemble_model(ensemble, &model))
        for (size_t o = model.count = 0; o < ensemble->outputs; o++)
            if (ensemble->standings[o].leader)
                model.parts[model.count++] = ensemble->standings[o].leader->predictor;
    session->revision = ensemble->revision;
    session->lags = model.count ? composite_lags(&model, ensemble->outputs) : spec->limits.lags;
    session->parameters =
        model.count ? composite_parameters(&model)
                    : model_count_parameters(&spec->settings.model.shape,
                                             lags_regressors(&session->lags), ensemble->outputs);
    session->span = lags_span(&session->lags);
    for (size_t i = 0; i < ensemble->count; i++)
        session->span = MAX(session->span, ensemble->candidates[i]->predictor->span);
    for (size_t o = 0; o < ensemble->outputs; o++)
        response_time = MAX(response_time, ensemble->standings[o].response_time);
    excitation_set_response_time(&session->excitation, response_time);
    session->bytes =
        MAX(session_bytes(spec, &spec->limits.lags, &spec->settings.model.shape),
            ensemble->bytes + history_bytes(session->history.stride - 1, session->history.kept));
    // The user's noise model is the lagged candidate's, and an observer stands in for it.
    for (size_t c = ensemble->inputs + ensemble->outputs; c < lags_channels(&session->lags); c++)
        session->lags.of[c].count = MAX(session->lags.of[c].count, spec->limits.lags.of[c].count);
    return !lags_equal(&before, &session->lags);
}

// With guards, the first model waits for samples to be scaled to.
static bool install_first_model(struct session *session)
{
    const struct spec *spec = &session->spec;
    if (spec->origin.count)
        return ensemble_adopt(&session->ensemble, &spec->origin, spec->origin_fitted);
    if (spec->settings.learner.guards) {
        ensemble_clear(&session->ensemble);
        return true;
    }
    struct predictor *random =
        predictor_create(&spec->limits.lags, &spec->settings.model.shape, session->kernel);
    if (random)
        random->model.family->start(&random->model, &(struct random){spec->settings.seed},
                                    random->weights);
    bool installed =
        random && ensemble_adopt(&session->ensemble, &(struct composite){1, {random}}, false);
    predictor_free(random);
    return installed;
}

bool session_restart_model(struct session *session)
{
    const struct spec *spec = &session->spec;
    if (!install_first_model(session))
        return false;
    session_follow_ensemble(session);
    session->warm_up =
        spec->origin_fitted
            ? 0
            : MAX(SHORTEST_WARM_UP, WARM_UP_PER_REGRESSOR * lags_regressors(&spec->limits.lags));
    return true;
}

// A fitted model has learnt from the whole range of its record.
static void recall_record(struct session *session, const struct fitted_record *record)
{
    for (size_t c = 0; c < session->screen.inputs + session->screen.outputs; c++) {
        struct channel_screen *channel = &session->screen.channels[c];
        channel->low = channel->learnt_low = record->low[c];
        channel->high = channel->learnt_high = record->high[c];
        session->scaled_widths[c] = screen_width(channel);
    }
    for (size_t o = 0; o < session->screen.outputs; o++)
        session->outputs[o].variance = record->noise[o] * record->noise[o];
}

bool session_start_afresh(struct session *session)
{
    size_t held = session->history.used;
    history_clear(&session->history);
    if (!session_restart_model(session)) {
        session->history.used = held;
        return false;
    }
    monitor_restart(&session->monitor,
                    session->spec.settings.alarms.automatic ? MONITOR_AUTOMATIC : MONITOR_OFF);
    screen_reset(&session->screen);
    excitation_reset(&session->excitation, &session->screen);
    for (size_t o = 0; o < session->spec.layout.outputs; o++)
        session->outputs[o] = (struct output_state){watch_start(), .variance = NAN};
    for (size_t c = 0; c < session->screen.inputs + session->screen.outputs; c++)
        session->scaled_widths[c] = 0;
    if (session->spec.origin.record)
        recall_record(session, session->spec.origin.record);
    session->ensemble.frozen = session->recovering = false;
    session->next_check = session->rest_rows = 0;
    session->state = session->warm_up ? RESULT_WARMING_UP : RESULT_LEARNING;
    return true;
}

static bool build(struct session *session)
{
    const struct spec *spec = &session->spec;
    struct arena *arena = &session->arena;
    size_t inputs = spec->layout.inputs, outputs = spec->layout.outputs;
    session_intake_init(session);
    history_init(&session->history, lags_channels(&spec->limits.lags), kept_rows(&spec->settings),
                 arena);
    screen_init(&session->screen, inputs, outputs, arena);
    session_monitor_init(session);
    struct model_policy policy = {
        spec->limits,         spec->settings.model.shape, spec->settings.learner,
        spec->settings.ahead, session->limits.parameters, spec->settings.seed,
        session->kernel};
    session->excitation.channels =
        arena_take(arena, inputs + outputs, sizeof(struct channel_motion));
    session->scaled_widths = arena_doubles(arena, inputs + outputs);
    session->outputs = arena_take(arena, outputs, sizeof *session->outputs);
    session->listed_verdicts = arena_take(arena, outputs, sizeof *session->listed_verdicts);
    return !arena->failed && ensemble_init(&session->ensemble, &policy, &session->history) &&
           session_start_afresh(session);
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
        session_check_bytes(session, &spec->limits.lags, &spec->settings.model.shape, error) &&
        (build(session) || error_no_memory(error)))
        return session;
    session_free(session);
    return NULL;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    monitor_free(&session->monitor);
    ensemble_free(&session->ensemble);
    arena_free(&session->arena);
    spec_free(&session->spec);
    free(session);
}

static double sample_period(const struct session *session)
{
    const struct settings *settings = &session->spec.settings;
    const struct fitted_record *record = session->spec.origin.record;
    double period =
        settings->period > 0 || !*settings->time ? settings->period : session->order.step;
    return period > 0 || !record ? period : record->period / (double)settings->decimate;
}

double session_result_period(const struct session *session)
{
    return sample_period(session) * (double)session->spec.settings.decimate;
}

struct session_facts session_facts(const struct session *session)
{
    const struct spec *spec = &session->spec;
    const struct settings *settings = &spec->settings;
    const struct search *search = session->ensemble.search;
    double step_ns = session->ensemble.step_ns, search_ns = 0;
    uint64_t rows = ensemble_rows_to_search(&session->ensemble, &search_ns);
    uint64_t to_check = monitor_rows_to_check(&session->monitor);
    search_ns = to_check < rows ? DIAGNOSIS_NS : search_ns;
    rows = MIN(rows, to_check);
    return (struct session_facts){
        .layout = spec->layout,
        .names = spec->fields,
        .most_held = spec->layout.stamped * (settings->reorder + 1) + (settings->decimate > 1),
        .held = session->order.held_count,
        .period_s = sample_period(session),
        .seq = session->seq,
        .samples = session->samples,
        .state = session->state,
        .parameters = session->parameters,
        .bytes = session->bytes,
        .sample_ns = 20 + step_ns / (double)settings->decimate,
        .samples_to_search = rows < UINT32_MAX ? rows * settings->decimate : UINT64_MAX,
        .search_ns = search_ns,
        .has_search = search && !search->done && !search->lent && !session->ensemble.frozen &&
                      search->record.count >= WORTH_LENDING,
        .refit_every = settings->fit.every};
}

bool session_need_model(const struct session *session, struct error *error)
{
    return (ensemble_is_ready(&session->ensemble) && !session->warm_up) ||
           error_set(error, ERROR_NOT_READY, "there is no model yet; send more samples first");
}

bool session_need_whole_model(const struct session *session, struct composite *model,
                              struct error *error)
{
    return session_need_model(session, error) &&
           (ensemble_model(&session->ensemble, model) ||
            error_set(error, ERROR_NOT_READY,
                      "there is no model of %s yet; send samples of it first",
                      session->spec.channels.names[session->spec.layout.inputs + model->count]));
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
