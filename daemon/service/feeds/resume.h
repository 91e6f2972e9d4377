// Resuming a feed: what it missed comes from the store, in its first order, and then it goes live.
#pragma once

#include "daemon/service/feeds/feed.h"
#include "daemon/service/state/request.h"

void resume_start(const struct request *request, struct feed *feed, struct feed_position from);
