// The HTTP server: libmicrohttpd on the libuv loop, and which connections it keeps.
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/net/base/listener.h"
#include "daemon/net/base/module.h"
#include "daemon/net/http/route.h"
#include "daemon/net/http/stream.h"
#include "daemon/net/port/writes.h"
#include "daemon/service/base/counter.h"

enum { TICK_MS = 20, HANG_UP_TICKS = 12 };
enum { SURPLUS_PEERS = 16, CONNECTION_BYTES = 64 << 10, HANDLE_COUNT = 3 };

static const double SURPLUS_S = 2;

GAUGE(http_connections, "HTTP connections that are open")
COUNTER(refused_http_connections, "HTTP connections refused or closed by web.connections")
COUNTER(expired_http_connections, "HTTP connections closed for being idle, slow or stalled")

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    http_server_run(poll->data);
}

// libmicrohttpd does not watch a suspended connection, and misses a hang-up that arrives together
// with the last bytes. Shutting our side down raises that event again.
static void notice_hang_up(struct http_peer *peer)
{
    struct stream *stream = peer->exchange ? peer->exchange->stream : NULL;
    if (poll(&(struct pollfd){peer_socket(peer), POLLRDHUP}, 1, 0) <= 0)
        return;
    // Unread bytes may be a last request. Behind a feed they are at most the farewell of TLS.
    if (!stream && recv(peer_socket(peer), &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0)
        return;
    shutdown(peer_socket(peer), SHUT_RD);
    if (stream)
        stream_end(stream);
}

static size_t *count_of(struct http_peer *peer)
{
    return peer->is_surplus ? &peer->server->surplus_count : &peer->server->served_count;
}

// Its place is free at once, though libmicrohttpd closes it only on its next turn.
static void begin_closing(struct http_peer *peer)
{
    peer->is_closing = true;
    --*count_of(peer);
    shutdown(peer_socket(peer), SHUT_RDWR);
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
        if (!peer->is_suspended && !peer->is_closing && uv_now(timer->loop) >= peer->deadline_ms) {
            expired_http_connections_counter.value++;
            begin_closing(peer);
        }
    }
}

static bool has_token(const struct http_peer *peer)
{
    return peer->client && client_access(peer->client) > ACCESS_NONE;
}

// Closes the oldest connection with no token, among the surplus ones or among the rest.
static bool close_oldest_without_token(struct http_server *server, bool is_surplus)
{
    struct http_peer *each, *oldest = NULL;
    LIST_FOREACH (each, &server->peers, link)
        if (each->is_surplus == is_surplus && !each->is_closing && !has_token(each))
            oldest = each;
    if (oldest)
        begin_closing(oldest);
    return oldest;
}

// Connections with no token must not be able to keep out those with one.
static bool make_room(struct http_server *server)
{
    if (server->served_count < service_config(server->service)->web.connections)
        return true;
    refused_http_connections_counter.value++;
    if (close_oldest_without_token(server, false))
        return true;
    if (server->surplus_count >= SURPLUS_PEERS)
        close_oldest_without_token(server, true);
    return false;
}

static struct http_peer *open_peer(struct http_server *server, struct MHD_Connection *connection)
{
    const struct config *config = service_config(server->service);
    struct http_peer *peer = malloc(sizeof *peer);
    if (!peer)
        return NULL;
    *peer = (struct http_peer){
        .server = server, .connection = connection, .is_surplus = !make_room(server)};
    ++*count_of(peer);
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
    *count_of(peer) -= !peer->is_closing;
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
    exchange_end(peer);
    peer_allow(peer, has_token(peer) ? config->web.idle_s : config->limits.half_sent_s);
}

// It logs nothing, since a request may hold a token.
static struct MHD_Daemon *start_daemon(struct http_server *server)
{
    const struct identity *identity = &server->identity;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, identity->chain.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, identity->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END}};
    if (!identity->certificate)
        tls->option = MHD_OPTION_END;
    unsigned flags =
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (identity->certificate ? MHD_USE_TLS : 0);
    // Connections inherit it, which saves libmicrohttpd from holding back the end of an event.
    setsockopt(server->listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    // clang-format off
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener,
        MHD_OPTION_CONNECTION_LIMIT, UINT_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
}

