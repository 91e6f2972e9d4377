// The Unix socket on which a member speaks narxd's protocol, with a thread for each client.
#pragma once

#include "clients/nats/roster.h"

struct gateway;

// Returns NULL on failure.
struct gateway *gateway_start(struct bus *bus, struct roster *roster, struct error *error);
// Call it once `program_is_stopping`.
void gateway_stop(struct gateway *gateway);
