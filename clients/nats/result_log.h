// A shard's output stream, called its log. It is also the lease on the shard.
//
// Every message is written on condition that nobody else has written since the last. So whoever
// wrote last holds the shard, and any earlier owner can publish nothing more. Every message also
// says where the shard stands, so the last is all that a successor needs.
#pragma once

#include "clients/nats/snapshot.h"

struct position {
    struct snapshot snapshot;
    // The outputs of the inputs up to `done` are in the log, and the first `written` of those of
    // the turn that runs from there up to `turn_end`.
    uint64_t done, turn_end, written;
    uint64_t digest;                  // the reader's, from the snapshot up to `turn_end`
    char arithmetic[ARITHMETIC_SIZE]; // that worked them out
};

struct result_log {
    struct stream *stream;
    struct position position;
};

// Reads the position, and takes the lease. `reached` is how far the log is known to have got. The
// error is ERROR_BUSY if another wrote meanwhile.
bool result_log_claim(struct result_log *results, uint64_t reached, struct error *error);
// Writes the position, with nothing else to say.
bool result_log_mark(struct result_log *results, struct error *error);
// Writes the outputs but for the first `skipped`, counts each in the position, and empties the
// list.
bool result_log_publish(struct result_log *results, struct outputs *outputs, size_t skipped,
                        struct error *error);
