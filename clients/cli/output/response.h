// A reply to `response`, for people.
#pragma once

#include "clients/cli/output/print.h"

// With each output's operating point, the inputs' shares and the steady curves.
void effects_print(const msgpack_object *response);
// A line for each input and output, or nothing for NULL.
void effects_print_brief(const msgpack_object *response);
