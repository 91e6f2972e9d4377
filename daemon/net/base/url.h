// Where a port listens or a forwarder sends: tcp://HOST:PORT or udp://HOST:PORT.
#pragma once

#include "proto/rpc/address.h"
#include "proto/value/schema.h"

struct url {
    int type; // SOCK_STREAM or SOCK_DGRAM
    struct address address;
};

// The `read` of a custom field.
bool url_read(const msgpack_object *value, void *url, const char *path, struct error *error);
// Returns `text`.
const char *url_format(const struct url *url, char text[ADDRESS_TEXT_SIZE]);
