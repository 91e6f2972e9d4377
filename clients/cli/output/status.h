// A session's status for people: verdict and advice first, then the fit beside its baselines.
#pragma once

#include "clients/cli/output/print.h"

void summary_print(const msgpack_object *status);
// The verdict of a session or of an output, padded to `width` and in its colour.
struct phrase summary_verdict(const msgpack_object *owner, int width);

// One indented line of a summary, wrapped after its label. Empty text prints nothing.
void summary_labelled(const char *label, const char *text);
void summary_lags(const msgpack_object *lags);
