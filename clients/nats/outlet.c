#include "clients/nats/outlet.h"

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
    return msgpack_sbuffer_write(&((struct outlet *)context)->message, line, size) == 0;
}

// Completes the notice whose map is open, encodes it into `message`, and frees it.
static void encode(struct outlet *outlet, const char *kind, struct writer *notice)
{
    msgpack_unpacked tree = {0};
    writer_text(notice, "session", outlet->session);
    writer_end(notice);
    const msgpack_object *map = writer_decode(notice, &tree);
    outlet->message.size = 0;
    host_require_memory(outlet->host, map && outlet->encoder &&
                                          !encoder_take(outlet->encoder, kind, map,
                                                        (int64_t)outlet->host->time_us));
    msgpack_unpacked_destroy(&tree);
    writer_free(notice);
}

static void add_message(struct outlet *outlet, struct outputs *outputs, const char *kind)
{
    host_add(outlet->host, outputs, kind, outlet->session, outlet->message.data,
             outlet->message.size);
}

void outlet_open(struct outlet *outlet, enum encoder_format format, const msgpack_object *layout)
{
    const msgpack_object *columns = value_get(layout, "columns");
    outlet->width = MAX(value_count(columns), 1);
    outlet->seq = (uint64_t)value_number(value_get(layout, "seq"));
    // By the longest that a row can be, so that a replay cuts the same messages on any CPU.
    size_t row_bytes = ROW_BYTES + outlet->width * COLUMN_BYTES + 2 * wire_size(columns);
    outlet->rows_a_message = MAX(BUS_PIECE_BYTES / row_bytes, 1);
    encoder_free(outlet->encoder);
    outlet->encoder = encoder_new(format, gather, outlet);
    struct writer notice = {0};
    writer_map(&notice, NULL);
    wire_write_entries(&notice, layout);
    encode(outlet, "layout", &notice);
}

void outlet_close(struct outlet *outlet)
{
    encoder_free(outlet->encoder);
    msgpack_sbuffer_destroy(&outlet->message);
}

void outlet_take_results(struct outlet *outlet, const msgpack_object *reply)
{
    const msgpack_object *rows = value_get(reply, "results");
    if (!value_is_type(rows, MSGPACK_OBJECT_BIN))
        return;
    size_t row_bytes = outlet->width * sizeof(double), most = outlet->rows_a_message * row_bytes;
    for (size_t done = 0; done < rows->via.bin.size; done += most) {
        struct writer notice = {0};
        writer_map(&notice, NULL);
        writer_bin(&notice, "rows", rows->via.bin.ptr + done, MIN(rows->via.bin.size - done, most));
        encode(outlet, "predictions", &notice);
        add_message(outlet, &outlet->host->results, "results");
    }
    outlet->seq += rows->via.bin.size / row_bytes;
}

static void add_event(struct outlet *outlet, struct writer *notice, bool is_alarm)
{
    encode(outlet, "events", notice);
    add_message(outlet, &outlet->host->events, is_alarm ? "alarms" : "events");
}

void outlet_take_event(struct outlet *outlet, const msgpack_object *event)
{
    static const char *const alarms[] = {"alarm", "alarm_ended", NULL};
    struct writer notice = {0};
    writer_map(&notice, NULL);
    wire_write_entries(&notice, event);
    add_event(outlet, &notice, value_choice(value_get(event, "kind"), alarms) >= 0);
}

void outlet_announce(struct outlet *outlet, const char *kind, const char *format, ...)
{
    char text[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct writer notice = {0};
    writer_map(&notice, NULL);
    writer_integer(&notice, "seq", (int64_t)outlet->seq);
    writer_text(&notice, "kind", kind);
    writer_text(&notice, "text", text);
    add_event(outlet, &notice, false);
}
