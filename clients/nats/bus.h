// The connection to NATS, which every thread shares.
//
// The servers' subject mapping divides the sessions among shards, and says how many there are.
#pragma once

#include <nats/nats.h>

#include "clients/nats/settings.h"

enum { SHARD_LIMIT = 256, BUS_TIMEOUT_MS = 1000 };
// Results and snapshots are cut to about this size, whatever more the servers allow.
enum { BUS_PIECE_BYTES = 256 << 10 };

struct bus {
    const struct member_settings *settings;
    natsConnection *connection;
    jsCtx *js;
    size_t shard_count;
};

// One attempt. The error is ERROR_INVALID if only other settings can cure it. Once connected, it
// reconnects by itself. Close it also after a failure.
bool bus_open(struct bus *bus, const struct member_settings *settings, struct error *error);
void bus_close(struct bus *bus);

bool bus_is_connected(const struct bus *bus);
// The most that a message can hold beside its headers.
size_t bus_room(const struct bus *bus);

// Destroys it. NULL is ignored.
void bus_unsubscribe(const struct bus *bus, natsSubscription *subscription);

// Why this thread's last call of the library failed.
const char *bus_cause(natsStatus status);

// Returned by value, for use within one expression.
struct subject {
    char text[512];
};

// The cluster's name, a dot, and the rest.
struct subject bus_subject(const struct bus *bus, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// The value of a header, or "".
const char *bus_header(natsMsg *message, const char *key);
