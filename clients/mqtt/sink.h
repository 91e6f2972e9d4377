// One feed on its way to a topic.
#pragma once

#include "clients/bridge/report.h"
#include "clients/c/narx_value.h"
#include "clients/mqtt/outbox.h"
#include "clients/mqtt/settings.h"

// Zeroed but for `settings`, `outbox` and a `narx` of its own, it is ready to open.
struct sink {
    const struct sink_settings *settings;
    struct outbox *outbox;
    struct narx *narx;
    struct encoder *encoder;
    struct throttle log;
    bool more; // notices may be waiting, though the descriptor does not show it
};

bool sink_open(struct sink *sink, struct error *error);
// Publishes what has come, while the outbox has room. The daemon holds or drops the rest. A lost
// connection is tried once in each call.
void sink_serve(struct sink *sink);
void sink_close(struct sink *sink);
