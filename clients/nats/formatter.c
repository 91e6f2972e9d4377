#include "clients/nats/formatter.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "clients/nats/bus.h"
#include "proto/rpc/wire.h"

// The most that a row takes beside its columns, and a column beside its name.
enum { ROW_BYTES = 512, COLUMN_BYTES = 40 };

static bool gather(void *context, const char *session, const char *line, size_t size)
{
    (void)session;
    return msgpack_sbuffer_write(&((struct formatter *)context)->message, line, size) == 0;
}

// Completes the notice whose map is open, encodes it into `message`, and frees it.
static void encode(struct formatter *formatter, const char *kind, struct writer *notice)
{
    msgpack_unpacked tree = {0};
    writer_text(notice, "session", formatter->session);
    writer_end(notice);
    const msgpack_object *map = writer_decode(notice, &tree);
    formatter->message.size = 0;
    backend_require_memory(
        formatter->backend,
        map && formatter->encoder &&
            !encoder_take(formatter->encoder, kind, map, (int64_t)formatter->backend->time_us));
    msgpack_unpacked_destroy(&tree);
    writer_free(notice);
}

static void add_message(struct formatter *formatter, struct outputs *outputs, const char *kind)
{
    backend_add(formatter->backend, outputs, kind, formatter->session, formatter->message.data,
                formatter->message.size);
}

void formatter_open(struct formatter *formatter, enum encoder_format format,
                    const msgpack_object *layout)
{
    const msgpack_object *columns = value_get(layout, "columns");
    formatter->width = MAX(value_count(columns), 1);
    formatter->seq = (uint64_t)value_number(value_get(layout, "seq"));
    // By the longest that a row can be, so that a replay cuts the same messages on any CPU.
    size_t row_bytes = ROW_BYTES + formatter->width * COLUMN_BYTES + 2 * wire_size(columns);
    formatter->rows_a_message = MAX(BUS_PIECE_BYTES / row_bytes, 1);
    encoder_free(formatter->encoder);
    formatter->encoder = encoder_new(format, gather, formatter);
    struct writer notice = {0};
    writer_map(&notice, NULL);
    writer_entries(&notice, layout);
    encode(formatter, "layout", &notice);
}

void formatter_close(struct formatter *formatter)
{
    encoder_free(formatter->encoder);
    msgpack_sbuffer_destroy(&formatter->message);
}

void formatter_take_results(struct formatter *formatter, const msgpack_object *reply)
{
    const msgpack_object *rows = value_get(reply, "results");
    if (!value_is_type(rows, MSGPACK_OBJECT_BIN))
        return;
    size_t row_bytes = formatter->width * sizeof(double),
           most = formatter->rows_a_message * row_bytes;
    for (size_t done = 0; done < rows->via.bin.size; done += most) {
        struct writer notice = {0};
        writer_map(&notice, NULL);
        writer_bin(&notice, "rows", rows->via.bin.ptr + done, MIN(rows->via.bin.size - done, most));
        encode(formatter, "predictions", &notice);
        add_message(formatter, &formatter->backend->results, "results");
    }
    formatter->seq += rows->via.bin.size / row_bytes;
}

static void add_event(struct formatter *formatter, struct writer *notice, bool is_alarm)
{
    encode(formatter, "events", notice);
    add_message(formatter, &formatter->backend->events, is_alarm ? "alarms" : "events");
}

void formatter_take_event(struct formatter *formatter, const msgpack_object *event)
{
    static const char *const alarms[] = {"alarm", "alarm_ended", NULL};
    struct writer notice = {0};
    writer_map(&notice, NULL);
    writer_entries(&notice, event);
    add_event(formatter, &notice, value_choice(value_get(event, "kind"), alarms) >= 0);
}

void formatter_announce(struct formatter *formatter, const char *kind, const char *format, ...)
{
    char text[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct writer notice = {0};
    writer_map(&notice, NULL);
    writer_integer(&notice, "seq", (int64_t)formatter->seq);
    writer_text(&notice, "kind", kind);
    writer_text(&notice, "text", text);
    add_event(formatter, &notice, false);
}
