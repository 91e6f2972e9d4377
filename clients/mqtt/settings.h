// The bridge's configuration file.
#pragma once

#include "clients/bridge/credentials.h"
#include "proto/rig/encoder.h"
#include "proto/rig/settings.h"
#include "proto/rpc/address.h"
#include "proto/rpc/wire.h"
#include "proto/value/yaml.h"

enum { TOPIC_SIZE = 512, ROUTE_LIMIT = 1024 };

// An entry of `samples`.
struct sample_topic {
    char topic[TOPIC_SIZE], session[WIRE_NAME_SIZE];
    const msgpack_object *settings;
    struct rig_settings record;
    const msgpack_object *map;
};

// An entry of `feeds`.
struct feed_topic {
    char topic[TOPIC_SIZE];
    size_t qos;
    struct feed_settings feed;
    unsigned topics;
};

struct bridge_settings {
    char broker[ADDRESS_TEXT_SIZE], client_id[TOKEN_SIZE];
    struct credentials credentials;
    char narxd[PATH_MAX], token_file[PATH_MAX], state[PATH_MAX];
    size_t spool_bytes;
    const msgpack_object *samples, *feeds;

    // Worked out from those.
    char host[ADDRESS_TEXT_SIZE], token[TOKEN_SIZE];
    int port;
    bool tls;
    struct sample_topic *sample_topics;
    struct feed_topic *feed_topics;
    size_t sample_topic_count, feed_topic_count;
    struct yaml *file;
};

// Free the settings afterwards, also after a failure.
bool bridge_settings_load(struct bridge_settings *settings, const char *path, struct error *error);
void bridge_settings_free(struct bridge_settings *settings);

// What one entry of `samples` may hold in the spool, so that a session in trouble leaves the others
// their room.
static inline size_t bridge_spool_share(const struct bridge_settings *settings)
{
    return settings->spool_bytes / settings->sample_topic_count;
}

enum { EXPANDED_TOPIC_SIZE = TOPIC_SIZE + WIRE_NAME_SIZE };

// Puts the session's name in place of {session}, as one level with no wildcard. Returns `topic`.
const char *feed_topic_expand(const struct feed_topic *entry, const char *session,
                              char topic[EXPANDED_TOPIC_SIZE]);
