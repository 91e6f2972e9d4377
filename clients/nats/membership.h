// Being a member: sending heartbeats, hearing the others', and starting and stopping workers.
#pragma once

#include "clients/nats/roster.h"

// Runs until the program is asked to stop and every shard is handed over, or until a failure.
bool membership_run(struct bus *bus, struct roster *roster, const char *arithmetic,
                    struct error *error);
