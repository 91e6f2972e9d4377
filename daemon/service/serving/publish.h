// Storing, feeding and logging what happens to a session.
#pragma once

#include "daemon/service/state/effects.h"
#include "daemon/service/state/hosted.h"

// Stores and feeds the results and events, and takes on the facts.
void publish_effects(struct hosted_session *hosted, struct effects *effects);
// An event of the daemon's own.
void publish_event(struct hosted_session *hosted, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
