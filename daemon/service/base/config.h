// The daemon's settings once read. Their table is in daemon/configure.c.
#pragma once

#include <limits.h>
#include <stdlib.h>

#include "daemon/core/session/session.h"
#include "daemon/service/base/log.h"
#include "proto/rpc/address.h"
#include "proto/rpc/token.h"
#include "proto/value/schema.h"
#include "proto/value/yaml.h"

enum { MEBIBYTE = 1 << 20 };

// What is served at a HOST:PORT.
enum endpoint { ENDPOINT_RPC, ENDPOINT_HTTP, ENDPOINT_HTTPS, ENDPOINT_COUNT };

struct web_config {
    const msgpack_object *hosts; // a list of texts in `file`, or NULL
    size_t connections, body_bytes, metrics_outputs;
    double idle_s;
    char cert_file[PATH_MAX], key_file[PATH_MAX]; // empty for plain HTTP
};

struct config {
    char socket[PATH_MAX];
    char state[PATH_MAX]; // empty for none
    char listen[ADDRESS_TEXT_SIZE], http[ADDRESS_TEXT_SIZE];
    char token_file[PATH_MAX], read_token_file[PATH_MAX];
    enum log_level log;
    double silence_s, reorder_wait_s;
    struct {
        size_t message_bytes, connections, sessions, parameters, memory_bytes, subscriptions;
        size_t feed_bytes, checkpoints;
        double idle_s, half_sent_s;
    } limits;
    struct {
        size_t bytes, queue_bytes;
        double days;
    } journal;
    struct web_config web;
    // Parts of `file`, checked by the modules that use them.
    const msgpack_object *sessions, *ports, *forward;

    struct yaml *file; // or NULL
    const struct field *fields;
    bool is_private;
};

// Points the error at a top-level setting in the file. Returns false.
static inline bool config_blame(const struct config *config, const char *key, struct error *error)
{
    error->where = config->file ? value_get(yaml_root(config->file), key) : NULL;
    return error_within(error, "%s", key);
}

// A system service runs as a user that has no runtime directory of its own.
static inline enum address_owner config_socket_owner(void)
{
    return getenv("INVOCATION_ID") && !getenv("XDG_RUNTIME_DIR") ? ADDRESS_SYSTEM : ADDRESS_USER;
}

// These do not depend on what other sessions use, or a replay could take another course.
static inline struct session_limits config_session_limits(const struct config *config)
{
    return (struct session_limits){config->limits.parameters, config->limits.memory_bytes};
}
