// Which RPC connections are let in, and how long they may stay.
#pragma once

#include "daemon/net/rpc/connection.h"

// Each takes the socket, and closes it on failure.
void connections_accept(struct connections *connections, struct service *service,
                        uv_stream_t *listener);
// For a private daemon's parent. The loop stops when this connection ends.
bool connection_adopt(struct connections *connections, struct service *service, int descriptor,
                      struct error *error);

// Closes those that have been idle, half-sent or without a token for too long.
void connections_expire(struct connections *connections);
void connections_close(struct connections *connections);
