// One queue's batches on their way into a session, each sample once, by the protocol's offsets.
// The calls block on narxd, and take the spool only between its answers.
#pragma once

#include "clients/c/narx_value.h"
#include "clients/mqtt/queue.h"

// Zeroed but for the first three members, it is ready.
struct delivery {
    const char *session;
    struct queue *queue;
    size_t share_bytes; // of the spool
    struct narx *narx;
    size_t most_samples; // in one push
    bool is_writer;
    uint64_t sent, durable, dropped; // offsets; the batches up to `dropped` have left the queue
    uint64_t next_trim_ms;
    struct batch batch;
    struct writer request;
};

// Starts over, on this connection.
void delivery_start(struct delivery *delivery, struct narx *narx, size_t most_samples);
// Sends the batches that narxd lacks, and now and then drops those that it has stored. After a
// failure, which `narx` describes, start over.
bool delivery_send(struct delivery *delivery);
// Waits until narxd has stored what was sent, and lets another client write.
bool delivery_finish(struct delivery *delivery);
void delivery_close(struct delivery *delivery);
