// Who may ask. Each check is false, with the exchange's error set and counted, if it refuses.
#pragma once

#include "daemon/net/http/exchange.h"

// Keeps other sites' pages out: a foreign Origin, or a foreign name that was pointed at us.
bool guard_site(struct exchange *exchange);
// Sets the access of the connection's client by the request's token.
bool guard_token(struct exchange *exchange);
