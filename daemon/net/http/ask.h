// Passing an exchange's request to the service, and its reply to `render`.
#pragma once

#include "daemon/net/http/exchange.h"

// Makes the exchange's request with its parameters. Its `render` gets the reply.
void ask_service(struct exchange *exchange);
// Renders the reply, if it has come and the client is not congested.
void ask_settle(struct exchange *exchange);
// For `render`. The tree lives in `tree`, which the caller destroys. NULL sets the error.
const msgpack_object *ask_reply(struct exchange *exchange, msgpack_unpacked *tree);
