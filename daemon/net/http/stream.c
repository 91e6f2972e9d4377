#include "daemon/net/http/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/net/http/ask.h"
#include "daemon/net/http/parameters.h"
#include "daemon/net/http/scope.h"
#include "proto/value/json.h"

enum { HEARTBEAT_MS = 5000, BLOCK_BYTES = 32 << 10, KEPT_BYTES = MEBIBYTE };

struct stream {
    struct http_peer *peer;
    // Each event is a list of its name and its data. They are read from one while the other fills.
    struct writer filling, draining;
    size_t drained;
    char *text; // of the event that is going out
    size_t text_size, text_sent;
    struct scope scope;
    bool is_resumable; // it follows one session by name
    bool has_ended;
    uint64_t sent_ms;
    size_t charged;
};

static uint64_t now_ms(const struct stream *stream)
{
    return uv_now(service_loop(stream->peer->server->service));
}

static size_t waiting_bytes(const struct stream *stream)
{
    return stream->filling.buffer.size + stream->draining.buffer.size - stream->drained;
}

static void charge(struct stream *stream)
{
    service_charge(stream->peer->server->service, &stream->charged,
                   stream->filling.buffer.alloc + stream->draining.buffer.alloc +
                       scope_bytes(&stream->scope));
}

size_t stream_room(const struct stream *stream)
{
    size_t limit = peer_config(stream->peer)->limits.feed_bytes;
    return MIN(limit - MIN(limit, waiting_bytes(stream)),
               service_spare_memory(stream->peer->server->service));
}

void stream_take(struct stream *stream, const struct notice *notice)
{
    if (!scope_take(&stream->scope, notice, &stream->filling)) {
        writer_list(&stream->filling, NULL);
        writer_text(&stream->filling, NULL, notice_names[notice->kind]);
        notice_write(notice, NULL, &stream->filling);
        writer_end(&stream->filling);
    }
    charge(stream);
}

void stream_wake(struct stream *stream)
{
    struct client *client = stream->peer->client;
    stream->has_ended |= client_access(client) == ACCESS_NONE || stream->filling.failed;
    if (waiting_bytes(stream) || stream->has_ended)
        peer_resume(stream->peer);
}

void stream_end(struct stream *stream)
{
    stream->has_ended = true;
    peer_resume(stream->peer);
}

static void set_text(struct stream *stream, int size)
{
    stream->has_ended |= size < 0;
    stream->text = size < 0 ? NULL : stream->text;
    stream->text_size = MAX(size, 0);
    stream->text_sent = 0;
}

// Heartbeats tell the client and any proxy that we are there.
void stream_tick(struct stream *stream)
{
    client_has_room(stream->peer->client);
    if (waiting_bytes(stream) || stream->text)
        return;
    scope_write_frame(&stream->scope, now_ms(stream), &stream->filling);
    if (now_ms(stream) - stream->sent_ms >= HEARTBEAT_MS)
        set_text(stream, asprintf(&stream->text, ":\n\n"));
    if (stream->text)
        peer_resume(stream->peer);
    stream_wake(stream);
}

// An event's id is where to resume after it: `from`, and after a dash `from_event` unless it is 0.
static void format_event(struct stream *stream, const msgpack_object *event)
{
    const msgpack_object *map = value_at(event, 1);
    const msgpack_object *next = value_get(map, "next"), *index = value_get(map, "index");
    char id[64] = "", *data = json_from_value(map, JSON_ONE_LINE);
    if (next && stream->is_resumable)
        snprintf(id, sizeof id, "id: %" PRIu64 "\n", next->via.u64);
    else if (index && stream->is_resumable)
        snprintf(id, sizeof id, "id: %" PRIu64 "-%" PRIu64 "\n", value_get(map, "seq")->via.u64,
                 index->via.u64 + 1);
    set_text(stream, data ? asprintf(&stream->text, "event: %.*s\ndata: %s\n%s\n",
                                     VALUE_TEXT(value_at(event, 0)), data, id)
                          : -1);
    free(data);
}

