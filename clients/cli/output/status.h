// A session's status for people: verdict and advice first, then the fit beside its baselines.
#pragma once

#include "clients/cli/output/print.h"

void status_print(const msgpack_object *status);
// The verdict of a session or of an output, padded to `width` and in its colour.
struct phrase status_verdict(const msgpack_object *owner, int width);

// One indented line of a summary, wrapped after its label. Empty text prints nothing.
void status_print_line(const char *label, const char *text);
void status_print_lags(const msgpack_object *lags);
// Two cells of a table: the RMSE, in `width` characters, and the fit.
void status_print_errors(const msgpack_object *errors, int width);
