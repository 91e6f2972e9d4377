#include "proto/rig/encoder.h"

#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/rpc/result.h"
#include "proto/rpc/wire.h"

const char *const encoder_format_names[] = {"json", "msgpack", "influx", NULL};

// A rig's time in this range, the years 2001 to 2255, is taken as Unix time.
static const double EARLIEST_S = 1e9, LATEST_S = 9e9;
enum { LONGEST_SPREAD_US = 1000000 };

// A session that the subscription follows.
struct followed {
    char name[WIRE_NAME_SIZE];
    bool timed;
    int64_t last_us, last_event_us;
    struct flat_message prepared; // the head, then the key of each column
    size_t width;
    size_t ends[]; // of each of those
};

struct encoder {
    encoder_outlet *outlet;
    void *context;
    struct flat_message message;
    void *sessions; // a search tree of struct followed
};

bool feed_read_topics(const struct feed_settings *settings, unsigned *topics, struct error *error)
{
    static const struct field topic = {.type = FIELD_CHOICE, .choices = topic_names};
    size_t count = value_count(settings->topics);
    *topics = !settings->topics;
    for (size_t i = 0; settings->topics && i < MAX(count, 1); i++) {
        int choice = 0;
        if (!schema_read_value(&topic, count ? value_at(settings->topics, i) : settings->topics,
                               &choice, "a topic", error))
            return false;
        *topics |= 1U << choice;
    }
    return true;
}

struct encoder *encoder_new(enum encoder_format format, encoder_outlet *outlet, void *context)
{
    struct encoder *encoder = malloc(sizeof *encoder);
    if (encoder)
        *encoder = (struct encoder){outlet, context, {format}};
    return encoder;
}

