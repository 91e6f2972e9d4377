#include "daemon/net/http/api.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "daemon/net/http/guard.h"
#include "daemon/net/http/parameters.h"
#include "daemon/net/http/stream.h"
#include "proto/base/utf8.h"
#include "proto/rpc/wire.h"
#include "proto/value/json.h"

static struct stream *stream_of(const struct http_peer *peer)
{
    return peer->exchange ? peer->exchange->stream : NULL;
}

static void on_reply(void *context, uint64_t tag, const struct error *error, const void *result,
                     size_t size)
{
    (void)tag;
    struct exchange *exchange = ((struct http_peer *)context)->exchange;
    if (!exchange || !exchange->awaits_reply)
        return;
    exchange->has_reply = true;
    if (error)
        exchange->error = *error;
    else if (msgpack_sbuffer_write(&exchange->reply, result, size))
        (void)error_no_memory(&exchange->error);
}

static void on_large_reply(void *context, uint64_t tag, msgpack_sbuffer *result)
{
    (void)tag;
    struct exchange *exchange = ((struct http_peer *)context)->exchange;
    if (!exchange || !exchange->awaits_reply)
        return;
    exchange->has_reply = true;
    exchange->reply = *result;
    *result = (msgpack_sbuffer){0};
}

static void on_notice(void *context, const struct notice *notice)
{
    if (stream_of(context))
        stream_take(stream_of(context), notice);
}

static size_t on_room(void *context)
{
    return stream_of(context) ? stream_room(stream_of(context)) : 0;
}

static void resume(struct exchange *exchange)
{
    peer_resume(exchange->peer);
}

// A client that is ahead of the disk waits for its reply, and so cannot send more.
static void settle(struct exchange *exchange)
{
    struct http_peer *peer = exchange->peer;
    if (!exchange->awaits_reply || !exchange->has_reply || client_is_congested(peer->client))
        return;
    exchange->awaits_reply = false;
    service_charge(peer->server->service, &exchange->charged,
                   exchange->body.size + exchange->reply.size);
    if (exchange->error.code)
        resume(exchange);
    else
        (client_method_writes(exchange->method) ? exchange_work : exchange_work_as_query)(
            exchange, exchange->reply.size, exchange->render, resume);
}

static void on_wake(void *context)
{
    struct http_peer *peer = context;
    if (peer->exchange)
        settle(peer->exchange);
    if (stream_of(peer))
        stream_wake(stream_of(peer));
}

// libmicrohttpd does not watch a connection that is suspended.
static bool has_left(void *context)
{
    struct pollfd socket = {peer_socket(context), POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
}

bool peer_open_client(struct http_peer *peer)
{
    static const struct client_callbacks callbacks = {on_reply, on_notice,      on_room,
                                                      on_wake,  on_large_reply, has_left};
    client_close(peer->client);
    *peer->producer = '\0';
    peer->is_replaced = false;
    peer->client = client_open(peer->server->service, &callbacks, peer, ACCESS_NONE);
    return peer->client;
}

void ask_service(struct exchange *exchange)
{
    exchange->awaits_reply = true;
    if (!exchange->has_reply)
        client_request(exchange->peer->client, 0, exchange->method, strlen(exchange->method),
                       &exchange->parameters);
    settle(exchange);
}

const msgpack_object *ask_reply(struct exchange *exchange, msgpack_unpacked *tree)
{
    const msgpack_object *reply = writer_decode(&(struct writer){exchange->reply}, tree);
    if (!reply)
        (void)error_no_memory(&exchange->error);
    return reply;
}

// A file goes out as itself, so that it can be saved and sent back as it is.
static void render_file(struct exchange *exchange, const msgpack_object *reply)
{
    const msgpack_object_bin *data = &value_get(reply, "data")->via.bin;
    const msgpack_object *whole = value_get(reply, "size");
    char size[24];
    snprintf(size, sizeof size, "%" PRIu64, whole ? whole->via.u64 : data->size);
    exchange_respond(
        exchange, "application/octet-stream",
        MHD_create_response_from_buffer(data->size, (void *)data->ptr, MHD_RESPMEM_MUST_COPY));
    if (exchange->response)
        MHD_add_response_header(exchange->response, "Narx-Size", size);
}

static void render(struct exchange *exchange)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *reply = ask_reply(exchange, &tree);
    if (value_is_type(value_get(reply, "data"), MSGPACK_OBJECT_BIN)) {
        render_file(exchange, reply);
    } else if (reply) {
        char *text = json_from_value(reply, JSON_ONE_LINE);
        exchange_give(exchange, "application/json", text, text ? strlen(text) : 0);
    }
    msgpack_unpacked_destroy(&tree);
}

// A producer's newest client takes over as writer, so a connection gets a new one whenever the
// producer comes to it. A pool of connections may then serve one producer, and a proxy's may serve
// many.
static bool introduce(struct exchange *exchange, const char *producer)
{
    struct http_peer *peer = exchange->peer, *other;
    if (strlen(producer) >= sizeof peer->producer || !is_utf8(producer, strlen(producer)))
        return error_set(&exchange->error, ERROR_INVALID,
                         "Narx-Producer must be up to %d bytes of UTF-8", WIRE_PRODUCER_SIZE - 1);
    if (!peer_open_client(peer))
        return error_no_memory(&exchange->error);
    if (!guard_token(exchange))
        return false;
    LIST_FOREACH (other, &peer->server->peers, link)
        other->is_replaced |= *producer && strcmp(other->producer, producer) == 0;
    struct writer hello = {0};
    writer_map(&hello, NULL);
    writer_text(&hello, "producer", producer);
    writer_end(&hello);
    exchange->awaits_reply = true; // which comes only if this fails, and is then the answer
    client_request_encoded(peer->client, CLIENT_NO_REPLY, "hello", &hello);
    writer_free(&hello);
    snprintf(peer->producer, sizeof peer->producer, "%s", producer);
    peer->is_replaced = exchange->has_reply;
    return true;
}

static void make_as_producer(struct exchange *exchange)
{
    const struct http_peer *peer = exchange->peer;
    const char *producer = peer_header(peer, "Narx-Producer");
    bool matters = strcmp(exchange->method, "push") == 0 || strcmp(exchange->method, "sync") == 0;
    producer = producer ? producer : "";
    if (!matters || (!peer->is_replaced && strcmp(peer->producer, producer) == 0) ||
        introduce(exchange, producer))
        ask_service(exchange);
    else
        resume(exchange);
}

void api_start(struct exchange *exchange)
{
    exchange->render = render;
    if (is_utf8(exchange->method, strlen(exchange->method)))
        parameters_read(exchange, make_as_producer);
    else
        error_record(&exchange->error, ERROR_MALFORMED, NULL, "the path is not UTF-8");
}
