// One feed on its way to a topic.
#pragma once

#include "clients/c/narx_value.h"
#include "clients/mqtt/broker.h"
#include "clients/mqtt/report.h"

// Zeroed but for `settings`, `broker` and a `narx` of its own, it is ready to open.
struct sink {
    const struct sink_settings *settings;
    struct broker *broker;
    struct narx *narx;
    struct encoder *encoder;
    struct throttle log;
    bool more; // notices may be waiting, though the descriptor does not show it
};

bool sink_open(struct sink *sink, struct error *error);
// Publishes what has come, while the broker has room. The daemon holds or drops the rest.
bool sink_serve(struct sink *sink, struct error *error);
void sink_close(struct sink *sink);
