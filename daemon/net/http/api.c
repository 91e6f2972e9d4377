#include "daemon/net/http/api.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/net/http/ask.h"
#include "daemon/net/http/guard.h"
#include "daemon/net/http/parameters.h"
#include "daemon/net/http/peer_client.h"
#include "proto/base/utf8.h"
#include "proto/value/json.h"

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
static bool become_producer(struct exchange *exchange, const char *producer)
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

static void ask_as_producer(struct exchange *exchange)
{
    const struct http_peer *peer = exchange->peer;
    const char *producer = peer_header(peer, "Narx-Producer");
    bool matters = strcmp(exchange->method, "push") == 0 || strcmp(exchange->method, "sync") == 0;
    producer = producer ? producer : "";
    if (!matters || (!peer->is_replaced && strcmp(peer->producer, producer) == 0) ||
        become_producer(exchange, producer))
        ask_service(exchange);
    else
        peer_resume(exchange->peer);
}

void api_start(struct exchange *exchange)
{
    exchange->render = render;
    if (is_utf8(exchange->method, strlen(exchange->method)))
        parameters_read(exchange, ask_as_producer);
    else
        error_record(&exchange->error, ERROR_MALFORMED, NULL, "the path is not UTF-8");
}
