// Opening and deleting sessions, by request or from the configuration.
#pragma once

#include "daemon/service/workers/task.h"

// Checks the name and the limits, then lists and journals a new session and tells subscribers. It
// takes the caller's reference. The task, which has no session yet, is answered as `open` is.
void lifecycle_admit(struct task *task, struct hosted_session *hosted);

bool lifecycle_check_configured(const struct config *config, struct error *error);
// Opens the configured sessions that do not exist yet. On failure it opens none.
bool lifecycle_open_configured(struct service *service, struct error *error);
