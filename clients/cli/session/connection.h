// A command's connection: to the daemon that --connect names, to the local one, or to a private
// one. It is made on first use, so that mistakes on the command line show first.
#pragma once

#include "clients/c/narx_value.h"
#include "clients/cli/base/arguments.h"

struct client {
    const struct arguments *arguments;
    struct narx *narx;
    struct writer request;
};

void client_free(struct client *client);

// Returns NULL on failure, as do the calls below.
struct narx *client_connect(struct client *client, struct error *error);
// Copies libnarx's last error. Returns false.
bool client_failed(const struct client *client, struct error *error);

// Opens the map of a request's parameters, with `session` in it unless that is NULL.
struct writer *client_begin(struct client *client, const char *session);
// Sends what client_begin began. The reply is valid until the next call. A change that did not
// reach the disk is a failure.
const msgpack_object *client_call(struct client *client, const char *method, struct error *error);
// A request with no parameter but `session`.
const msgpack_object *client_ask(struct client *client, const char *method, const char *session,
                                 struct error *error);
// Opens a session, or attaches to one if `settings` is NULL.
struct narx_session *client_open(struct client *client, const char *session,
                                 const msgpack_object *settings, struct error *error);
