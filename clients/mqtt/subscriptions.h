// Keeping the broker's subscriptions for the bridge equal to what the settings ask for. A broker
// keeps old ones for ever, and their traffic would fill the bridge's queue there.
#pragma once

#include <mosquitto.h>

#include "clients/bridge/log.h"
#include "clients/mqtt/settings.h"
#include "clients/mqtt/spool.h"

struct subscriptions {
    struct spool *spool;
    struct mosquitto *client;
    // No topic matches two of them, so no message comes twice or uses up two packet ids.
    struct subscription {
        char filter[2 * TOPIC_SIZE];
        int request_id;
    } wanted[ROUTE_LIMIT];
    size_t count;
    int last_request_id; // or 0 once it has been answered
    struct throttle log_throttle;
};

void subscriptions_init(struct subscriptions *subscriptions, const struct bridge_settings *settings,
                        struct spool *spool, struct mosquitto *client);

// These belong in a transaction of the spool. The first two return whether all is now in place.
bool subscriptions_renew(struct subscriptions *subscriptions);
bool subscriptions_confirm(struct subscriptions *subscriptions, int request_id, bool refused);
// A message came that no entry takes, perhaps by a subscription that the spool does not know.
void subscriptions_drop_stray(struct subscriptions *subscriptions, const char *topic);
