#include "daemon/net/http/server.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

#include "daemon/net/http/route.h"
#include "daemon/net/http/stream.h"
#include "daemon/net/listener.h"
#include "daemon/net/module.h"
#include "daemon/service/counter.h"

enum { TICK_MS = 50, HANG_UP_TICKS = 5 };
enum { SURPLUS_PEERS = 16, CONNECTION_BYTES = 64 << 10, HANDLE_COUNT = 3 };

static const double SURPLUS_S = 2;

GAUGE(http_connections, "HTTP connections that are open")
COUNTER(refused_http_connections, "HTTP connections refused by web.connections")
COUNTER(expired_http_connections, "HTTP connections closed for being idle, slow or stalled")

const char *peer_header(const struct http_peer *peer, const char *name)
{
    return MHD_lookup_connection_value(peer->connection, MHD_HEADER_KIND, name);
}

const struct config *peer_config(const struct http_peer *peer)
{
    return service_config(peer->server->service);
}

static int peer_socket(const struct http_peer *peer)
{
    return MHD_get_connection_info(peer->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void peer_allow(struct http_peer *peer, double seconds)
{
    peer->deadline_ms = uv_now(peer->server->timer.loop) + (uint64_t)(seconds * 1e3);
}

static void on_idle(uv_idle_t *idle)
{
    struct http_server *server = idle->data;
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    uv_idle_stop(idle);
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &timeout_ms) == MHD_YES)
        uv_idle_start(idle, on_idle);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    on_idle(&((struct http_server *)poll->data)->idle);
}

void peer_suspend(struct http_peer *peer)
{
    if (!peer->is_suspended)
        MHD_suspend_connection(peer->connection);
    peer->is_suspended = true;
}

void peer_resume(struct http_peer *peer)
{
    if (!peer->is_suspended)
        return;
    peer->is_suspended = false;
    peer_allow(peer, peer_config(peer)->web.idle_s);
    MHD_resume_connection(peer->connection);
    uv_idle_start(&peer->server->idle, on_idle);
}

// libmicrohttpd does not watch a suspended connection, and misses a hang-up that arrives together
// with the last bytes. Shutting our side down raises that event again.
static void notice_hang_up(struct http_peer *peer)
{
    ssize_t waiting = recv(peer_socket(peer), &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT);
    if (waiting > 0 || (waiting < 0 && errno == EAGAIN))
        return;
    shutdown(peer_socket(peer), SHUT_RD);
    if (peer->exchange && peer->exchange->stream)
        stream_end(peer->exchange->stream);
}

// libmicrohttpd's own time-out starts again with every byte, so a trickle would outlast it.
static void on_tick(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    struct http_peer *peer;
    server->ticks++;
    LIST_FOREACH (peer, &server->peers, link) {
        if (server->ticks % HANG_UP_TICKS == 0)
            notice_hang_up(peer);
        if (peer->exchange && peer->exchange->stream)
            stream_tick(peer->exchange->stream);
        if (!peer->is_suspended && uv_now(timer->loop) >= peer->deadline_ms) {
            expired_http_connections_counter.value++;
            peer->deadline_ms = UINT64_MAX;
            shutdown(peer_socket(peer), SHUT_RDWR);
        }
    }
}

static enum MHD_Result may_accept(void *context, const struct sockaddr *address, socklen_t size)
{
    (void)address, (void)size;
    const struct http_server *server = context;
    size_t limit = service_config(server->service)->web.connections;
    refused_http_connections_counter.value += server->peer_count >= limit;
    return server->peer_count < limit + SURPLUS_PEERS ? MHD_YES : MHD_NO;
}

static struct http_peer *open_peer(struct http_server *server, struct MHD_Connection *connection)
{
    const struct config *config = service_config(server->service);
    struct http_peer *peer = malloc(sizeof *peer);
    if (!peer)
        return NULL;
    *peer = (struct http_peer){.server = server,
                               .connection = connection,
                               .is_surplus = server->peer_count >= config->web.connections};
    peer_allow(peer, peer->is_surplus ? SURPLUS_S : config->limits.half_sent_s);
    LIST_INSERT_HEAD(&server->peers, peer, link);
    if (server->peer_count++ == 0)
        uv_timer_start(&server->timer, on_tick, TICK_MS, TICK_MS);
    return peer;
}

