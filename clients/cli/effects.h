// A reply to `response`, for people.
#pragma once

#include "clients/cli/client.h"

// With each output's operating point, the inputs' shares and the steady curves.
void effects_print(const msgpack_object *response);
// A line for each input and output, or nothing for NULL.
void effects_print_brief(const msgpack_object *response);
// Asks for what that needs. `response` gets NULL if the session has none to give, as in its
// warm-up.
bool effects_fetch_brief(struct client *client, const char *session,
                         const msgpack_object **response, struct error *error);
