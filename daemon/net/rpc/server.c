// The sockets on which MessagePack-RPC is served.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/net/base/listener.h"
#include "daemon/net/base/module.h"
#include "daemon/net/rpc/admission.h"

enum { MOST_LISTENERS = 16, EXPIRE_MS = 500 };

struct rpc {
    struct service *service;
    struct connections connections;
    uv_timer_t timer;
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_pipe_t pipe;
        uv_tcp_t tcp;
    } listeners[MOST_LISTENERS];
    size_t count, closed;
    char path[PATH_MAX], link[PATH_MAX]; // of the Unix socket, and of the link to it
    bool made_path;
    unsigned port;
};

static void on_connection(uv_stream_t *listener, int status)
{
    struct rpc *rpc = listener->data;
    if (status == 0)
        connections_accept(&rpc->connections, rpc->service, listener);
}

static bool serve(struct rpc *rpc, int descriptor, const struct address *address,
                  struct error *error)
{
    if (descriptor < 0)
        return false;
    char text[ADDRESS_TEXT_SIZE];
    uv_loop_t *loop = service_loop(rpc->service);
    __typeof__(&rpc->listeners[0]) listener = &rpc->listeners[rpc->count++];
    address_format(address, text);
    if (address->socket.ss_family == AF_UNIX) {
        uv_pipe_init(loop, &listener->pipe, 0);
        uv_pipe_open(&listener->pipe, descriptor);
        if (!realpath(text, rpc->path))
            *rpc->path = '\0';
    } else {
        uv_tcp_init(loop, &listener->tcp);
        uv_tcp_open(&listener->tcp, descriptor);
        rpc->port = address_port(address);
        service_set_address(rpc->service, ENDPOINT_RPC, text);
    }
    listener->handle.data = rpc;
    int status = uv_listen(&listener->stream, SOMAXCONN, on_connection);
    if (status)
        return error_set(error, ERROR_IO, "cannot listen on %s: %s", text, uv_strerror(status));
    log_info("listening on %s", text);
    return true;
}

// Without the link, local clients need to be given the token.
static void link_port(struct rpc *rpc)
{
    if (!rpc->port || !*rpc->path)
        return;
    address_port_link(config_socket_owner(), rpc->port, rpc->link);
    unlink(rpc->link);
    if (!make_parent(rpc->link, &(struct error){0}) || symlink(rpc->path, rpc->link))
        *rpc->link = '\0';
}

static bool listen_as_configured(struct rpc *rpc, const struct config *config, struct error *error)
{
    struct address address;
    for (int inherited; !config->is_private && rpc->count < MOST_LISTENERS - 2 &&
                        (inherited = listener_inherit(NULL, &address)) >= 0;)
        if (!serve(rpc, inherited, &address, error))
            return false;
    if (*config->socket && !*rpc->path) {
        rpc->made_path = address_from_path(config->socket, &address, error) &&
                         serve(rpc, listener_bind_path(config->socket, error), &address, error);
        if (!rpc->made_path)
            return false;
    }
    if (*config->listen && !rpc->port &&
        !(address_from_host(config->listen, &address, error) &&
          serve(rpc, listener_bind(&address, SOCK_STREAM, error), &address, error)))
        return false;
    link_port(rpc);
    return true;
}

static void on_timer(uv_timer_t *timer)
{
    connections_expire(&((struct rpc *)timer->data)->connections);
}

static bool start(struct service *service, void **state, struct error *error)
{
    const struct config *config = service_config(service);
    struct rpc *rpc = *state = calloc(1, sizeof *rpc);
    if (!rpc)
        return error_no_memory(error);
    rpc->service = service;
    uv_timer_init(service_loop(service), &rpc->timer);
    rpc->timer.data = rpc;
    uv_timer_start(&rpc->timer, on_timer, EXPIRE_MS, EXPIRE_MS);
    struct stat input;
    if (config->is_private && (fstat(STDIN_FILENO, &input) || !S_ISSOCK(input.st_mode)))
        return error_set(error, ERROR_INVALID, "--private needs a socket as its standard input");
    return listen_as_configured(rpc, config, error) &&
           (!config->is_private ||
            connection_adopt(&rpc->connections, service, STDIN_FILENO, error));
}

static void on_closed(uv_handle_t *handle)
{
    struct rpc *rpc = handle->data;
    if (rpc->closed++ == rpc->count)
        free(rpc);
}

static void stop(void *state)
{
    struct rpc *rpc = state;
    if (rpc->made_path)
        unlink(rpc->path);
    if (*rpc->link)
        unlink(rpc->link);
    for (size_t i = 0; i < rpc->count; i++)
        uv_close(&rpc->listeners[i].handle, on_closed);
    uv_close((uv_handle_t *)&rpc->timer, on_closed);
    connections_close(&rpc->connections);
}

static bool check(const struct config *config, struct error *error)
{
    struct address address;
    if (*config->socket && !address_from_path(config->socket, &address, error))
        return config_blame(config, "socket", error);
    return !*config->listen || address_from_host(config->listen, &address, error) ||
           config_blame(config, "listen", error);
}

const struct module rpc_module = {check, start, NULL, stop};
