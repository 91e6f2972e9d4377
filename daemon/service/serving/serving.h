// A served session as a whole: all that follows from a change to it, and from its end.
#pragma once

#include "daemon/service/state/effects.h"
#include "daemon/service/state/hosted.h"

// Publishes the effects of a change, and starts the refit or the search that is then due.
void serving_absorb(struct hosted_session *hosted, struct effects *effects);
// Takes it out of the registry, closes its feeds, cancels its fit, and drops the registry's
// reference.
void serving_end(struct hosted_session *hosted);
