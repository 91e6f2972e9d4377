#include "daemon/net/rpc/admission.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "daemon/service/base/counter.h"

enum { LINGER_MS = 2000 };

COUNTER(refused_connections, "Connections refused by limits.connections")
COUNTER(idle_timeouts, "Connections closed by limits.idle_s")
COUNTER(half_sent_timeouts, "Connections closed by limits.half_sent_s")

// Connections with no token must not be able to keep out those with one.
static bool make_room(struct connections *connections, size_t limit, struct error *error)
{
    if (connections->count < limit)
        return true;
    refused_connections_counter.value++;
    error_record(error, ERROR_LIMIT, NULL,
                 "there are %zu connections already; close some, or raise limits.connections",
                 limit);
    struct connection *each, *oldest = NULL;
    LIST_FOREACH (each, &connections->list, link)
        if (each->client && client_access(each->client) == ACCESS_NONE)
            oldest = each;
    if (oldest)
        connection_refuse(oldest, error);
    return oldest;
}

// A socket would take megabytes of a long reply at once, and as many milliseconds of the loop.
static void tune(int descriptor)
{
    address_tune_tcp(descriptor);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){256 << 10}, sizeof(int));
}

void connections_accept(struct connections *connections, struct service *service,
                        uv_stream_t *listener)
{
    struct connection *connection = connection_new(connections, service, listener->type);
    if (!connection) {
        // libuv would never listen again after a connection that is not accepted.
        log_error("out of memory for a connection; stopping");
        uv_stop(listener->loop);
        return;
    }
    struct error error;
    if (uv_accept(listener, &connection->socket.stream)) {
        connection_close(connection);
        return;
    }
    uv_os_fd_t descriptor;
    if (listener->type == UV_TCP && uv_fileno(&connection->socket.handle, &descriptor) == 0)
        tune(descriptor);
    if (!make_room(connections, service_config(service)->limits.connections, &error) ||
        !connection_serve(connection, &error))
        connection_refuse(connection, &error);
}

bool connection_adopt(struct connections *connections, struct service *service, int descriptor,
                      struct error *error)
{
    struct connection *connection = connection_new(connections, service, UV_NAMED_PIPE);
    if (!connection)
        return error_no_memory(error);
    connection->is_parent = true;
    uv_pipe_open(&connection->socket.pipe, descriptor);
    return connection_serve(connection, error);
}

static bool has_passed(const struct connection *connection, uint64_t since_ms, double limit_s)
{
    return since_ms && (double)(uv_now(connection->socket.handle.loop) - since_ms) > limit_s * 1e3;
}

static void expire(struct connection *connection)
{
    const struct config *config = service_config(connection->service);
    const struct client *client = connection->client;
    double half_sent_s = config->limits.half_sent_s, idle_s = config->limits.idle_s;
    struct error error;
    if (connection->phase == PHASE_REFUSED) {
        if (uv_now(connection->socket.handle.loop) - connection->heard_ms > LINGER_MS)
            connection_close(connection);
        return;
    }
    if (client_access(client) == ACCESS_NONE &&
        has_passed(connection, connection->opened_ms, half_sent_s)) {
        half_sent_timeouts_counter.value++;
        error_record(&error, ERROR_DENIED, NULL, "no valid token was presented in time");
    } else if (has_passed(connection, connection->partial_since_ms, half_sent_s)) {
        half_sent_timeouts_counter.value++;
        error_record(&error, ERROR_LIMIT, NULL,
                     "a message stayed unfinished for %g s (limits.half_sent_s)", half_sent_s);
    } else if (has_passed(connection, connection->heard_ms, idle_s) && !client_is_waiting(client) &&
               (!client_is_engaged(client) || connection->phase == PHASE_FINISHING)) {
        idle_timeouts_counter.value++;
        error_record(&error, ERROR_LIMIT, NULL, "the connection was idle for %g s (limits.idle_s)",
                     idle_s);
    } else {
        return;
    }
    connection_refuse(connection, &error);
}

void connections_expire(struct connections *connections)
{
    for (struct connection *each = LIST_FIRST(&connections->list), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (!each->is_parent)
            expire(each);
    }
}

void connections_close(struct connections *connections)
{
    for (struct connection *each; (each = LIST_FIRST(&connections->list));) {
        each->is_parent = false;
        connection_send(each);
        connection_close(each);
    }
}
