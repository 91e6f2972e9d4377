// A request's parameters, from its query string and its body.
#pragma once

#include "daemon/net/http/exchange.h"

// Fills in `parameters`, then runs `next`. On failure it sets the error and resumes the connection.
void parameters_read(struct exchange *exchange, exchange_step *next);

// Takes one out of the map. The value is nil if it was not there.
msgpack_object parameters_take(struct exchange *exchange, const char *key);
// Adds or replaces one. There is room for two more than the client gave.
void parameters_put(struct exchange *exchange, const char *key, msgpack_object value);
