#include "daemon/core/session/source.h"

#include <string.h>

#include "daemon/core/session/parts.h"

static void *duplicate(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_take(arena, 1, size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

bool session_fit_source(const struct session *session, size_t rows, struct fit_source *source)
{
    const struct spec *spec = &session->spec;
    *source = (struct fit_source){.record = history_latest(&session->history, rows),
                                  .channels = spec->channels,
                                  .lags = spec->lags_auto ? *session_lags(session) : spec->lags,
                                  .lags_auto = spec->lags_auto,
                                  .shape = spec->settings.model.shape,
                                  .fit = spec->settings.fit,
                                  .learner = spec->settings.learner,
                                  .most_parameters = session->limits.parameters};
    struct record *record = &source->record;
    record->rows =
        duplicate(&source->arena, record->rows, record->count * record->stride * sizeof(double));
    size_t channels = spec->layout.inputs + spec->layout.outputs;
    const char **names = arena_take(&source->arena, channels, sizeof *names);
    for (size_t c = 0; names && c < channels; c++)
        names[c] = duplicate(&source->arena, spec->channels.names[c], CHANNEL_NAME_SIZE);
    source->channels.names = names;
    if (session->estimator)
        source->current = predictor_copy(session->estimator->predictor);
    if (spec->origin)
        source->origin = predictor_copy(spec->origin);
    return !source->arena.failed && (source->origin || !spec->origin) &&
           (source->current || !session->estimator);
}

void fit_source_free(struct fit_source *source)
{
    predictor_free(source->current);
    predictor_free(source->origin);
    arena_free(&source->arena);
}