static void announce(const struct http_server *server)
{
    char text[ADDRESS_TEXT_SIZE], name[ADDRESS_TEXT_SIZE];
    bool is_secure = server->identity.certificate, is_local = address_is_loopback(&server->address);
    address_format(&server->address, text);
    log_info("serving %s on %s; \"narxctl dashboard\" prints a link", is_secure ? "HTTPS" : "HTTP",
             text);
    if (!is_secure && !is_local)
        log_warning(
            "HTTP beyond loopback carries tokens unencrypted; set web.cert_file and web.key_file");
    // A link must use a name that the certificate has.
    if (!is_local && identity_name(&server->identity, name))
        snprintf(text, sizeof text, "%.300s:%u", name, address_port(&server->address));
    service_set_address(server->service, ENDPOINT_HTTP, is_secure ? "" : text);
    service_set_address(server->service, ENDPOINT_HTTPS, is_secure ? text : "");
}

// It takes over the identity, also when it fails and returns NULL.
static struct http_server *open_server(struct service *service, int listener,
                                       const struct address *address, struct identity *identity,
                                       struct error *error)
{
    struct http_server *server = listener < 0 ? NULL : malloc(sizeof *server);
    if (server)
        *server = (struct http_server){service, NULL, listener, *address, *identity};
    if (!server || !(server->daemon = start_daemon(server))) {
        free(server);
        identity_free(identity);
        error_record(error, ERROR_IO, NULL, "cannot start the HTTP server");
        return NULL;
    }
    uv_loop_t *loop = service_loop(service);
    uv_poll_init(loop, &server->poll,
                 MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_idle_init(loop, &server->idle);
    uv_timer_init(loop, &server->timer);
    server->poll.data = server->idle.data = server->timer.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_readable);
    http_server_run_soon(server);
    announce(server);
    return server;
}

static bool start(struct service *service, void **state, struct error *error)
{
    const struct config *config = service_config(service);
    struct address address;
    struct identity identity;
    int listener = config->is_private ? -1 : listener_inherit("http", &address);
    if (listener < 0 && !*config->http)
        return true;
    if (listener < 0 && (!address_from_host(config->http, &address, error) ||
                         (listener = listener_bind(&address, SOCK_STREAM, error)) < 0))
        return false;
    return identity_load(&identity, config, error) &&
           (*state = open_server(service, listener, &address, &identity, error));
}

static void on_closed(uv_handle_t *handle)
{
    struct http_server *server = handle->data;
    if (++server->closed_handles == HANDLE_COUNT)
        free(server);
}

static void close_server(struct http_server *server)
{
    struct http_peer *peer;
    // libmicrohttpd aborts if it is stopped with a connection suspended.
    LIST_FOREACH (peer, &server->peers, link)
        peer_resume(peer);
    uv_close((uv_handle_t *)&server->poll, on_closed);
    MHD_stop_daemon(server->daemon);
    identity_free(&server->identity);
    uv_close((uv_handle_t *)&server->idle, on_closed);
    uv_close((uv_handle_t *)&server->timer, on_closed);
}

static void stop(void *state)
{
    close_server(state);
    writes_close(NULL);
}

// libmicrohttpd keeps one certificate for life, so a renewal takes a new server on the same socket.
static bool reload(struct service *service, void **state, struct error *error)
{
    struct http_server *old = *state;
    struct identity identity;
    if (!old)
        return true;
    if (!identity_load(&identity, service_config(service), error))
        return false;
    if (identity_equals(&identity, &old->identity)) {
        identity_free(&identity);
        return true;
    }
    struct http_server *server = open_server(service, fcntl(old->listener, F_DUPFD_CLOEXEC, 0),
                                             &old->address, &identity, error);
    if (!server)
        return false;
    close_server(old);
    *state = server;
    return true;
}

static bool check(const struct config *config, struct error *error)
{
    struct address address;
    struct identity identity;
    if (*config->http && !address_from_host(config->http, &address, error))
        return config_blame(config, "http", error);
    if (!identity_load(&identity, config, error))
        return false;
    identity_free(&identity);
    return true;
}

const struct module http_module = {check, start, reload, stop};
