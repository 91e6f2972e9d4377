// Reading a shard's input in order, from any position.
//
// The position is the caller's, so the server's consumer is disposable: after anything unexpected,
// a new one starts at the next message.
//
// With nats-server 2.9, a leader that is deposed keeps the messages that it had not got committed,
// in place of its successor's first ones. So this reads from the present leader's replica alone,
// and keeps a digest by which a replay can tell that it has read the same.
#pragma once

#include "clients/nats/input.h"
#include "clients/nats/stream.h"

// Zeroed but for `stream` and `next`, it is ready.
struct reader {
    struct stream *stream;
    uint64_t next;   // in the stream
    uint64_t digest; // of the messages read, since the caller cleared it
    // If set, it reads from any replica but this one.
    struct server_name avoided;
    struct server_name server; // that the consumer is on
    uint64_t polled_ms, delivered_ms, stored_ms;
    natsSubscription *inbox;
    struct subject pull_subject;
    uint64_t delivered, deadline_ms, check_ms;
    size_t awaited; // messages that the latest request may still bring
    unsigned checks_behind, checks_ahead;
    natsMsg *message;
};

enum reader_outcome {
    READER_FAILED,
    READER_NOTHING,
    READER_INPUT, // valid until the next call
    READER_LOSS,  // the stream lacks what should come next, and `next` has moved to what it has
};

enum reader_outcome reader_next(struct reader *reader, int wait_ms, struct input *input,
                                struct error *error);
// The reader may be used again afterwards.
void reader_close(struct reader *reader);
