// A reply to `response`, for people.
#pragma once

#include "clients/cli/client.h"

// With each output's operating point, the inputs' shares and the steady curves.
void effects_print(const msgpack_object *response);
// A line for each input and output, or nothing for NULL.
void effects_print_brief(const msgpack_object *response);
// Asks for what that needs, and perhaps the curves too. `response` gets NULL if the session has
// none to give, as in its warm-up.
bool effects_fetch(struct client *client, const char *session, bool curves,
                   const msgpack_object **response, struct error *error);
