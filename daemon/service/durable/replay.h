// Rebuilding a session from its journal, on any thread.
#pragma once

#include "daemon/service/state.h"
#include "daemon/store/reader.h"

// Fill in the first four members, and visit records with replay_record, a snapshot first.
struct replay {
    struct hosted *hosted; // in no service
    struct session_limits limits;
    struct error *error;
    // May be NULL. It is called for a few results at a time, which are in `yield`.
    bool (*take_results)(struct replay *replay, const struct store_record *source);
    struct yield yield;
    msgpack_sbuffer samples;
};

// `context` is the replay.
enum visit replay_record(void *context, const struct store_record *record);
void replay_free(struct replay *replay);

// Rebuilds every stored session, on several threads, and adds them to the service.
bool replay_recover(struct service *service, struct error *error);
