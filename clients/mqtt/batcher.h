// Decoding the messages in one session's queue into batches of samples.
#pragma once

#include "clients/bridge/log.h"
#include "clients/mqtt/queue.h"
#include "clients/mqtt/settings.h"
#include "proto/rig/decoder.h"

// Zeroed but for `settings` and `queue`, it is ready to open.
struct batcher {
    const struct sample_topic *settings;
    struct queue *queue;
    struct decoder *decoder;
    struct writer fields, saved;
    size_t width;
    msgpack_sbuffer rows;   // not yet in a batch
    int64_t gap;            // before those
    uint64_t now_ms;        // as the decoder knows it
    uint64_t idle_until_ms; // until when it is left alone
    bool has_more;          // messages in the queue
    uint64_t bad_records;
    struct throttle log_throttle;
};

// These belong in a transaction of the spool. `layout` is the reply to `open`.
bool batcher_open(struct batcher *batcher, const msgpack_object *layout, struct error *error);
// Decodes some messages. Call it when they come, and every DECODER_TICK_MS.
void batcher_decode(struct batcher *batcher);
// Lets through the whole samples that were waiting for earlier ones.
void batcher_finish(struct batcher *batcher);

void batcher_close(struct batcher *batcher);
