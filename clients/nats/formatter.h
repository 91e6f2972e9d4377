// Turning one session's results and events into messages, in the formats that narxd forwards.
#pragma once

#include "clients/nats/backend.h"
#include "proto/rig/encoder.h"

// Zeroed but for `backend` and `session`, it is ready to open.
struct formatter {
    struct backend *backend;
    const char *session;
    struct encoder *encoder;
    size_t width, rows_a_message;
    uint64_t seq; // of the next result
    msgpack_sbuffer message;
};

// `layout` is the reply to `open`. It may be opened again with another format.
void formatter_open(struct formatter *formatter, enum encoder_format format,
                    const msgpack_object *layout);
void formatter_close(struct formatter *formatter);

// Takes the `results` that a reply of the daemon may hold.
void formatter_take_results(struct formatter *formatter, const msgpack_object *reply);
void formatter_take_event(struct formatter *formatter, const msgpack_object *event);
// Adds an event of the member's own.
void formatter_announce(struct formatter *formatter, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