static void close_peer(struct http_peer *peer)
{
    exchange_end(peer);
    client_close(peer->client);
    LIST_REMOVE(peer, link);
    if (--peer->server->peer_count == 0)
        uv_timer_stop(&peer->server->timer);
    free(peer);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **peer,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http_server *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *peer = open_peer(server, connection);
    else if (*peer)
        close_peer(*peer);
    http_connections_counter.value = server->peer_count;
}

static struct http_peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

// Comes for the headers, for each piece of the body, at its end, and after each suspension.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *size, void **request)
{
    (void)context, (void)version;
    struct http_peer *peer = peer_of(connection);
    if (!*request)
        return peer && (*request = peer) && route_headers(peer, method, path) ? MHD_YES : MHD_NO;
    if (!*size)
        return route_request(peer->exchange) ? MHD_YES : MHD_NO;
    route_body(peer->exchange, body, *size);
    *size = 0;
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **request,
                         enum MHD_RequestTerminationCode code)
{
    (void)context, (void)connection, (void)code;
    struct http_peer *peer = *request;
    if (!peer)
        return;
    const struct config *config = peer_config(peer);
    bool is_known = peer->client && client_access(peer->client) > ACCESS_NONE;
    exchange_end(peer);
    peer_allow(peer, is_known ? config->web.idle_s : config->limits.half_sent_s);
}

// It logs nothing, since a request may hold a token.
static struct MHD_Daemon *start_daemon(struct http_server *server, int listener)
{
    // Connections inherit it, which saves libmicrohttpd from holding back the end of an event.
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    // clang-format off
    return MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0,
        may_accept, server, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, UINT_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_END);
    // clang-format on
}

static bool start(struct service *service, void **state, struct error *error)
{
    const struct config *config = service_config(service);
    struct address address;
    int listener = config->is_private ? -1 : listener_inherit("http", &address);
    if (listener < 0 && !*config->http)
        return true;
    if (listener < 0 && (!address_from_host(config->http, &address, error) ||
                         (listener = listener_bind(&address, SOCK_STREAM, error)) < 0))
        return false;
    struct http_server *server = calloc(1, sizeof *server);
    if (!server || !(server->daemon = start_daemon(server, listener))) {
        free(server);
        return error_set(error, ERROR_IO, "cannot start the HTTP server");
    }
    uv_loop_t *loop = service_loop(server->service = service);
    uv_poll_init(loop, &server->poll,
                 MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_idle_init(loop, &server->idle);
    uv_timer_init(loop, &server->timer);
    *state = server->poll.data = server->idle.data = server->timer.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_readable);
    uv_idle_start(&server->idle, on_idle);

    char text[ADDRESS_TEXT_SIZE];
    service_set_address(service, SERVED_HTTP, address_format(&address, text));
    log_info("serving HTTP on %s; \"narxctl dashboard\" prints a link", text);
    if (!address_is_loopback(&address))
        log_warning("HTTP beyond loopback carries tokens unencrypted; prefer a tunnel or a proxy");
    return true;
}

static void on_closed(uv_handle_t *handle)
{
    struct http_server *server = handle->data;
    if (++server->closed_handles == HANDLE_COUNT)
        free(server);
}

static void stop(void *state)
{
    struct http_server *server = state;
    struct http_peer *peer;
    // libmicrohttpd aborts if it is stopped with a connection suspended.
    LIST_FOREACH (peer, &server->peers, link)
        peer_resume(peer);
    uv_close((uv_handle_t *)&server->poll, on_closed);
    MHD_stop_daemon(server->daemon);
    uv_close((uv_handle_t *)&server->idle, on_closed);
    uv_close((uv_handle_t *)&server->timer, on_closed);
}

static bool check(const struct config *config, struct error *error)
{
    struct address address;
    return !*config->http || address_from_host(config->http, &address, error) ||
           config_blame(config, "http", error);
}

const struct module http_module = {check, start, NULL, stop};
