#include "daemon/service/state/effects.h"

#include "daemon/store/buffer.h"

enum { MOST_EVENTS = 4096 };

static void collect(void *context, const struct session_event *source)
{
    struct event *event = event_new(source);
    if (event)
        event_list_add(context, event, MOST_EVENTS);
}

void effects_free(struct effects *effects)
{
    msgpack_sbuffer_destroy(&effects->results);
    event_list_clear(&effects->events);
}

bool effects_prepare(struct effects *effects, const struct session_facts *facts, size_t samples,
                     struct error *error)
{
    size_t numbers = (samples + facts->most_held) * layout_result_width(&facts->layout);
    event_list_clear(&effects->events);
    effects->sink =
        (struct session_sink){buffer_resize(&effects->results, numbers * sizeof(double)),
                              .event = collect, .context = &effects->events};
    return effects->sink.results || error_no_memory(error);
}

void effects_of_push(struct effects *effects, struct session *core, const double *samples,
                     size_t count)
{
    session_push(core, samples, count, &effects->sink);
    effects->facts = session_facts(core);
}

bool effects_of_command(struct effects *effects, struct session *core,
                        const struct session_command *command, const msgpack_object *parameters,
                        struct writer *reply, struct error *error)
{
    bool ran = command->run(core, parameters, &effects->sink, reply, error);
    effects->facts = session_facts(core);
    return ran;
}
