// A shard's output stream, which is also its lease.
//
// Every message is written on condition that nobody else has written since the last. So whoever
// wrote last holds the shard, and any earlier holder can publish nothing more. Every message also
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

struct log {
    struct stream *stream;
    struct position position;
};

// Reads the position, and takes the lease. `reached` is how far the log is known to have got. The
// error is ERROR_BUSY if another wrote meanwhile.
bool log_claim(struct log *log, uint64_t reached, struct error *error);
// Writes the position, with nothing else to say.
bool log_mark(struct log *log, struct error *error);
// Writes the outputs but for the first `skipped`, counts each in the position, and empties the
// list.
bool log_publish(struct log *log, struct outputs *outputs, size_t skipped, struct error *error);
