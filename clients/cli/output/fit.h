// The result of a batch fit, for people.
#pragma once

#include "clients/cli/output/print.h"

// What speaks against its model, or "".
const char *fit_caution(const msgpack_object *result);
// What the fit chose, and its equations if it has any.
void fit_print_choice(const msgpack_object *result);
// A table of each output's errors. `test` is NULL, or holds outputs with `simulation` and
// `one_step` as the result does.
void fit_print_errors(const msgpack_object *result, const msgpack_object *test);
