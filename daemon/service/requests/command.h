// The core's commands as requests.
#pragma once

#include "daemon/service/state/request.h"

bool command_run(struct request *request, const struct session_command *command);
// Runs a command on a session that is already found, and answers the request.
bool command_start(struct request *request, struct hosted_session *hosted,
                   const struct session_command *command, const msgpack_object *parameters);
// Runs a command with no parameters, for no client.
void command_for_daemon(struct hosted_session *hosted, const char *name);
