// What each path serves, and the taking of a request's body.
#pragma once

#include "daemon/net/http/exchange.h"

// The steps of a request, in order. False means that the connection must close.
bool route_headers(struct http_peer *peer, const char *method, const char *path);
void route_body(struct exchange *exchange, const char *bytes, size_t size);
// Comes again after each suspension.
bool route_request(struct exchange *exchange);
