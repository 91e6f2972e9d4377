// The protocol's requests as JSON: the service's own table answers them.
#pragma once

#include "daemon/net/http/exchange.h"

// Gives the connection a new client, with no access. False if memory ran out.
bool peer_open_client(struct http_peer *peer);

// Serves /api/METHOD.
void api_start(struct exchange *exchange);
// Makes the exchange's request with its parameters. Its `render` gets the reply.
void ask_service(struct exchange *exchange);
// For `render`. The tree lives in `tree`, which the caller destroys. NULL sets the error.
const msgpack_object *ask_reply(struct exchange *exchange, msgpack_unpacked *tree);
