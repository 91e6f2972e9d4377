// A session's status for people: verdict and advice first, then the fit beside its baselines.
#pragma once

#include "clients/cli/client.h"
#include "clients/cli/print.h"

void summary_print(const msgpack_object *status);
// Fetches a session's status, and prints it as JSON if --json was given.
bool summary_show(struct client *client, const char *session, struct error *error);

// The verdict of a session or of an output, padded to `width` and in its colour.
struct phrase summary_verdict(const msgpack_object *owner, int width);

// One indented line of a summary, wrapped after its label. Empty text prints nothing.
void summary_labelled(const char *label, const char *text);
void summary_lags(const msgpack_object *lags);