static void free_followed(void *session)
{
    writer_free(&((struct followed *)session)->prepared.bytes);
    free(session);
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    tdestroy(encoder->sessions, free_followed);
    writer_free(&encoder->message.bytes);
    free(encoder);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct span text_of(const msgpack_object *value)
{
    return value && value->type == MSGPACK_OBJECT_STR && value->via.str.size
               ? (struct span){value->via.str.ptr, value->via.str.size}
               : (struct span){"", 0};
}

static void forget(struct encoder *encoder, struct followed *session)
{
    if (!session)
        return;
    tdelete(session, &encoder->sessions, by_name);
    free_followed(session);
}

static void take_layout(struct encoder *encoder, const char *name, const msgpack_object *layout)
{
    const msgpack_object *columns = value_get(layout, "columns");
    size_t width = value_count(columns);
    struct followed *session = calloc(1, sizeof *session + (width + 1) * sizeof *session->ends);
    if (!session)
        return;
    snprintf(session->name, sizeof session->name, "%s", name);
    session->timed = value_is_true(value_get(layout, "timed"));
    session->width = width;
    session->prepared.format = encoder->message.format;
    flat_head(&session->prepared, "narxd", name);
    for (size_t i = 0; i <= width; i++) {
        session->ends[i] = session->prepared.bytes.buffer.size;
        if (i < width)
            flat_key(&session->prepared, text_of(value_at(columns, i)), "");
    }
    if (width <= RESULT_STAMP || session->prepared.bytes.failed ||
        !tsearch(session, &encoder->sessions, by_name))
        free_followed(session);
}

static bool send_message(struct encoder *encoder, const struct followed *session, int64_t time_us)
{
    struct writer *bytes = &encoder->message.bytes;
    flat_end(&encoder->message, time_us);
    bool sent = !bytes->failed && encoder->outlet(encoder->context, session->name,
                                                  bytes->buffer.data, bytes->buffer.size);
    writer_clear(bytes);
    return sent;
}

static double cell(const char *row, size_t column)
{
    double value = 0;
    memcpy(&value, row + column * sizeof value, sizeof value);
    return value;
}

// A database keeps one point for each time, so rows that come together are spread over the time
// since the rows before them.
static int64_t time_of(struct followed *session, const char *row, size_t rows_left, int64_t now_us)
{
    double stamp = cell(row, RESULT_STAMP);
    if (session->timed && stamp >= EARLIEST_S && stamp < LATEST_S) {
        int64_t time_us = llround(stamp * 1e6);
        bool shared = time_us <= session->last_us && session->last_us - time_us < 1000;
        return session->last_us = shared ? session->last_us + 1 : time_us;
    }
    int64_t from_us = MAX(session->last_us, now_us - LONGEST_SPREAD_US);
    return session->last_us = from_us + MAX((now_us - from_us) / (int64_t)rows_left, 1);
}

static size_t take_predictions(struct encoder *encoder, struct followed *session,
                               const msgpack_object *rows, int64_t now_us)
{
    if (!value_is_type(rows, MSGPACK_OBJECT_BIN))
        return 0;
    const char *prepared = session->prepared.bytes.buffer.data, *row = rows->via.bin.ptr;
    const size_t *ends = session->ends;
    for (size_t left = value_doubles_count(rows) / session->width; left; left--) {
        flat_copy(&encoder->message, prepared, ends[0]);
        for (size_t i = 0; i < session->width; i++) {
            if (!isfinite(cell(row, i)))
                continue;
            flat_copy(&encoder->message, prepared + ends[i], ends[i + 1] - ends[i]);
            flat_number(&encoder->message, cell(row, i));
        }
        if (!encoder->message.entries)
            writer_clear(&encoder->message.bytes);
        else if (!send_message(encoder, session, time_of(session, row, left, now_us)))
            return left;
        row += session->width * sizeof(double);
    }
    return 0;
}

static void add_value(struct flat_message *message, struct span prefix, const char *suffix,
                      const msgpack_object *value)
{
    if (isfinite(value_number(value))) {
        flat_key(message, prefix, suffix);
        flat_number(message, value_number(value));
    } else if (text_of(value).length) {
        flat_key(message, prefix, suffix);
        flat_text(message, text_of(value));
    }
}

static void add_members(struct flat_message *message, const msgpack_object *map,
                        const char *const *keys)
{
    for (; *keys; keys++)
        add_value(message, text_of(NULL), *keys, value_get(map, *keys));
}

static void add_tests(struct flat_message *message, const msgpack_object *status)
{
    static const char *const verdicts[] = {"inadequate", "adequate", NULL};
    static const char *const figures[] = {"_rmse", "_error_index", "_fit", "_verdict", NULL};
    add_members(message, status, (const char *const[]){"samples", "verdict", NULL});
    const msgpack_object *outputs = value_get(status, "outputs");
    for (size_t i = 0; value_is_type(outputs, MSGPACK_OBJECT_MAP) && i < outputs->via.map.size;
         i++) {
        struct span name = text_of(&outputs->via.map.ptr[i].key);
        const msgpack_object *output = &outputs->via.map.ptr[i].val;
        for (const char *const *figure = figures; *figure; figure++)
            add_value(message, name, *figure, value_get(output, *figure + 1));
        add_value(message, name, "_advice", value_at(value_get(output, "advice"), 0));
        // Some viewers drop text, so the verdict goes as a number too.
        int verdict = value_choice(value_get(output, "verdict"), verdicts);
        if (verdict >= 0) {
            flat_key(message, name, "_adequate");
            flat_number(message, verdict);
        }
    }
}

static size_t take_report(struct encoder *encoder, struct followed *session, bool tests,
                          const msgpack_object *notice, int64_t now_us)
{
    struct flat_message *message = &encoder->message;
    flat_head(message, tests ? "narxd_tests" : "narxd_events", session->name);
    if (tests)
        add_tests(message, value_get(notice, "status"));
    else
        add_members(message, notice,
                    (const char *const[]){"kind", "output", "text", "fault", "channel", "since",
                                          "size", NULL});
    add_value(message, text_of(NULL), "at_seq",
              value_get(tests ? value_get(notice, "status") : notice, "seq"));
    session->last_event_us = MAX(now_us, session->last_event_us + 1);
    if (message->entries)
        return !send_message(encoder, session, session->last_event_us);
    writer_clear(&message->bytes);
    return 0;
}

size_t encoder_take(struct encoder *encoder, const char *kind, const msgpack_object *notice,
                    int64_t now_us)
{
    char name[WIRE_NAME_SIZE];
    struct span given = text_of(value_get(notice, "session"));
    snprintf(name, sizeof name, "%.*s", (int)given.length, given.text);
    struct followed **found = tfind(name, &encoder->sessions, by_name),
                    *session = found ? *found : NULL;
    if (strcmp(kind, "layout") == 0) {
        forget(encoder, session);
        take_layout(encoder, name, notice);
        return 0;
    }
    if (strcmp(kind, "missed") == 0)
        return (size_t)(fmax(value_number(value_get(notice, "predictions")), 0) +
                        fmax(value_number(value_get(notice, "events")), 0));
    if (!session)
        return 1;
    if (strcmp(kind, "predictions") == 0)
        return take_predictions(encoder, session, value_get(notice, "rows"), now_us);
    size_t lost = take_report(encoder, session, strcmp(kind, "tests") == 0, notice, now_us);
    if (value_is_text(value_get(notice, "kind"), "deleted"))
        forget(encoder, session);
    return lost;
}
