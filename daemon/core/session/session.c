#include "daemon/core/session/session.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/core/online/alarms.h"
#include "daemon/core/online/learning.h"
#include "daemon/core/online/sampling.h"
#include "daemon/core/query/status.h"

enum { DIAGNOSIS_NS = 5000000 };
enum { WORTH_OFFLOADING = 64 }; // rows

static bool build(struct session *session)
{
    const struct spec *spec = &session->spec;
    struct arena *arena = &session->arena;
    size_t inputs = spec->layout.inputs, outputs = spec->layout.outputs;
    session_sampling_init(session);
    history_init(&session->history, lags_channels(&spec->limits.lags),
                 settings_kept_rows(&spec->settings), arena);
    screen_init(&session->screen, inputs, outputs, arena);
    session_monitor_init(session);
    struct model_policy policy = {
        spec->limits,         spec->settings.model.shape, spec->settings.learner,
        spec->settings.ahead, session->limits.parameters, spec->settings.seed,
        session->kernel,      spec->settings.decimate > 1};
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
        .held = session->reorder.held_count,
        .period_s = session_sample_period(session),
        .seq = session->seq,
        .samples = session->samples,
        .state = session->state,
        .parameters = session->parameters,
        .bytes = session->bytes,
        .sample_ns = 20 + step_ns / (double)settings->decimate,
        .samples_to_search = rows < UINT32_MAX ? rows * settings->decimate : UINT64_MAX,
        .search_ns = search_ns,
        .has_search = search && !search->done && !search->offloaded && !session->ensemble.frozen &&
                      search->record.count >= WORTH_OFFLOADING,
        .refit_every = settings->fit.every};
}

void session_push(struct session *session, const double *samples, size_t count,
                  struct session_sink *sink)
{
    session->sink = sink;
    session_take_samples(session, samples, count);
    session->sink = NULL;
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

void session_write_status(struct session *session, enum session_detail detail,
                          struct writer *writer)
{
    status_query(session, detail == SESSION_FULL, writer);
}
