// A short way for pushes that follow one another on a connection. They are read with no tree, and a
// run of them with one sample each is journalled and published as one. Together these
// save over a third of the loop's work on each small push.
#pragma once

#include "daemon/service/state/client_state.h"

// As client_push_messages.
size_t push_pipeline(struct client *client, const char *bytes, size_t size);
