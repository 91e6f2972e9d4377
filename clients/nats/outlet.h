// One session's results and events, as messages in the formats of a forward.
#pragma once

#include "clients/nats/host.h"
#include "proto/rig/encoder.h"

// Zeroed but for `host` and `session`, it is ready to open.
struct outlet {
    struct host *host;
    const char *session;
    struct encoder *encoder;
    size_t width, rows_a_message;
    uint64_t seq; // of the next result
    msgpack_sbuffer message;
};

// `layout` is the reply to `open`. It may be opened again with another format.
void outlet_open(struct outlet *outlet, enum encoder_format format, const msgpack_object *layout);
void outlet_close(struct outlet *outlet);

// Takes the `results` that a reply of the daemon may hold.
void outlet_take_results(struct outlet *outlet, const msgpack_object *reply);
void outlet_take_event(struct outlet *outlet, const msgpack_object *event);
// Adds an event of the member's own.
void outlet_announce(struct outlet *outlet, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
