#include "daemon/net/http/peer_client.h"

#include <poll.h>

#include "daemon/net/http/ask.h"
#include "daemon/net/http/stream.h"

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

static void on_wake(void *context)
{
    struct http_peer *peer = context;
    if (peer->exchange)
        ask_settle(peer->exchange);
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
