// What one call on a core leaves behind, collected on any thread for the loop to take.
#pragma once

#include "daemon/service/state/event.h"

// A zeroed one is ready.
struct yield {
    struct session_sink sink;
    msgpack_sbuffer results;
    struct event_list events;
    struct session_facts facts; // afterwards
};

void yield_free(struct yield *yield);
// Empties it, and makes room for the results of `samples` more in a session with these facts.
bool yield_prepare(struct yield *yield, const struct session_facts *facts, size_t samples,
                   struct error *error);

void yield_push(struct yield *yield, struct session *core, const double *samples, size_t count);
bool yield_command(struct yield *yield, struct session *core, const struct session_verb *verb,
                   const msgpack_object *parameters, struct writer *reply, struct error *error);
