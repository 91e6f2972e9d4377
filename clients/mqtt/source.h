// One session's messages on their way from its queue to batches of samples.
#pragma once

#include "clients/bridge/report.h"
#include "clients/mqtt/queue.h"
#include "clients/mqtt/settings.h"
#include "proto/rig/decoder.h"

// Zeroed but for `settings` and `queue`, it is ready to open.
struct source {
    const struct source_settings *settings;
    struct queue *queue;
    struct decoder *decoder;
    struct writer fields, saved;
    size_t width;
    msgpack_sbuffer rows; // not yet in a batch
    int64_t gap;          // before those
    uint64_t now_ms;      // as the decoder knows it
    uint64_t rest_ms;     // until when it is left alone
    bool has_more;        // messages in the queue
    uint64_t bad_records;
    struct throttle log;
};

// These belong in a transaction of the spool. `layout` is the reply to `open`.
bool source_open(struct source *source, const msgpack_object *layout, struct error *error);
// Decodes some messages. Call it when they come, and every DECODER_TICK_MS.
void source_decode(struct source *source);
// Lets through the whole samples that were waiting for earlier ones.
void source_finish(struct source *source);

void source_close(struct source *source);
