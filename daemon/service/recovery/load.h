// Bringing the stored sessions back at the start.
//
// Snapshots are loaded before any client is served. After a crash the entries since are replayed on
// workers, and only the requests for a session that is still replaying wait for it.
#pragma once

#include "daemon/service/state/service_state.h"

// A session that cannot be loaded is kept as unavailable. This fails only if the store as a whole
// does.
bool load_sessions(struct service *service, struct error *error);
