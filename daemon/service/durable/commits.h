// Opening and closing the store, and acting on each commit that it finishes or fails.
#pragma once

#include "daemon/service/state/service_state.h"

// Its handles are closed with the service's.
bool commits_open(struct service *service, struct error *error);
// Takes the last snapshots, and runs the loop until they are written.
bool commits_close(struct service *service);
