#include "daemon/net/http/exchange.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/value/json.h"

// Going through more would hold up other clients for longer than changing threads takes.
enum { INLINE_BYTES = 8 << 10 };
// A socket would take megabytes at once, and as many milliseconds of the loop.
enum { SENT_AT_ONCE_BYTES = 128 << 10 };

static const unsigned statuses[ERROR_CODE_COUNT] = {
    [ERROR_MALFORMED] = MHD_HTTP_BAD_REQUEST,
    [ERROR_UNKNOWN_METHOD] = MHD_HTTP_NOT_FOUND,
    [ERROR_INVALID] = MHD_HTTP_BAD_REQUEST,
    [ERROR_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
    [ERROR_EXISTS] = MHD_HTTP_CONFLICT,
    [ERROR_BUSY] = MHD_HTTP_CONFLICT,
    [ERROR_DENIED] = MHD_HTTP_FORBIDDEN,
    [ERROR_LIMIT] = MHD_HTTP_TOO_MANY_REQUESTS,
    [ERROR_NOT_READY] = MHD_HTTP_CONFLICT,
    [ERROR_CANCELLED] = MHD_HTTP_SERVICE_UNAVAILABLE,
    [ERROR_STORAGE] = MHD_HTTP_SERVICE_UNAVAILABLE,
    [ERROR_IO] = MHD_HTTP_INTERNAL_SERVER_ERROR,
    [ERROR_MEMORY] = MHD_HTTP_SERVICE_UNAVAILABLE,
};

bool exchange_begin(struct http_peer *peer)
{
    peer->exchange = calloc(1, sizeof *peer->exchange);
    if (peer->exchange)
        peer->exchange->peer = peer;
    return peer->exchange;
}

static void free_exchange(struct exchange *exchange)
{
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    msgpack_zone_free(exchange->zone);
    msgpack_sbuffer_destroy(&exchange->body);
    msgpack_sbuffer_destroy(&exchange->reply);
    msgpack_sbuffer_destroy(&exchange->text);
    free(exchange->context);
    free(exchange);
}

void exchange_end(struct http_peer *peer)
{
    struct exchange *exchange = peer->exchange;
    if (!exchange)
        return;
    if (exchange->cleanup)
        exchange->cleanup(exchange);

    service_charge(peer->server->service, &exchange->charged, 0);
    peer->exchange = NULL;
    exchange->peer = NULL;
    if (exchange->is_working)
        return;
    service_discard(peer->server->service, &exchange->body);
    service_discard(peer->server->service, &exchange->reply);
    service_discard(peer->server->service, &exchange->text);
    free_exchange(exchange);
}

void exchange_respond(struct exchange *exchange, const char *type, struct MHD_Response *response)
{
    exchange->response = response;
    if (!response) {
        (void)exchange_refuse(exchange, 0, ERROR_MEMORY, "out of memory for the response");
        return;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
}

static ssize_t read_text(void *context, uint64_t offset, char *piece, size_t room)
{
    const msgpack_sbuffer *text = context;
    size_t size = MIN(room, text->size - offset);
    memcpy(piece, text->data + offset, size);
    return (ssize_t)size;
}

void exchange_give(struct exchange *exchange, const char *type, char *bytes, size_t size)
{
    if (bytes && size > SENT_AT_ONCE_BYTES) {
        exchange->text = (msgpack_sbuffer){size, bytes, size};
        exchange_respond(exchange, type,
                         MHD_create_response_from_callback(size, SENT_AT_ONCE_BYTES, read_text,
                                                           &exchange->text, NULL));
        return;
    }
    struct MHD_Response *response =
        bytes ? MHD_create_response_from_buffer_with_free_callback(size, bytes, free) : NULL;
    if (!response)
        free(bytes);
    exchange_respond(exchange, type, response);
}

void exchange_lend(struct exchange *exchange, const char *type, const char *lasting_text)
{
    exchange_respond(exchange, type,
                     MHD_create_response_from_buffer(strlen(lasting_text), (void *)lasting_text,
                                                     MHD_RESPMEM_PERSISTENT));
}

void exchange_respond_empty(struct exchange *exchange)
{
    exchange->status = MHD_HTTP_NO_CONTENT;
    exchange_lend(exchange, "text/plain", "");
}

// Version 1 reads `error`, and version 2 the others.
static void write_influx_error(struct writer *writer, const struct error *error)
{
    writer_text(writer, "error", error->text);
    writer_text(writer, "code", error_code_names[error->code]);
    writer_text(writer, "message", error->text);
}

static void respond_with_error(struct exchange *exchange)
{
    struct writer writer = {0};
    msgpack_unpacked tree = {0};
    writer_map(&writer, NULL);
    if (exchange->is_influx)
        write_influx_error(&writer, &exchange->error);
    else
        wire_write_error(&writer, "error", &exchange->error);
    writer_end(&writer);
    const msgpack_object *map = writer_decode(&writer, &tree);
    char *text = map ? json_from_value(map, JSON_ONE_LINE) : NULL;
    exchange_give(exchange, "application/json", text, text ? strlen(text) : 0);
    msgpack_unpacked_destroy(&tree);
    writer_free(&writer);
    if (!exchange->status)
        exchange->status = statuses[exchange->error.code];
    if (!exchange->response)
        return;
    if (exchange->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (exchange->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_ALLOW,
                                *exchange->method ? "POST" : "GET, HEAD");
    if (exchange->peer->is_surplus)
        MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CONNECTION, "close");
}

bool exchange_answer(struct exchange *exchange)
{
    struct http_peer *peer = exchange->peer;
    if (exchange->is_working || exchange->awaits_reply) {
        peer_suspend(peer);
        return true;
    }
    if (!exchange->response)
        respond_with_error(exchange);
    peer_allow(peer, peer_config(peer)->web.idle_s);
    return exchange->response &&
           MHD_queue_response(peer->connection, exchange->status ? exchange->status : MHD_HTTP_OK,
                              exchange->response) == MHD_YES;
}

static void do_work(void *context)
{
    struct exchange *exchange = context;
    exchange->work(exchange);
}

static void end_work(void *context, const struct error *error)
{
    struct exchange *exchange = context;
    exchange->is_working = false;
    if (error)
        exchange->error = *error;
    if (exchange->peer)
        exchange->after_work(exchange);
    else
        free_exchange(exchange);
}

static void on_work(uv_work_t *job)
{
    do_work(job->data);
}

static void on_work_done(uv_work_t *job, int status)
{
    (void)status;
    end_work(job->data, NULL);
}

// Returns whether the work is left for another thread.
static bool begin_work(struct exchange *exchange, size_t bytes, exchange_step *work,
                       exchange_step *after)
{
    if (bytes <= INLINE_BYTES) {
        work(exchange);
        after(exchange);
        return false;
    }
    exchange->work = work;
    exchange->after_work = after;
    exchange->is_working = true;
    exchange->job.data = exchange;
    return true;
}

void exchange_work(struct exchange *exchange, size_t bytes, exchange_step *work,
                   exchange_step *after)
{
    if (begin_work(exchange, bytes, work, after))
        uv_queue_work(service_loop(exchange->peer->server->service), &exchange->job, on_work,
                      on_work_done);
}

void exchange_work_as_query(struct exchange *exchange, size_t bytes, exchange_step *work,
                            exchange_step *after)
{
    if (begin_work(exchange, bytes, work, after))
        client_work(exchange->peer->client, do_work, end_work, exchange);
}
