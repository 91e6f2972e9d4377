// The results, events and facts that a push or a command leaves, collected on any thread for the
// loop to publish.
#pragma once

#include "daemon/service/state/event.h"

// A zeroed one is ready.
struct effects {
    struct session_sink sink;
    msgpack_sbuffer results;
    struct event_list events;
    struct session_facts facts; // afterwards
};

void effects_free(struct effects *effects);
// Empties it, and makes room for the results of `samples` more in a session with these facts.
bool effects_prepare(struct effects *effects, const struct session_facts *facts, size_t samples,
                     struct error *error);

void effects_of_push(struct effects *effects, struct session *core, const double *samples,
                     size_t count);
bool effects_of_command(struct effects *effects, struct session *core,
                        const struct session_command *command, const msgpack_object *parameters,
                        struct writer *reply, struct error *error);
