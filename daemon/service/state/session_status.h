// What the daemon adds to the core's account of a session.
#pragma once

#include "daemon/service/state/hosted.h"

// Adds the daemon's own figures to the open map.
void status_write_own(const struct hosted_session *hosted, struct writer *writer);
// Keeps a recent brief status for `list`. Call it before the core goes to a worker.
void status_remember(struct hosted_session *hosted);
// Adds `seq` and the layout to the open map.
void status_write_layout(const struct hosted_session *hosted, struct writer *writer);
