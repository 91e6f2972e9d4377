// A subscription as server-sent events. It waits as MessagePack, within limits.feed_bytes, and
// becomes JSON only as fast as the client reads.
#pragma once

#include "daemon/net/http/exchange.h"

// Serves /feed.
void stream_start(struct exchange *exchange);
// Ends the response, after which the stream closes with its exchange.
void stream_end(struct stream *stream);

// The client's callbacks.
void stream_take(struct stream *stream, const struct notice *notice);
size_t stream_room(const struct stream *stream);
void stream_wake(struct stream *stream);

// Call it many times a second, for heartbeats and plots.
void stream_tick(struct stream *stream);
