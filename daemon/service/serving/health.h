// Whether the daemon is well.
#pragma once

#include "daemon/service/state/service_state.h"

// Call it every second. It tells the store's thread how much of the journal to keep, and reports
// what that has found wrong.
void health_check_store(struct service *service);
// Why the daemon is unhealthy, or NULL.
const char *health_trouble(const struct service *service);
