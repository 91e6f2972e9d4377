// Requests that several commands make.
#pragma once

#include "clients/cli/session/connection.h"

// Prints a session's status, as JSON if --json was given.
bool summary_show(struct client *client, const char *session, struct error *error);
// Asks for gains and time constants, and perhaps the curves too. `response` gets NULL if the
// session has none to give, as in its warm-up.
bool effects_fetch(struct client *client, const char *session, bool curves,
                   const msgpack_object **response, struct error *error);
// Starts a batch fit and waits, with a progress bar; Ctrl-C cancels it. Returns its result, which
// is valid until the next request, or NULL if it failed.
const msgpack_object *fitting_run(struct client *client, const char *session, bool adopt,
                                  struct error *error);
