// Replaying a session's entries since its snapshot, while the other sessions are served.
#pragma once

#include "daemon/service/state/hosted.h"

// Holds a session that is loaded and listed, until the entries after `snapshot` have been replayed.
bool catch_up_add(struct hosted_session *hosted, int64_t snapshot, struct error *error);
// Starts those that were added, in that order, as cores are free.
void catch_up_start(struct service *service);
