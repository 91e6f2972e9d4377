// Requests that several commands make.
#pragma once

#include "clients/cli/session/connection.h"
#include "clients/cli/session/range.h"

// Prints a session's status, as JSON if --json was given.
bool request_show_status(struct connection *connection, const char *session, struct error *error);
// Asks for gains and time constants, and perhaps the curves too. `response` gets NULL if the
// session has none to give, as in its warm-up.
bool request_response(struct connection *connection, const char *session, bool curves,
                      const msgpack_object **response, struct error *error);
// Starts a batch fit and waits, with a progress bar; Ctrl-C cancels it. Returns its result, which
// is valid until the next request, or NULL if it failed.
const msgpack_object *request_fit(struct connection *connection, const char *session, bool adopt,
                                  struct error *error);

// Adds the events of every page to the open list: those of a range that is given, or else the
// latest.
bool request_events(struct connection *connection, const char *session, struct range range,
                    struct writer *list, struct error *error);
