// Publishing one of narxd's feeds on a topic.
#pragma once

#include "clients/bridge/log.h"
#include "clients/c/narx_value.h"
#include "clients/mqtt/outbox.h"
#include "clients/mqtt/settings.h"

// Zeroed but for `settings`, `outbox` and a `narx` of its own, it is ready to open.
struct publisher {
    const struct feed_topic *settings;
    struct outbox *outbox;
    struct narx *narx;
    struct encoder *encoder;
    struct throttle log_throttle;
    bool more; // notices may be waiting, though the descriptor does not show it
};

bool publisher_open(struct publisher *publisher, struct error *error);
// Publishes what has come, while the outbox has room. The daemon holds or drops the rest. A lost
// connection is tried once in each call.
void publisher_serve(struct publisher *publisher);
void publisher_close(struct publisher *publisher);
