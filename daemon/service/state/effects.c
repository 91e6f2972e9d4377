#include "daemon/service/state/effects.h"

#include "daemon/service/state/service_state.h"

enum { MOST_EVENTS = 4096 };

static void collect(void *context, const struct session_event *source)
{
    struct event *event = event_new(source);
    if (event)
        event_list_add(context, event, MOST_EVENTS);
}

void yield_free(struct yield *yield)
{
    msgpack_sbuffer_destroy(&yield->results);
    event_list_clear(&yield->events);
}

bool yield_prepare(struct yield *yield, const struct session_facts *facts, size_t samples,
                   struct error *error)
{
    size_t numbers = (samples + facts->most_held) * layout_result_width(&facts->layout);
    event_list_clear(&yield->events);
    yield->sink = (struct session_sink){buffer_resize(&yield->results, numbers * sizeof(double)),
                                        .event = collect, .context = &yield->events};
    return yield->sink.results || error_no_memory(error);
}

void yield_push(struct yield *yield, struct session *core, const double *samples, size_t count)
{
    session_push(core, samples, count, &yield->sink);
    yield->facts = session_facts(core);
}

bool yield_command(struct yield *yield, struct session *core, const struct session_verb *verb,
                   const msgpack_object *parameters, struct writer *reply, struct error *error)
{
    bool ran = verb->run(core, parameters, &yield->sink, reply, error);
    yield->facts = session_facts(core);
    return ran;
}
