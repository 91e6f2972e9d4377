#include "daemon/net/http/ask.h"

#include <string.h>

static void resume(struct exchange *exchange)
{
    peer_resume(exchange->peer);
}

// A client that is ahead of the disk waits for its reply, and so cannot send more.
void ask_settle(struct exchange *exchange)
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

void ask_service(struct exchange *exchange)
{
    exchange->awaits_reply = true;
    if (!exchange->has_reply)
        client_request(exchange->peer->client, 0, exchange->method, strlen(exchange->method),
                       &exchange->parameters);
    ask_settle(exchange);
}

const msgpack_object *ask_reply(struct exchange *exchange, msgpack_unpacked *tree)
{
    const msgpack_object *reply = writer_decode(&(struct writer){exchange->reply}, tree);
    if (!reply)
        (void)error_no_memory(&exchange->error);
    return reply;
}
