// Checking a name that goes into subjects, where it must stay one plain token for NATS and for
// MQTT.
#pragma once

#include "proto/base/error.h"

// `what` names it in the error, as in "a session's name".
bool subject_token_check(const char *name, const char *what, struct error *error);
