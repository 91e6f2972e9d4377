#include "clients/nats/result_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool append(struct result_log *results, const struct subject *subject, const char *data,
                   size_t size, struct error *error)
{
    const struct position *at = &results->position;
    char note[160 + ARITHMETIC_SIZE];
    snprintf(note, sizeof note,
             "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s",
             at->snapshot.first, at->snapshot.last, at->done, at->turn_end, at->written, at->digest,
             at->arithmetic);
    return stream_append(results->stream, subject->text, note, data, size, error);
}

static bool read_position(struct position *at, const char *note)
{
    uint64_t *numbers[] = {&at->snapshot.first, &at->snapshot.last, &at->done,
                           &at->turn_end,       &at->written,       &at->digest};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        char *end;
        *numbers[i] = strtoull(note, &end, 10);
        if (end == note)
            return false;
        note = end;
    }
    snprintf(at->arithmetic, sizeof at->arithmetic, "%s", note + (*note == ' '));
    return true;
}

bool result_log_mark(struct result_log *results, struct error *error)
{
    const struct bus *bus = results->stream->bus;
    struct subject subject = bus_subject(bus, "log.%zu.lease", results->stream->shard);
    return append(results, &subject, bus->settings->member, strlen(bus->settings->member), error);
}

bool result_log_claim(struct result_log *results, uint64_t reached, struct error *error)
{
    struct stream *stream = results->stream;
    if (!stream_refresh_beyond(stream, reached, error))
        return false;
    // Something else that was published on the log's subjects has no position.
    for (uint64_t seq = stream->last; seq; seq--) {
        natsMsg *message = stream_get(stream, seq, error);
        if (!message)
            return false;
        bool found = read_position(&results->position, bus_header(message, STREAM_NOTE_HEADER));
        natsMsg_Destroy(message);
        if (found)
            break;
    }
    return result_log_mark(results, error);
}

bool result_log_publish(struct result_log *results, struct outputs *outputs, size_t skipped,
                        struct error *error)
{
    const msgpack_sbuffer *bytes = &outputs->list.buffer;
    msgpack_unpacked output = {0};
    bool written = true;
    for (size_t i = 0, offset = 0; written && i < outputs->count; i++) {
        written = msgpack_unpack_next(&output, bytes->data, bytes->size, &offset) > 0 ||
                  error_no_memory(error);
        if (!written || i < skipped)
            continue;
        const msgpack_object_bin *payload = &value_at(&output.data, 1)->via.bin;
        struct subject subject =
            bus_subject(results->stream->bus, "log.%zu.%.*s", results->stream->shard,
                        VALUE_TEXT(value_at(&output.data, 0)));
        results->position.written++;
        written = append(results, &subject, payload->ptr, payload->size, error);
    }
    msgpack_unpacked_destroy(&output);
    outputs_clear(outputs);
    return written;
}