// False if there is none.
static bool next_event(struct stream *stream)
{
    if (stream->drained == stream->draining.buffer.size) {
        struct writer emptied = stream->draining;
        (emptied.buffer.alloc > KEPT_BYTES ? writer_free : writer_clear)(&emptied);
        stream->draining = stream->filling;
        stream->filling = emptied;
        stream->drained = 0;
        charge(stream);
    }
    const msgpack_sbuffer *events = &stream->draining.buffer;
    msgpack_unpacked tree = {0};
    if (events->size && !stream->draining.failed &&
        msgpack_unpack_next(&tree, events->data, events->size, &stream->drained) > 0)
        format_event(stream, &tree.data);
    else
        stream->has_ended |= events->size || stream->draining.failed;
    msgpack_unpacked_destroy(&tree);
    return stream->text;
}

static ssize_t on_read(void *context, uint64_t position, char *block, size_t room)
{
    (void)position;
    struct stream *stream = context;
    size_t size = 0;
    while (size < room && !stream->has_ended && (stream->text || next_event(stream))) {
        size_t piece = MIN(room - size, stream->text_size - stream->text_sent);
        memcpy(block + size, stream->text + stream->text_sent, piece);
        size += piece;
        stream->text_sent += piece;
        if (stream->text_sent == stream->text_size) {
            free(stream->text);
            stream->text = NULL;
        }
    }
    if (size) {
        stream->sent_ms = now_ms(stream);
        peer_allow(stream->peer, peer_config(stream->peer)->web.idle_s);
    } else if (stream->has_ended) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    } else {
        peer_suspend(stream->peer);
    }
    return (ssize_t)size;
}

static void render(struct exchange *exchange)
{
    exchange_respond(exchange, "text/event-stream",
                     MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, on_read,
                                                       exchange->stream, NULL));
    if (exchange->response) // or nginx would hold events back
        MHD_add_response_header(exchange->response, "X-Accel-Buffering", "no");
}

static bool names_one_session(const msgpack_object *session)
{
    if (!value_is_type(session, MSGPACK_OBJECT_STR))
        return false;
    for (const char *mark = "*?[\\"; *mark; mark++)
        if (memchr(session->via.str.ptr, *mark, session->via.str.size))
            return false;
    return true;
}

static void resume_after(struct exchange *exchange, const char *id)
{
    char *dash;
    msgpack_object number = {MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = strtoull(id, &dash, 10)};
    parameters_put(exchange, "from", number);
    number.via.u64 = *dash == '-' ? strtoull(dash + 1, NULL, 10) : 0;
    parameters_put(exchange, "from_event", number);
}

static void close_stream(struct exchange *exchange)
{
    struct stream *stream = exchange->stream;
    struct http_peer *peer = stream->peer;
    client_close(peer->client); // and with it the subscription
    peer->client = NULL;
    service_charge(peer->server->service, &stream->charged, 0);
    scope_free(&stream->scope);
    writer_free(&stream->filling);
    writer_free(&stream->draining);
    free(stream->text);
    free(stream);
}

static bool open_stream(struct exchange *exchange)
{
    struct stream *stream = exchange->stream = calloc(1, sizeof *stream);
    if (!stream)
        return error_no_memory(&exchange->error);
    exchange->cleanup = close_stream;
    stream->peer = exchange->peer;
    stream->sent_ms = now_ms(stream);
    stream->is_resumable = names_one_session(value_get(&exchange->parameters, "session"));
    // A first comment lets the client see at once that it is subscribed.
    set_text(stream, asprintf(&stream->text, ":\n\n"));

    const char *last = peer_header(exchange->peer, "Last-Event-ID");
    if (last && *last && stream->is_resumable)
        resume_after(exchange, last);
    return scope_read(&stream->scope, exchange) &&
           (!stream->scope.span || stream->is_resumable ||
            error_set(&exchange->error, ERROR_INVALID, "span needs one session, by its name"));
}

static void subscribe(struct exchange *exchange)
{
    if (open_stream(exchange))
        ask_service(exchange);
    else
        peer_resume(exchange->peer);
}

void stream_start(struct exchange *exchange)
{
    exchange->render = render;
    parameters_read(exchange, subscribe);
}
