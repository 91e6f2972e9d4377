// The named sessions, their feeds and their journal. It knows no socket: transports reach it
// through client.h. Everything here runs on the loop's thread.
//
// Its folders are levels, and each uses only those before it: base, state, workers, durable, feeds,
// serving, recovery, requests. The files beside this one come last.
#pragma once

#include <uv.h>

#include "daemon/service/base/config.h"
#include "daemon/service/state/memory.h"

struct service;

// Recovers what is stored. `config` must stay valid until it is replaced or the service is closed.
struct service *service_open(uv_loop_t *loop, const struct config *config, struct error *error);
// Runs the loop until work under way has ended and every session is on disk. Close all clients
// first, and afterwards run the loop once more. False if something could not be stored.
bool service_close(struct service *service);

// Checks the `sessions` section, with no service.
bool service_check(const struct config *config, struct error *error);
// Takes the limits and tokens, and opens the configured sessions. On failure nothing has changed.
bool service_configure(struct service *service, const struct config *config, struct error *error);

uv_loop_t *service_loop(const struct service *service);
// Do not keep the pointer: a reload replaces it.
const struct config *service_config(const struct service *service);
// Why the daemon is unhealthy, or NULL.
const char *service_trouble(const struct service *service);

// Tells the `tokens` request which HOST:PORT is really served.
void service_set_address(struct service *service, enum endpoint endpoint, const char *address);
