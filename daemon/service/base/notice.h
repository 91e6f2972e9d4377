// One notification of a subscription, on its way to a client.
#pragma once

#include "proto/rpc/notice.h"
#include "proto/rpc/result.h"
#include "proto/value/writer.h"

// Valid during the call.
struct notice {
    enum notice_kind kind;
    uint64_t subscription;
    const char *session;
    const struct row_layout *layout;
    const double *rows; // of predictions
    size_t count;
    bool packed;
    const msgpack_object *body; // of any other kind: a map
};

// Writes the notification's parameters as one map.
void notice_write(const struct notice *notice, const char *key, struct writer *writer);
