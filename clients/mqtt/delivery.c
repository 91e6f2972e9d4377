#include "clients/mqtt/delivery.h"

#include <inttypes.h>
#include <sys/param.h>

#include "clients/bridge/log.h"
#include "proto/base/now.h"

enum { TRIM_MS = 1000 };

void delivery_start(struct delivery *delivery, struct narx *narx, size_t most_samples)
{
    delivery->narx = narx;
    delivery->most_samples = most_samples;
    delivery->is_writer = false;
}

static struct writer *begin(struct delivery *delivery)
{
    return request_begin(&delivery->request, delivery->session);
}

static const msgpack_object *call(struct delivery *delivery, const char *method)
{
    writer_end(&delivery->request);
    const msgpack_object *reply = narx_request(delivery->narx, method, &delivery->request);
    // A session that was deleted took its samples with it, and its successor must not get them.
    if (!reply && delivery->is_writer && narx_last_error(delivery->narx)->code == ERROR_NOT_FOUND)
        delivery->durable = delivery->sent;
    return reply;
}

// An empty push makes the bridge the writer, and tells how far narxd has got.
static const msgpack_object *ask_progress(struct delivery *delivery)
{
    writer_bin(begin(delivery), "samples", NULL, 0);
    return call(delivery, "push");
}

static void drop_stored(struct delivery *delivery, const msgpack_object *progress)
{
    struct queue *queue = delivery->queue;
    spool_begin(queue->spool);
    // While narxd's disk fails nothing becomes durable, and new messages still need room.
    bool needs_room = value_get(progress, "storage") && queue->bytes > delivery->share_bytes / 2;
    delivery->durable =
        MAX(delivery->durable, reply_count(progress, needs_room ? "offset" : "durable"));
    queue_drop_batches(queue, delivery->dropped = delivery->durable);
    spool_commit(queue->spool);
    delivery->next_trim_ms = now_steady_ms() + TRIM_MS;
}

static bool read_batch(struct delivery *delivery, uint64_t offset)
{
    spool_begin(delivery->queue->spool);
    bool found = queue_read_batch(delivery->queue, offset, &delivery->batch);
    spool_commit(delivery->queue->spool);
    return found;
}

static bool mark_gap(struct delivery *delivery, int64_t lost)
{
    writer_integer(begin(delivery), "lost", lost);
    return call(delivery, "gap");
}

// If narxd's count is not among the batches, one of the two has started afresh or from a backup.
// The series then goes on after a gap, under narxd's numbers.
static bool claim(struct delivery *delivery)
{
    struct queue *queue = delivery->queue;
    if (!read_batch(delivery, delivery->durable))
        return true;
    const msgpack_object *progress = ask_progress(delivery);
    if (!progress)
        return false;
    uint64_t offset = reply_count(progress, "offset"), first = delivery->batch.first;
    if (offset < first || offset > queue->next) {
        if (reply_count(progress, "seq") && !mark_gap(delivery, 0))
            return false;
        log_message(NULL,
                    "%s counts %" PRIu64 " samples from the bridge, not %" PRIu64 "; going on",
                    delivery->session, offset, first);
        spool_begin(queue->spool);
        queue_drop_batches(queue, first);
        queue_renumber(queue, (int64_t)(offset - first));
        spool_commit(queue->spool);
    }
    delivery->sent = offset;
    delivery->durable = delivery->dropped = 0;
    return delivery->is_writer = true;
}

// Offsets do not count a gap, so it is sent again unless narxd has the sample that follows it.
static bool send_batch(struct delivery *delivery)
{
    const struct batch *batch = &delivery->batch;
    size_t sample_bytes = batch->rows.size / (batch->end - batch->first);
    if (batch->gap != NO_GAP && delivery->sent == batch->first && !mark_gap(delivery, batch->gap))
        return false;
    while (delivery->sent < batch->end) {
        size_t count = MIN(batch->end - delivery->sent, delivery->most_samples);
        struct writer *push = begin(delivery);
        writer_integer(push, "offset", (int64_t)delivery->sent);
        writer_bin(push, "samples",
                   batch->rows.data + (delivery->sent - batch->first) * sample_bytes,
                   count * sample_bytes);
        const msgpack_object *progress = call(delivery, "push");
        if (!progress)
            return false;
        delivery->sent += count;
        delivery->durable = reply_count(progress, "durable");
    }
    return true;
}

// Only this thread changes `next`, so it may read that outside a transaction.
bool delivery_send(struct delivery *delivery)
{
    const struct queue *queue = delivery->queue;
    if (!delivery->is_writer && delivery->durable < queue->next && !claim(delivery))
        return false;
    if (!delivery->is_writer) {
        delivery->durable = queue->next;
        return true;
    }
    while (delivery->sent < queue->next && read_batch(delivery, delivery->sent))
        if (!send_batch(delivery))
            return false;
    if (delivery->dropped == delivery->sent || now_steady_ms() < delivery->next_trim_ms)
        return true;
    const msgpack_object *progress = ask_progress(delivery);
    if (progress)
        drop_stored(delivery, progress);
    return progress;
}

bool delivery_finish(struct delivery *delivery)
{
    if (!delivery->is_writer)
        return true;
    begin(delivery);
    const msgpack_object *progress = call(delivery, "sync");
    if (!progress)
        return false;
    drop_stored(delivery, progress);
    begin(delivery);
    return call(delivery, "release");
}

void delivery_close(struct delivery *delivery)
{
    msgpack_sbuffer_destroy(&delivery->batch.rows);
    writer_free(&delivery->request);
}
