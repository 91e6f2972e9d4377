// One session's part of the spool. Its messages are decoded into batches, which are kept until
// narxd has stored them. Every call, and every use of a member, belongs in a transaction of the
// spool.
#pragma once

#include <msgpack.h>

#include "clients/mqtt/spool.h"

struct queue {
    struct spool *spool;
    int64_t id;
    size_t bytes;       // in messages and batches
    uint64_t next;      // the offset of the next sample to be decoded
    bool ends_in_a_gap; // so another would say nothing
};

// Finds or makes the queue. If it was last fed by another topic or by none, it gets a gap.
void queue_open(struct queue *queue, struct spool *spool, const char *session, const char *topic);
// Call it once every queue is open. It logs those that are left over and hold messages.
void queues_set_others_aside(struct spool *spool);

// What a message of this size adds to `bytes`.
size_t queue_cost(size_t size);
void queue_add_message(struct queue *queue, const char *payload, size_t size);
void queue_add_gap(struct queue *queue);
size_t queue_count_messages(const struct queue *queue);

// `payload` is NULL for a gap.
typedef void queue_reader(void *context, const char *payload, size_t size, uint64_t arrival_ms);
// Removes the oldest messages, about `most_bytes` of them. Returns their cost.
size_t queue_take_messages(struct queue *queue, size_t most_bytes, queue_reader *read,
                           void *context);

// The decoder's state after the last message taken. `fields` names the columns of the batches.
// Loading gives NULL if they were others, and else bytes that are valid until the next call.
void queue_save_decoder(struct queue *queue, const msgpack_sbuffer *fields,
                        const msgpack_sbuffer *state);
const msgpack_sbuffer *queue_load_decoder(struct queue *queue, const msgpack_sbuffer *fields);

enum { NO_GAP = -1 };

// The samples from offset `first` up to `end`.
struct batch {
    uint64_t first, end;
    int64_t gap; // before the first: NO_GAP, or `lost` as narxd takes it
    msgpack_sbuffer rows;
};

void queue_add_batch(struct queue *queue, int64_t gap, const double *rows, size_t count,
                     size_t width);
// Copies the first batch that ends after `offset`. False if there is none.
bool queue_read_batch(struct queue *queue, uint64_t offset, struct batch *batch);
// Removes the batches that end by `offset`, and returns how many samples they held.
uint64_t queue_drop_batches(struct queue *queue, uint64_t offset);
// Adds `shift` to every offset.
void queue_renumber(struct queue *queue, int64_t shift);
