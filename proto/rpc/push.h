// The commonest request and its reply, read and written with no tree and no table.
#pragma once

#include "proto/rpc/wire.h"

#define PUSH_NO_OFFSET SIZE_MAX

struct push_parameters {
    char session[WIRE_NAME_SIZE];
    const msgpack_object *samples;
    size_t offset;
    bool results;
};

struct push_message {
    bool wants_reply;
    uint32_t id;
    struct push_parameters parameters;
    msgpack_object samples;
};

// Returns the size of the message that the bytes start with, if that is a whole, well-typed push of
// packed samples. Anything else gives 0, and is left to the general decoder to read or refuse.
size_t push_read(const char *bytes, size_t size, struct push_message *message);

struct push_progress {
    uint64_t seq, offset, durable;
};

enum { PUSH_REPLY_SIZE = 64 };

// A map of the progress alone. Returns its size.
size_t push_encode_reply(uint8_t bytes[PUSH_REPLY_SIZE], const struct push_progress *progress);
// Adds the same entries to the open map.
void push_write_progress(struct writer *reply, const struct push_progress *progress);
