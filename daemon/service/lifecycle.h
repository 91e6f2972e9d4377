// Opening and deleting sessions, by request or from the configuration.
#pragma once

#include "daemon/service/request.h"

// Checks the limits, then lists and journals a new session and tells subscribers. It takes the
// caller's reference, even if it fails.
bool lifecycle_admit(struct service *service, struct hosted *hosted, struct error *error);
// Has the call answered as `open` is, once the session is on disk.
bool lifecycle_answer(struct call *call, struct hosted *hosted, bool created);

// Opens the configured sessions that do not exist yet. On failure it opens none.
bool lifecycle_open_configured(struct service *service, struct error *error);
