// From the broker's messages to the queues: each message once, within the spool's bound, with a gap
// wherever some are missing. Every call but the last belongs in a transaction of the spool.
#pragma once

#include "clients/bridge/log.h"
#include "clients/mqtt/queue.h"
#include "clients/mqtt/receipts.h"
#include "clients/mqtt/settings.h"

// There is one of these and one queue for each entry of `samples`.
struct topic_state {
    bool was_away; // nothing has come for it on this connection
    struct throttle log_throttle;
};

struct intake {
    const struct bridge_settings *settings;
    struct spool *spool;
    struct receipts receipts;
    struct queue queues[ROUTE_LIMIT];
    struct topic_state topics[ROUTE_LIMIT];
    uint64_t messages, retained, repeats, overflowed;
    struct throttle log_throttle;
};

void intake_open(struct intake *intake, const struct bridge_settings *settings,
                 struct spool *spool);
void intake_connected(struct intake *intake, bool session_present);
// False if no entry takes the message's topic.
bool intake_take(struct intake *intake, const struct mosquitto_message *message);
// Marks a gap in every queue.
void intake_interrupt(struct intake *intake);
// Call it before each commit.
void intake_save(struct intake *intake);

// Logs what it took, and what is left in the spool.
void intake_log_totals(struct intake *intake);
