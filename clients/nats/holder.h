// Holding one shard, on a thread of its own: take the lease, restore the last snapshot, replay up
// to where the log stands, and then serve turn by turn.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "clients/nats/bus.h"

struct holder {
    // Given.
    struct bus *bus;
    size_t shard;
    const char *arithmetic;
    uint64_t last_lease; // that any member has told of

    // Orders: to hand the shard over with a snapshot, or to drop it at once.
    atomic_bool is_leaving, is_abandoned;

    // Reports.
    _Atomic uint64_t lease; // the sequence number of its latest message in the log, or 0
    _Atomic uint64_t busy_us, sessions;
    _Atomic pid_t awaited; // its daemon, while it waits for that
    atomic_bool is_serving, has_ended;
    struct error error; // why it ended, or ERROR_NONE if by order

    pthread_t thread;
};

// Join the thread afterwards.
bool holder_start(struct holder *holder, struct error *error);
