// A list in the configuration whose entries each run by themselves: ports, or forwards.
#pragma once

#include "daemon/service/service.h"

struct config_list_kind {
    const char *key; // in the configuration
    // `map` is a copy of the entry that lasts until `close`. Returns NULL on failure.
    void *(*open)(struct service *service, const msgpack_object *map, struct error *error);
    void (*close)(void *member);
};

bool config_list_check(const struct config_list_kind *kind, const msgpack_object *list,
                       struct error *error);

// Makes the running members match `list`. Those whose entries are unchanged run on undisturbed, and
// one that fails to open does not stop the others. `*running` starts as NULL.
bool config_list_update(const struct config_list_kind *kind, struct service *service,
                        const msgpack_object *list, void **running, struct error *error);
void config_list_close(void *running);
