// The connection to the broker. It never waits for narxd, and acknowledges a message only once the
// spool has it on disk.
#pragma once

#include "clients/mqtt/intake.h"
#include "clients/mqtt/outbox.h"

struct broker;

// Returns NULL on failure. It connects later, in broker_serve, which uses SIGALRM: other threads
// must block that.
struct broker *broker_new(struct intake *intake, struct outbox *outbox, struct error *error);
void broker_free(struct broker *broker);

// Waits a moment for work, and does it. False if the relay has nothing new to look at.
bool broker_serve(struct broker *broker);
