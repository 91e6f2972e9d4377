// Gathering values that arrive apart, and in any order, into one sample for each timestamp.
#pragma once

#include "proto/rig/parser.h"

struct join_slot {
    int64_t time;
    uint64_t since_ms; // when a flush first saw it
    size_t filled;     // inputs and outputs
    double values[];
};

struct join {
    struct decoder *decoder;
    char *slots; // a ring, in order of time
    size_t slot_size, capacity, first, count;
    size_t unseen; // slots from this position on may be new to a flush
    bool started;
    int64_t last_time; // of the latest sample let through
    char *past;        // a ring of those let through since `started`, or NULL
    size_t past_count;
};

bool join_init(struct join *join, struct decoder *decoder, struct error *error);
void join_free(struct join *join);

// From now on, keeps the latest `capacity` samples that it has let through.
bool join_remember(struct join *join, struct error *error);
// The kept sample of this time, or NULL.
const struct join_slot *join_recall(const struct join *join, int64_t time);

static inline bool join_has_passed(const struct join *join, int64_t time)
{
    return join->started && time <= join->last_time;
}

// Whether a whole sample of this time or before is waiting.
bool join_holds_whole(const struct join *join, int64_t time);

// The slot for a time, or NULL if its turn has passed. It is valid until the next call.
struct join_slot *join_slot(struct join *join, int64_t time);

// Lets through the samples that have waited long enough. True if some are left.
bool join_flush(struct join *join, uint64_t now_ms);
// Lets through the samples up to the last whole one, or with `all`, every one.
void join_drain(struct join *join, bool all);

// Adds its entries to the open map. Restored samples go on waiting by the same clock.
void join_save(const struct join *join, struct writer *writer);
void join_restore(struct join *join, const msgpack_object *saved);
