// A command's connection: to the daemon that --connect names, to the local one, or to a private
// one. It is made on first use, so that mistakes on the command line show first.
#pragma once

#include "clients/c/narx_value.h"
#include "clients/cli/base/arguments.h"
#include "clients/cli/output/print.h"
#include "proto/rpc/result.h"

struct connection {
    const struct arguments *arguments;
    bool is_private; // it starts its own narxd, unless --connect names one
    struct narx *narx;
    struct writer request;
};

void connection_free(struct connection *connection);

// Returns NULL on failure, as do the calls below.
struct narx *connection_get(struct connection *connection, struct error *error);
// Copies libnarx's last error. Returns false.
bool connection_failed(const struct connection *connection, struct error *error);

// Opens the map of a request's parameters, with `session` in it unless that is NULL.
struct writer *connection_begin(struct connection *connection, const char *session);
// Sends what connection_begin began. The reply is valid until the next call. A change that did not
// reach the disk is a failure.
const msgpack_object *connection_call(struct connection *connection, const char *method,
                                      struct error *error);
// A request with no parameter but `session`.
const msgpack_object *connection_ask(struct connection *connection, const char *method,
                                     const char *session, struct error *error);
// Opens a session, or attaches to one if `settings` is NULL.
struct narx_session *connection_open_session(struct connection *connection, const char *session,
                                             const msgpack_object *settings, struct error *error);

// A name for a session that lasts only as long as the command, and that no other has.
bool connection_name_temporary(const struct connection *connection, struct phrase *name,
                               struct error *error);
// Deletes such a session, unless the daemon is lost. Returns `done`, unless this fails; after an
// earlier failure it leaves `error` alone.
bool connection_delete_temporary(struct connection *connection, const char *name, bool done,
                                 struct error *error);
// Refuses --keep for a private daemon.
bool connection_check_keep(const struct connection *connection, struct error *error);

static inline struct row_layout row_layout_of(const struct narx_layout *layout)
{
    return (struct row_layout){layout->inputs, layout->outputs, layout->stamped, layout->ahead};
}
