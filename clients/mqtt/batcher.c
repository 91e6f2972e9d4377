#include "clients/mqtt/batcher.h"

#include <inttypes.h>
#include <string.h>

enum { TURN_BYTES = 256 << 10 };

static void end_batch(struct batcher *batcher)
{
    size_t count = batcher->rows.size / sizeof(double) / batcher->width;
    if (!count)
        return;
    queue_add_batch(batcher->queue, batcher->gap, (double *)batcher->rows.data, count,
                    batcher->width);
    batcher->rows.size = 0;
    batcher->gap = NO_GAP;
}

static void take_samples(void *context, const double *rows, size_t count)
{
    struct batcher *batcher = context;
    if (msgpack_sbuffer_write(&batcher->rows, (const char *)rows,
                              count * batcher->width * sizeof *rows) == 0)
        return;
    end_batch(batcher);
    queue_add_batch(batcher->queue, batcher->gap, rows, count, batcher->width);
    batcher->gap = NO_GAP;
}

// The decoder tells of a gap only once it has the sample that follows.
static void take_gap(void *context, uint64_t lost)
{
    struct batcher *batcher = context;
    end_batch(batcher);
    batcher->gap = (int64_t)lost;
}

static void note_bad_record(void *context, const char *why)
{
    struct batcher *batcher = context;
    log_message(&batcher->log_throttle, "%s: bad record %" PRIu64 ": %s", batcher->settings->topic,
                ++batcher->bad_records, why);
}

static void save(struct batcher *batcher)
{
    end_batch(batcher);
    writer_clear(&batcher->saved);
    decoder_save(batcher->decoder, &batcher->saved);
    queue_save_decoder(batcher->queue, &batcher->fields.buffer, &batcher->saved.buffer);
}

static void restore(struct batcher *batcher)
{
    const msgpack_sbuffer *saved = queue_load_decoder(batcher->queue, &batcher->fields.buffer);
    msgpack_unpacked tree = {0};
    if (saved && msgpack_unpack_next(&tree, saved->data, saved->size, &(size_t){0}) > 0)
        decoder_restore(batcher->decoder, &tree.data);
    msgpack_unpacked_destroy(&tree);
    uint64_t dropped = saved ? 0 : queue_drop_batches(batcher->queue, batcher->queue->next);
    if (dropped)
        log_message(NULL, "%s has other channels now; dropped %" PRIu64 " samples of the old ones",
                    batcher->settings->session, dropped);
}

bool batcher_open(struct batcher *batcher, const msgpack_object *layout, struct error *error)
{
    struct writer fields = {0};
    writer_value(&fields, NULL, value_get(layout, "fields"));
    if (fields.failed) {
        writer_free(&fields);
        return error_no_memory(error);
    }
    bool fits = batcher->decoder && fields.buffer.size == batcher->fields.buffer.size &&
                memcmp(fields.buffer.data, batcher->fields.buffer.data, fields.buffer.size) == 0;
    writer_free(&batcher->fields);
    batcher->fields = fields;
    if (fits)
        return true;
    const struct decoder_handler handler = {take_samples, take_gap, note_bad_record, batcher};
    decoder_free(batcher->decoder);
    batcher->decoder = decoder_new(&batcher->settings->record, layout, &handler, error);
    batcher->width = value_count(value_get(layout, "fields"));
    batcher->gap = NO_GAP;
    if (batcher->decoder)
        restore(batcher);
    return batcher->decoder;
}

// The decoder goes by the times of arrival, so a backlog is joined as it would have been live.
static void read_message(void *context, const char *payload, size_t size, uint64_t arrival_ms)
{
    struct batcher *batcher = context;
    if (payload)
        decoder_message(batcher->decoder, payload, size);
    else
        decoder_interrupt(batcher->decoder);
    if (arrival_ms > batcher->now_ms)
        decoder_flush(batcher->decoder, batcher->now_ms = arrival_ms);
}

void batcher_decode(struct batcher *batcher)
{
    uint64_t now_ms = spool_now_ms(batcher->queue->spool), next = batcher->queue->next;
    if (now_ms < batcher->idle_until_ms)
        return;
    size_t taken = queue_take_messages(batcher->queue, TURN_BYTES, read_message, batcher);
    batcher->has_more = taken >= TURN_BYTES;
    if (!batcher->has_more)
        batcher->now_ms = now_ms;
    // Samples that wait in the decoder are saved each time, so then it works less often.
    if (decoder_flush(batcher->decoder, batcher->now_ms) && !batcher->has_more)
        batcher->idle_until_ms = now_ms + DECODER_TICK_MS / 2;
    if (taken || batcher->rows.size || batcher->queue->next != next)
        save(batcher);
}

void batcher_finish(struct batcher *batcher)
{
    batcher->idle_until_ms = 0;
    batcher_decode(batcher);
    if (batcher->has_more)
        return;
    decoder_end(batcher->decoder, DECODER_CLOSED);
    decoder_flush(batcher->decoder, batcher->now_ms);
    save(batcher);
}

void batcher_close(struct batcher *batcher)
{
    if (batcher->bad_records)
        log_message(NULL, "%s: %" PRIu64 " bad records", batcher->settings->topic,
                    batcher->bad_records);
    decoder_free(batcher->decoder);
    writer_free(&batcher->fields);
    writer_free(&batcher->saved);
    msgpack_sbuffer_destroy(&batcher->rows);
}
