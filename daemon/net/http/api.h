// The protocol's requests as JSON: the service's own table answers them.
#pragma once

#include "daemon/net/http/exchange.h"

// Serves /api/METHOD.
void api_start(struct exchange *exchange);
