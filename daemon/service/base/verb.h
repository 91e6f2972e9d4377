// Looking up the core's verbs.
#pragma once

#include "daemon/core/session/session.h"

// Each returns NULL if there is no such verb.
const struct session_verb *verb_find(const char *name, size_t length);
const struct session_verb *verb_named(const char *name);
