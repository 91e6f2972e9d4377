// Where each subscription has got to, so that it can resume there.
#pragma once

#include "clients/c/handle.h"

struct subscription {
    struct subscription *next;
    struct narx_feed feed; // `from` follows what has arrived
    double number;
    bool resuming;
    uint64_t from_event; // how many events with the seq `from` have arrived
    char pattern[];
};

static inline const msgpack_object *notification_parameters(const msgpack_object *notification)
{
    return value_at(value_at(notification, 2), 0);
}

void subscriptions_advance(struct narx *narx, const msgpack_object *notification);
// Also frees the notices that wait.
void subscriptions_free(struct narx *narx);
