// What the loop and the store's thread tell each other every second: how much of the journal to
// keep, and what is wrong with the store.
#pragma once

#include "daemon/service/state/service_state.h"

void health_check_store(struct service *service);
