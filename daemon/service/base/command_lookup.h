// Looking up the core's commands.
#pragma once

#include "daemon/core/session/session.h"

// Each returns NULL if there is no such command.
const struct session_command *command_find(const char *name, size_t length);
const struct session_command *command_named(const char *name);
