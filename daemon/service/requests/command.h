// The core's verbs as requests.
#pragma once

#include "daemon/service/state/request.h"

bool command_run(struct request *request, const struct session_verb *verb);
// Runs a verb on a session that is already found, and answers the request.
bool command_start(struct request *request, struct hosted_session *hosted,
                   const struct session_verb *verb, const msgpack_object *parameters);
// Runs a verb with no parameters, for no client.
void command_for_daemon(struct hosted_session *hosted, const char *name);
