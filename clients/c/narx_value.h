// libnarx in terms of MessagePack values, for this project's own programs. It is not installed.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "clients/c/narx.h"
#include "proto/base/error.h"
#include "proto/value/value.h"
#include "proto/value/writer.h"

const struct error *narx_last_error(const struct narx *narx);

// The narxd that was built or installed with this program, or NULL to search PATH.
const char *narx_daemon_beside(char path[PATH_MAX]);
// As narx_start. `settings` is the descriptor of a configuration file, or -1.
bool narx_start_configured(struct narx *narx, const char *program, int settings);
// The process of a private daemon, until narx_free.
pid_t narx_child(const struct narx *narx);

// Empties `parameters` and opens their map, with `session` in it unless that is NULL.
static inline struct writer *request_begin(struct writer *parameters, const char *session)
{
    writer_clear(parameters);
    writer_map(parameters, NULL);
    if (session)
        writer_text(parameters, "session", session);
    return parameters;
}

// 0 if the reply has none.
static inline uint64_t reply_count(const msgpack_object *reply, const char *key)
{
    const msgpack_object *value = value_get(reply, key);
    return value_is_type(value, MSGPACK_OBJECT_POSITIVE_INTEGER) ? value->via.u64 : 0;
}

// `parameters` holds one finished map, or is NULL. The reply is valid until the next call. Results
// that a command lets through go to the session's handler.
const msgpack_object *narx_request(struct narx *narx, const char *method,
                                   const struct writer *parameters);

struct narx_session *narx_open_value(struct narx *narx, const char *name,
                                     const msgpack_object *settings);

// The parameters of the latest notice, valid until the next call.
const msgpack_object *narx_notice_value(const struct narx *narx);
