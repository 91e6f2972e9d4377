// A shard's whole state, as a run of messages in its stream of snapshots.
//
// It counts only once the result log names it. The bytes are MessagePack maps, cut anywhere: one
// for the shard, then one for each session.
#pragma once

#include "clients/nats/shard.h"
#include "clients/nats/stream.h"

// Sequence numbers. Both are 0 for the empty shard that every stream starts from.
struct snapshot {
    uint64_t first, last;
};

// Call it between turns. `applied` is the sequence number of the latest input, and `snapshot` the
// last one, which this replaces.
bool snapshot_write(struct shard *shard, uint64_t applied, struct stream *stream,
                    struct snapshot *snapshot, struct error *error);
// Into an empty shard.
bool snapshot_read(struct shard *shard, uint64_t *applied, struct stream *stream,
                   struct snapshot snapshot, struct error *error);
