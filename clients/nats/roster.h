// Who is in the cluster and what each holds, by their heartbeats.
//
// This only guides who claims what. A wrong view costs a needless move, and the logs' fences keep
// the results right.
#pragma once

#include <pthread.h>

#include "clients/nats/backend.h"
#include "clients/nats/bus.h"

// A member is dead once this one has heard so many of its own heartbeats and none of the other's.
// So a member that was paused or cut off does not take the others for dead.
enum { BEATS_A_LEASE = 8 };

struct holding {
    bool is_held, is_settled; // served, and not being handed over
    size_t lease, sessions;
    double load; // in cores
};

struct member {
    char id[TOKEN_MADE_SIZE], name[LABEL_SIZE], arithmetic[ARITHMETIC_SIZE];
    size_t beat;
    bool is_taking, is_gone;
    struct holding holdings[SHARD_LIMIT];
    size_t missed_beats;
};

// One thread changes it. Others hold `lock` while they read.
struct roster {
    pthread_mutex_t lock;
    size_t shard_count;
    struct member *members;
    size_t count;
    struct holding last_heard[SHARD_LIMIT]; // with a lease, which a shard brings to its next owner
};

void roster_close(struct roster *roster);

// Writes a heartbeat, as one map.
void member_write(const struct member *member, const char *key, struct writer *writer);
double member_load(const struct member *member);

// Takes a heartbeat. Returns its member, valid until the next change, or NULL.
const struct member *roster_take_heartbeat(struct roster *roster, const char *bytes, size_t size);
// Counts a beat as missed by all, and forgets the dead.
void roster_age(struct roster *roster);

const struct member *roster_find(const struct roster *roster, const char *id);
// The member with the latest lease on the shard, or NULL.
const struct member *roster_owner(const struct roster *roster, size_t shard);
