// What the loop and the store's thread tell each other every second: how much history to keep, and
// what is wrong with the store.
#pragma once

#include "daemon/service/state/service_state.h"

void upkeep_run(struct service *service);
