// A reply to `response`, for people.
#pragma once

#include "clients/cli/output/print.h"

// With each output's operating point, the inputs' shares and the steady curves.
void response_print(const msgpack_object *response);
// A line for each input and output, or nothing for NULL.
void response_print_brief(const msgpack_object *response);

// "At rack = 4.5, load = 20", from the `point` of an output or of a reply to `linearize`.
void response_print_point(const msgpack_object *owner, int digits);
