// Tokens: where they come from, and what presenting one grants.
#pragma once

#include "daemon/service/state/service_state.h"

// Reads each token from its configured file, a systemd credential or the state directory, where a
// missing one is made. With none of these, `tokens` keeps the one that it has, or gets a new one.
bool access_load(const struct config *config, struct tokens *tokens, struct error *error);
// Clients that presented a token which is no longer valid lose their access and their feeds.
void access_install(struct service *service, const struct tokens *tokens);
