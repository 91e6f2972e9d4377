// Bringing the stored sessions back at the start.
//
// Snapshots are loaded before any client is served. After a crash the entries since are replayed on
// workers, and only the requests for a session that is still replaying wait for it.
#pragma once

#include "daemon/service/state/service_state.h"

// A session that cannot be loaded is unavailable. It fails only if the store as a whole does.
bool recovery_load(struct service *service, struct error *error);

// Holds a session that is loaded and listed, until the entries after `snapshot` have been replayed.
bool catch_up_add(struct hosted_session *hosted, int64_t snapshot, struct error *error);
// Starts those that were added, in that order, as cores are free.
void catch_up_start(struct service *service);
