// The thread that talks to narxd: samples from the spool, and feeds to the outbox. It may wait for
// as long as narxd likes, since the broker is served meanwhile.
#pragma once

#include "clients/mqtt/intake.h"
#include "clients/mqtt/outbox.h"

struct relay;

// It takes the intake's settings and queues. Returns NULL on failure.
struct relay *relay_start(struct intake *intake, struct outbox *outbox, struct error *error);
void relay_wake(struct relay *relay);
// The fault that has ended the thread, such as wrong settings, or NULL.
const struct error *relay_failure(const struct relay *relay);
// Gives it a moment to deliver what it can, and frees it. False if it still runs: then nothing that
// it uses may be freed.
bool relay_stop(struct relay *relay);
