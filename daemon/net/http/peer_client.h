// A connection as a client of the service: replies go to its exchange, and notices to its stream.
#pragma once

#include "daemon/net/http/peer.h"

// Gives the connection a new client, with no access. False if memory ran out.
bool peer_open_client(struct http_peer *peer);
