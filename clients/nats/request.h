// Answering a client's request for the whole cluster. Most go through the session's stream, so any
// member can be asked.
#pragma once

#include "clients/nats/roster.h"

enum { REQUEST_BYTES = 64 << 20 };

// Adds the result's entries to the open map `reply`. It may wait for a takeover.
bool request_answer(struct bus *bus, struct roster *roster, const char *method,
                    const msgpack_object *parameters, struct writer *reply, struct error *error);
