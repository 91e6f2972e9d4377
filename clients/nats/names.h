// Users' words in subjects, where each must stay one plain token for NATS and for MQTT.
#pragma once

#include "proto/base/error.h"

// `what` names it in the error, as in "a session's name".
bool name_check(const char *name, const char *what, struct error *error);
