// Pushing samples so that each counts once, also across a lost connection.
#pragma once

#include "clients/c/session_state.h"

enum { PUSH_BYTES = 64 << 10, PUSHES_IN_FLIGHT = 64 };

// An empty push makes us the writer. Its reply tells how many of our samples the daemon has.
const msgpack_object *push_claim(struct narx_session *session);
// Sends what is unsent, and waits until no more than `in_flight` pushes are unanswered.
bool push_unsent(struct narx_session *session, size_t in_flight);
// On a new connection, fetches the results that were lost and sends what the daemon lacks.
bool push_resume_all(struct narx *narx);
