// Asking narxd to reload, and learning when it has. SIGHUP asks; one sent by sigqueue is answered
// in kind, with the outcome. Before version 253, systemd cannot wait for a reload by itself.
#pragma once

#include <uv.h>

#include "proto/base/error.h"

struct reload_listener {
    bool (*reload)(void *context); // whether everything was applied
    void *context;
    int descriptor;
    uv_poll_t poll;
};

// Holds requests back until they are listened for. Call it before any thread starts.
void reload_defer(void);
// Set the first two members beforehand. Stop it afterwards, also after a failure.
bool reload_listen(struct reload_listener *listener, uv_loop_t *loop, struct error *error);
void reload_stop(struct reload_listener *listener);

// Asks the narxd with this process id, and waits for its answer.
bool reload_request(const char *process, struct error *error);
