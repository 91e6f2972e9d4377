// Running a batch fit in a daemon, and telling people what came of it.
#pragma once

#include "clients/cli/client.h"

// Starts a fit and waits, with a progress bar; Ctrl-C cancels it. Returns its report, which is
// valid until the client's next call, or NULL if it failed.
const msgpack_object *fitting_run(struct client *client, const char *session, bool adopt,
                                  struct error *error);

// What speaks against its model, or "".
const char *fitting_caution(const msgpack_object *report);
// What the fit chose, and its equations if it has any.
void fitting_print_choice(const msgpack_object *report);
// A table of each output's errors. `test` is NULL, or holds outputs with `simulation` and
// `one_step` as the report does.
void fitting_print_errors(const msgpack_object *report, const msgpack_object *test);
