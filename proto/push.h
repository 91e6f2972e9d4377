// The commonest request and its reply, read and written with no tree and no table.
#pragma once

#include "proto/wire.h"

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

// Adds `seq`, `offset` and `durable` to the open map.
void push_write_progress(struct writer *reply, uint64_t seq, uint64_t offset, uint64_t durable);
