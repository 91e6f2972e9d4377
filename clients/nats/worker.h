// The thread that serves one shard: take the lease, restore the last snapshot, replay up
// to where the result log stands, and then serve turn by turn.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "clients/nats/bus.h"

struct worker {
    // Given.
    struct bus *bus;
    size_t shard;
    const char *arithmetic;
    uint64_t last_lease; // that any member has told of

    // Set by the member: to hand the shard over with a snapshot, or to drop it at once.
    atomic_bool is_leaving, is_abandoned;

    // Set by the worker.
    _Atomic uint64_t lease; // the sequence number of its latest message in the log, or 0
    _Atomic uint64_t busy_us, sessions;
    _Atomic pid_t awaited; // its daemon, while it waits for that
    atomic_bool is_serving, has_ended;
    struct error error; // why it ended, or ERROR_NONE if it was asked to

    pthread_t thread;
};

// Join the thread afterwards.
bool worker_start(struct worker *worker, struct error *error);
