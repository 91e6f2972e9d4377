#include "daemon/core/online/learning.h"

#include <math.h>
#include <sys/param.h>

enum { SHORTEST_WARM_UP = 20, WARM_UP_PER_REGRESSOR = 3 };
enum { RUN_OVERHEAD = 80 }; // doubles that a forecast under way takes beside its weights and state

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
                         settings_kept_rows(settings) + search_rows(&settings->learner)) +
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
            if (ensemble->selections[o].selected)
                model.parts[model.count++] = ensemble->selections[o].selected->predictor;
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
        response_time = MAX(response_time, ensemble->selections[o].response_time);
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
        session->outputs[o] = (struct output_state){residuals_start(), .variance = NAN};
    for (size_t c = 0; c < session->screen.inputs + session->screen.outputs; c++)
        session->scaled_widths[c] = 0;
    if (session->spec.origin.record)
        recall_record(session, session->spec.origin.record);
    session->ensemble.frozen = session->recovering = false;
    session->next_check = session->rest_rows = 0;
    session->state = session->warm_up ? RESULT_WARMING_UP : RESULT_LEARNING;
    return true;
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
