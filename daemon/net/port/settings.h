// One entry of `ports`: where it listens, who may send, and what it replies.
#pragma once

#include "daemon/net/base/url.h"
#include "daemon/service/base/config.h"
#include "proto/rig/packing.h"
#include "proto/rpc/wire.h"

enum { PORT_ALLOW_LIMIT = 64 };

struct port_settings {
    char session[WIRE_NAME_SIZE];
    struct url listen;
    struct allowed {
        size_t count;
        struct network {
            struct in6_addr first; // IPv4 is mapped into IPv6
            unsigned bits;
        } at[PORT_ALLOW_LIMIT];
    } allow;
    const msgpack_object *reply; // NULL for none
    struct address reply_to;     // of size 0 for the sender
    struct rig_settings record;
};

bool port_settings_read(struct port_settings *settings, const msgpack_object *map,
                        struct error *error);
// Whether the entry is for InfluxDB's write requests, and so has no socket.
bool port_is_http(const msgpack_object *map);
bool port_allows(const struct port_settings *settings, const struct address *sender);

// Lays out the reply for a session's `layout`. The caller frees `reply->fields.at`.
bool port_plan_reply(const struct port_settings *settings, const msgpack_object *layout,
                     struct packing *reply, struct error *error);

// Checks each port against its session.
bool ports_check(const struct config *config, struct error *error);
// Gives `counter: counter` to each session with no stamp whose port has a field of that name.
bool ports_lend_counters(struct config *config, struct error *error);
