// Drives a session from a script: a list of steps, each a map with one entry.
//
//     - plant: 200             that many samples of a simulated plant
//     - sample: [1, .nan]      one sample as given
//     - COMMAND: {PARAMETERS}  any command; a bare `adopt` adopts the session's own model
#pragma once

#include "daemon/core/session/session.h"
#include "proto/value/value.h"

// Small, so that a run takes milliseconds.
extern const struct session_limits SCRIPT_LIMITS;

// Adds every result, reply and event, and then the status, to `log`.
void script_run(struct session *session, const msgpack_object *steps, struct writer *log);
