#include "daemon/net/http/peer.h"

static void on_idle(uv_idle_t *idle)
{
    http_server_run(idle->data);
}

void http_server_run(struct http_server *server)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    uv_idle_stop(&server->idle);
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &timeout_ms) == MHD_YES)
        http_server_run_soon(server);
}

void http_server_run_soon(struct http_server *server)
{
    uv_idle_start(&server->idle, on_idle);
}

const char *peer_header(const struct http_peer *peer, const char *name)
{
    return MHD_lookup_connection_value(peer->connection, MHD_HEADER_KIND, name);
}

const char *peer_argument(const struct http_peer *peer, const char *name)
{
    return MHD_lookup_connection_value(peer->connection, MHD_GET_ARGUMENT_KIND, name);
}

const struct config *peer_config(const struct http_peer *peer)
{
    return service_config(peer->server->service);
}

int peer_socket(const struct http_peer *peer)
{
    return MHD_get_connection_info(peer->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void peer_allow(struct http_peer *peer, double seconds)
{
    peer->deadline_ms = uv_now(peer->server->timer.loop) + (uint64_t)(seconds * 1e3);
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
    http_server_run_soon(peer->server);
}
