#include "daemon/core/session/source.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/online/sampling.h"

static void *duplicate(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_take(arena, 1, size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

bool session_fit_source(const struct session *session, size_t rows, struct fit_source *source)
{
    const struct spec *spec = &session->spec;
    *source = (struct fit_source){
        .record = history_latest(&session->history, MIN(rows, spec->settings.history)),
        .channels = spec->channels,
        .limits = spec->limits,
        .shape = spec->settings.model.shape,
        .fit = spec->settings.fit,
        .learner = spec->settings.learner,
        .most_parameters = session->limits.parameters,
        .period = session_result_period(session)};
    struct record *record = &source->record;
    record->rows =
        duplicate(&source->arena, record->rows, record->count * record->stride * sizeof(double));
    size_t channels = spec->layout.inputs + spec->layout.outputs;
    const char **names = arena_take(&source->arena, channels, sizeof *names);
    for (size_t c = 0; names && c < channels; c++)
        names[c] = duplicate(&source->arena, spec->channels.names[c], CHANNEL_NAME_SIZE);
    source->channels.names = names;
    struct composite current;
    return !source->arena.failed && composite_copy(&source->origin, &spec->origin) &&
           (!ensemble_model(&session->ensemble, &current) ||
            composite_copy(&source->current, &current));
}

void fit_source_free(struct fit_source *source)
{
    composite_free(&source->current);
    composite_free(&source->origin);
    arena_free(&source->arena);
}
