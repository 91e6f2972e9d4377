// One of a shard's three streams. Each call tries until it succeeds or `abandoned` is set.
//
// nats-server 2.9 has faults that this steers clear of. It checks a subject's expected sequence
// before the replicas agree, so two writers can both pass, and only the stream's is a fence. And a
// server that restarts repeats a partial purge as a full one, so messages are deleted one by one.
#pragma once

#include <stdatomic.h>

#include "clients/nats/bus.h"
#include "proto/base/throttle.h"

enum stream_kind { STREAM_IN, STREAM_OUT, STREAM_SNAPSHOTS, STREAM_KINDS };

// Empty for a server that is in no cluster.
struct server_name {
    char text[128];
};

struct server_name server_leading(const jsClusterInfo *group);

// Zeroed but for the first four members, it is ready to open.
struct stream {
    struct bus *bus;
    size_t shard;
    enum stream_kind kind;
    const atomic_bool *abandoned;
    struct subject name;
    char writer[TOKEN_MADE_SIZE]; // marks what was appended through this
    uint64_t first, last;         // sequence numbers, as last seen
    uint64_t room;                // in bytes
    size_t replicas;
    struct server_name leader; // as last seen
    bool lacks_a_replica;      // as last seen
    bool is_in_step;           // the latest write was its own, and went well
    struct throttle log_throttle;
};

struct subject stream_name(const struct bus *bus, size_t shard, enum stream_kind kind);

// Creates the stream if there is none. The error is ERROR_INVALID if it was made for another number
// of shards.
bool stream_open(struct stream *stream, struct error *error);
// Brings `first`, `last` and `leader` up to date.
bool stream_refresh(struct stream *stream, struct error *error);
// The same for a stream that is known to have reached `seq`. A leader that has less is asked to
// step down, and if others have no more either, that is accepted.
bool stream_refresh_beyond(struct stream *stream, uint64_t seq, struct error *error);
// For the caller to destroy, or NULL.
natsMsg *stream_get(struct stream *stream, uint64_t seq, struct error *error);

#define STREAM_NOTE_HEADER "Narxd-Position"

// Stores a message right after `last`, once, or fails with ERROR_BUSY because another writer has
// come between. `note` goes in its header, unless it is NULL.
bool stream_append(struct stream *stream, const char *subject, const char *note, const void *data,
                   size_t size, struct error *error);
// Deletes the messages before `seq`. It leaves the rest for next time at the first trouble.
void stream_trim(struct stream *stream, uint64_t seq);

// After a failed call of the library: pauses, and says whether to try again.
bool stream_may_retry(struct stream *stream, const char *action, natsStatus status,
                      struct error *error);
