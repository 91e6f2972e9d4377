// Putting a session's journalled samples and commands through its core again, on any thread.
#pragma once

#include "daemon/service/state/effects.h"
#include "daemon/store/entry.h"

// Fill in the first three members.
struct replay {
    struct session *core;
    struct error *error;
    // Called for a few results at a time, which are in `effects`. False ends the replay.
    bool (*take_results)(struct replay *replay, const struct store_entry *source);
    struct effects effects;
    msgpack_sbuffer samples;
};

// Passes over entries of any other kind.
bool replay_entry(struct replay *replay, const struct store_entry *entry);
// Runs a command that leaves no trace but in the core. `parameters` may be NULL.
bool replay_command(struct session *core, const char *name, const msgpack_object *parameters,
                    struct error *error);
void replay_free(struct replay *replay);
