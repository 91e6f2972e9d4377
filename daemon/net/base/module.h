// A part of the daemon that faces the network: RPC, HTTP, sample ports or forwarding. main.c lists
// them, and calls them in order.
#pragma once

#include "daemon/service/service.h"

struct module {
    // Checks its settings, with `error->where` at the fault, and opens nothing. May be NULL.
    bool (*check)(const struct config *config, struct error *error);
    // Sets `*state`, which may stay NULL if the module is not configured.
    bool (*start)(struct service *service, void **state, struct error *error);
    // The service has a new configuration, which passed `check`. The old one is freed afterwards.
    // May be NULL.
    bool (*reload)(struct service *service, void **state, struct error *error);
    // Closes its clients and handles. It is called if `*state` is set, even when `start` failed.
    void (*stop)(void *state);
};

extern const struct module port_module, forward_module;
extern const struct module rpc_module;
extern const struct module http_module;
