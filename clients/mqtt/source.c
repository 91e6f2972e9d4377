#include "clients/mqtt/source.h"

#include <inttypes.h>
#include <string.h>

enum { TURN_BYTES = 256 << 10 };

static void end_batch(struct source *source)
{
    size_t count = source->rows.size / sizeof(double) / source->width;
    if (!count)
        return;
    queue_add_batch(source->queue, source->gap, (double *)source->rows.data, count, source->width);
    source->rows.size = 0;
    source->gap = NO_GAP;
}

static void take_samples(void *context, const double *rows, size_t count)
{
    struct source *source = context;
    if (msgpack_sbuffer_write(&source->rows, (const char *)rows,
                              count * source->width * sizeof *rows) == 0)
        return;
    end_batch(source);
    queue_add_batch(source->queue, source->gap, rows, count, source->width);
    source->gap = NO_GAP;
}

// The decoder tells of a gap only once it has the sample that follows.
static void take_gap(void *context, uint64_t lost)
{
    struct source *source = context;
    end_batch(source);
    source->gap = (int64_t)lost;
}

static void note_bad_record(void *context, const char *why)
{
    struct source *source = context;
    report(&source->log, "%s: bad record %" PRIu64 ": %s", source->settings->topic,
           ++source->bad_records, why);
}

static void save(struct source *source)
{
    end_batch(source);
    writer_clear(&source->saved);
    decoder_save(source->decoder, &source->saved);
    queue_save_decoder(source->queue, &source->fields.buffer, &source->saved.buffer);
}

static void restore(struct source *source)
{
    const msgpack_sbuffer *saved = queue_load_decoder(source->queue, &source->fields.buffer);
    msgpack_unpacked tree = {0};
    if (saved && msgpack_unpack_next(&tree, saved->data, saved->size, &(size_t){0}) > 0)
        decoder_restore(source->decoder, &tree.data);
    msgpack_unpacked_destroy(&tree);
    uint64_t unfit = saved ? 0 : queue_drop_batches(source->queue, source->queue->next);
    if (unfit)
        report(NULL, "%s has other channels now; dropped %" PRIu64 " samples of the old ones",
               source->settings->session, unfit);
}

bool source_open(struct source *source, const msgpack_object *layout, struct error *error)
{
    struct writer fields = {0};
    writer_value(&fields, NULL, value_get(layout, "fields"));
    if (fields.failed) {
        writer_free(&fields);
        return error_no_memory(error);
    }
    bool fits = source->decoder && fields.buffer.size == source->fields.buffer.size &&
                memcmp(fields.buffer.data, source->fields.buffer.data, fields.buffer.size) == 0;
    writer_free(&source->fields);
    source->fields = fields;
    if (fits)
        return true;
    const struct decoder_handler handler = {take_samples, take_gap, note_bad_record, source};
    decoder_free(source->decoder);
    source->decoder = decoder_new(&source->settings->record, layout, &handler, error);
    source->width = value_count(value_get(layout, "fields"));
    source->gap = NO_GAP;
    if (source->decoder)
        restore(source);
    return source->decoder;
}

// The decoder goes by the times of arrival, so a backlog is joined as it would have been live.
static void read_message(void *context, const char *payload, size_t size, uint64_t arrival_ms)
{
    struct source *source = context;
    if (payload)
        decoder_message(source->decoder, payload, size);
    else
        decoder_interrupt(source->decoder);
    if (arrival_ms > source->now_ms)
        decoder_flush(source->decoder, source->now_ms = arrival_ms);
}

void source_decode(struct source *source)
{
    uint64_t now_ms = spool_now_ms(source->queue->spool), next = source->queue->next;
    if (now_ms < source->rest_ms)
        return;
    size_t taken = queue_take_messages(source->queue, TURN_BYTES, read_message, source);
    source->has_more = taken >= TURN_BYTES;
    if (!source->has_more)
        source->now_ms = now_ms;
    // Samples that wait in the decoder are saved each time, so then it works less often.
    if (decoder_flush(source->decoder, source->now_ms) && !source->has_more)
        source->rest_ms = now_ms + DECODER_TICK_MS / 2;
    if (taken || source->rows.size || source->queue->next != next)
        save(source);
}

void source_finish(struct source *source)
{
    source->rest_ms = 0;
    source_decode(source);
    if (source->has_more)
        return;
    decoder_end(source->decoder, DECODER_CLOSED);
    decoder_flush(source->decoder, source->now_ms);
    save(source);
}

void source_close(struct source *source)
{
    if (source->bad_records)
        report(NULL, "%s: %" PRIu64 " bad records", source->settings->topic, source->bad_records);
    decoder_free(source->decoder);
    writer_free(&source->fields);
    writer_free(&source->saved);
    msgpack_sbuffer_destroy(&source->rows);
}
