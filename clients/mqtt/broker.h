// The connection to the broker: kept up, subscribed, and rid of stale and repeated messages.
#pragma once

#include <poll.h>

#include "clients/mqtt/settings.h"

struct broker_handler {
    void (*message)(void *context, const char *topic, const char *payload, size_t size);
    // The connection was lost, and messages may have been too.
    void (*interrupted)(void *context);
    void *context;
};

struct broker;

// Returns NULL on failure. It connects later, in broker_serve.
struct broker *broker_new(const struct bridge_settings *settings,
                          const struct broker_handler *handler, struct error *error);
void broker_free(struct broker *broker);

// What to wait for. Call broker_serve when it comes, and several times a second anyway.
struct pollfd broker_wanted(const struct broker *broker);
void broker_serve(struct broker *broker);

// False while it is away or much is unsent.
bool broker_has_room(const struct broker *broker);
bool broker_publish(struct broker *broker, const char *topic, const char *payload, size_t size,
                    int qos);
