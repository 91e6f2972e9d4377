// Moving messages over the socket, and passing those that arrive to their session or subscription.
//
// A function that fails because the connection broke leaves `descriptor` at -1. Only connect_again
// makes it again.
#pragma once

#include "clients/c/handle.h"

// A push's id is its session's number with this bit set.
#define LINK_PUSH_ID 0x80000000U

void link_close(struct narx *narx);
// Sends `output`, and meanwhile handles what arrives.
bool link_send(struct narx *narx);

enum link_outcome { LINK_FAILED, LINK_NOTHING, LINK_MESSAGE };
enum { LINK_FOR_EVER = -1 };

// Waits for one message. A notification is left for the caller, and so is the reply to a request.
enum link_outcome link_receive(struct narx *narx, int timeout_ms, struct wire_message *message);
// The same, with notifications queued.
enum link_outcome link_serve(struct narx *narx, int timeout_ms);

// Starts a request with its map open, and `session` in it unless that is NULL.
struct writer *link_begin(struct narx *narx, const char *method, const char *session);
// Ends it and waits for the reply.
const msgpack_object *link_call(struct narx *narx);
