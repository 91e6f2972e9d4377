// One session in a shard: from a rig's messages to samples, and from results to messages.
// It reads no clock but the stream's, and failures go to the backend's `error`.
#pragma once

#include "clients/nats/backend.h"
#include "clients/nats/formatter.h"
#include "clients/nats/input.h"
#include "proto/base/throttle.h"
#include "proto/rig/decoder.h"
#include "proto/rpc/wire.h"

// What a snapshot keeps, beside the model and the decoder.
struct session_progress {
    char producer[WIRE_PRODUCER_SIZE];
    size_t number;             // of that producer's latest message
    size_t arrival_ms, gap_ms; // of the latest samples, and the usual time between them
    size_t decoder_due_ms;     // or 0
    bool has_arrived, is_silent, may_hold, has_layout;
    size_t bad_records;
};

struct session {
    char name[WIRE_NAME_SIZE];
    struct backend *backend;
    struct formatter formatter;
    struct writer format; // a map, which the decoder's settings point into
    msgpack_unpacked format_tree;
    struct decoder *decoder;
    bool is_text, is_stamped, is_muted;
    size_t width;
    struct session_progress progress;
    msgpack_sbuffer rows;    // not yet pushed
    msgpack_sbuffer opening; // text up to the first row, from which a decoder learns the layout
    struct throttle log_throttle;
    bool is_in_turn;
    struct session *next_in_turn;
};

// For a session that the daemon has. It takes JSON at first. Returns NULL on failure.
struct session *session_new(struct backend *backend, const char *name);
void session_free(struct session *session);

// `format` has the keys of a port's format, and `results`. A refusal changes nothing.
bool session_set_format(struct session *session, const msgpack_object *format,
                        struct error *refusal);

void session_take(struct session *session, const struct input *input);
// Says that messages may be missing here.
void session_interrupt(struct session *session);
// Pushes the samples taken, and adds their results to the backend's.
void session_drain(struct session *session);

// When, on the stream's clock, session_tick will have something to do. UINT64_MAX if never.
uint64_t session_due_ms(const struct session *session);
void session_tick(struct session *session);

// Writes one map, once the session is drained.
void session_save(struct session *session, struct writer *writer);
// Imports it into the daemon. Returns NULL on failure.
struct session *session_load(struct backend *backend, const msgpack_object *saved);
