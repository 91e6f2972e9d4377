// What presenting a token grants.
#pragma once

#include "daemon/service/base/tokens.h"
#include "daemon/service/state/client_state.h"

// Clients that presented a token which is no longer valid lose their access and their feeds.
void access_install(struct service *service, const struct tokens *tokens);

// As client_present_token.
bool access_present_token(struct client *client, const char *token, size_t length);
