// Rebuilding a session from its journal, on any thread: for recovery, and for past results.
#pragma once

#include "daemon/service/state.h"
#include "daemon/store/reader.h"

// Fill in the first four members, and visit records with replay_record, a snapshot first.
struct replay {
    struct hosted *hosted; // in no service
    struct session_limits limits;
    struct database *reader;
    // May be NULL. It is given results a few at a time.
    enum visit (*take_results)(struct replay *replay, const double *rows, size_t count);
    struct yield yield;
    msgpack_sbuffer samples;
};

// `context` is the replay.
enum visit replay_record(void *context, const struct store_record *record);
void replay_free(struct replay *replay);

// Rebuilds every stored session, on several threads, and adds them to the service.
bool replay_recover(struct service *service, struct error *error);
